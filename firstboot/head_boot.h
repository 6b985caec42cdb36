/* The head's boot: it makes the munge key, sets up the users and their files, and starts cod-head and Slurm. */
#pragma once

#include "firstboot/boot.h"
#include "head/setup/exports.h"

struct cod_head_boot {
	char address[INET_ADDRSTRLEN];
	bool is_first_boot;
	struct cod_bytes munge_key;
	int spec_lock; /* the setup stage takes it, and whoever has run that stage lets it go */
	bool has_started_nfs;
	struct cod_exports exports;
};

extern const struct cod_boot_step cod_head_boot_steps[];

bool cod_head_boot_serves_nfs(const struct cod_boot *boot);
/* Has slurmdbd follow the head's users. */
bool cod_head_boot_load_accounts(struct cod_boot *boot, struct cod_error *err);
