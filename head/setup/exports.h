/* The head's /home, /apps and /projects, over NFS to the machines that have joined and to no others. */
#pragma once

#include "cluster/spec.h"

#define COD_EXPORTS_FOLDER "/etc/exports.d"
#define COD_EXPORTS_PATH COD_EXPORTS_FOLDER "/cod.exports"
/* Where the NFS server notes its clients, who may then take their locks back from the next one. */
#define COD_NFS_CLIENTS_FOLDER "/var/lib/nfs/nfsdcld"

/* The exports file for @addresses, one to a line. cod-head wrote them and is not root, so they are checked. */
char *cod_exports_text(const struct cod_strings *folders, const char *addresses);

struct cod_exports {
	int watch; /* readable once the roster has changed; -1 at first */
	char *applied;
};

bool cod_exports_open(struct cod_exports *ret, struct cod_error *err);
/* Brings the exports up to date with the roster, and with the folders that @spec has. */
bool cod_exports_follow(struct cod_exports *exports, const struct cod_spec *spec, struct cod_error *err);
void cod_exports_free(struct cod_exports *exports);
