#include "builder/vhd.h"

#include "builder/disk.h"

#include <endian.h>

#define YEAR_2000 946684800
#define VERSION_1_0 0x00010000
#define RESERVED_FEATURE 2
#define FIXED_DISK 2

/* As in Microsoft's Virtual Hard Disk Image Format Specification. Numbers are big-endian. */
struct footer {
	char cookie[8];
	uint32_t features, version;
	uint64_t data_offset;
	uint32_t timestamp;
	char creator[4];
	uint32_t creator_version;
	char creator_system[4];
	uint64_t original_size, current_size;
	uint16_t cylinders;
	uint8_t heads, sectors_per_track;
	uint32_t type, checksum;
	unsigned char uuid[16];
	unsigned char reserved[428];
};

_Static_assert(sizeof(struct footer) == COD_SECTOR, "a footer is one sector");

/* The specification's method, less its case for disks under 136 MiB. */
static void set_geometry(struct footer *footer, int64_t size)
{
	const int64_t cylinders_max = 65535;
	const int64_t heads = 16;
	int64_t tracks_of_all_heads = size / COD_SECTOR / heads;

	int64_t per_track = 31;
	if (tracks_of_all_heads >= cylinders_max * 63)
		per_track = 255;
	else if (tracks_of_all_heads / 31 >= 1024)
		per_track = 63;

	footer->cylinders = htobe16((uint16_t)cod_min(tracks_of_all_heads / per_track, cylinders_max));
	footer->heads = (uint8_t)heads;
	footer->sectors_per_track = (uint8_t)per_track;
}

bool cod_vhd_add_footer(const struct cod_build_root *root, const char *path, struct cod_error *err)
{
	struct stat status;
	if (stat(path, &status) < 0)
		return cod_fail_errno(err, "cannot read the disk: %m");
	struct footer footer = {
		.features = htobe32(RESERVED_FEATURE),
		.version = htobe32(VERSION_1_0),
		.data_offset = UINT64_MAX,
		.timestamp = htobe32((uint32_t)cod_max(0, root->epoch - YEAR_2000)),
		.creator_version = htobe32(VERSION_1_0),
		.original_size = htobe64((uint64_t)status.st_size),
		.current_size = htobe64((uint64_t)status.st_size),
		.type = htobe32(FIXED_DISK),
	};
	memcpy(footer.cookie, "conectix", sizeof(footer.cookie));
	/* This is Hyper-V's mark. Under an unknown one, QEMU goes by the geometry, and cuts the disk's end off. */
	memcpy(footer.creator, "win ", sizeof(footer.creator));
	memcpy(footer.creator_system, "Wi2k", sizeof(footer.creator_system));
	memcpy(footer.uuid, cod_build_root_uuid(root, "vhd").bytes, sizeof(footer.uuid));
	set_geometry(&footer, status.st_size);

	uint32_t sum = 0;
	for (size_t i = 0; i < sizeof(footer); i++)
		sum += ((const unsigned char *)&footer)[i];
	footer.checksum = htobe32(~sum);
	return cod_build_root_write_at(path, status.st_size, &footer, sizeof(footer), err);
}
