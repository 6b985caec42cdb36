/*
 * Host folders on the machines. They are mounted only in the supervisor's namespaces, so to whatever removes a
 * cluster's files they are empty folders.
 */
#pragma once

#include "cluster/share.h"
#include "common/text.h"

struct cod_shares {
	const struct cod_strings *list; /* of DIR:PATH */
	int trees[COD_SHARES_MAX];      /* mounts on their way from one step to the next */
};

/* The steps, in order. On the host; @folder is the supervisor's: */
bool cod_shares_prepare(struct cod_shares *shares, const char *folder, struct cod_error *err);
/* In the supervisor's namespaces, with the caller's access to files: */
bool cod_shares_open(struct cod_shares *shares, const char *folder, struct cod_error *err);
/* In a machine, before it changes its root and after, so that no link can lead out of it: */
bool cod_shares_pick_up(struct cod_shares *shares, struct cod_error *err);
bool cod_shares_put_down(struct cod_shares *shares, struct cod_error *err);
