/* The images that a provider boots. */
#pragma once

#include "common/base.h"

enum cod_image_format {
	COD_FORMAT_TAR, /* a root filesystem with no kernel; the rest are disks */
	COD_FORMAT_RAW,
	COD_FORMAT_QCOW2,
	COD_FORMAT_VHD,
	COD_FORMAT_RAW_TAR_GZ,
};

/* Names are those of files and folders under images/. */
struct cod_image_kind {
	enum cod_image_format format;
	const char *const *package_lists;
	const char *const *layers;
};

/* A distribution's own image on a cloud. */
struct cod_stock_image {
	const char *distribution;
	const char *owner, *name; /* what the cloud finds it by; the name is NULL if the cloud has no such image */
	const char *script_key;   /* where it has no cloud-init: the metadata key of a script that it runs instead */
	size_t script_max;        /* and the bytes that this may have */
};
