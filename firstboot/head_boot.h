/* The head's boot: it opens its storage, sets up the users and their files, and starts cod-head and Slurm. */
#pragma once

#include "firstboot/boot.h"
#include "head/setup/chore_runner.h"
#include "head/setup/exports.h"
#include "head/setup/hand_off.h"

struct cod_head_boot {
	char address[INET_ADDRSTRLEN];
	bool has_storage;
	int storage_lock;  /* it is held for as long as firstboot runs */
	bool has_identity; /* the stored config has taken the seed's place, and munged has its key */
	int spec_lock;     /* the setup stage takes it, and whoever has run that stage lets it go */
	bool has_started_sshd, has_let_admin_in, has_started_nfs;
	int64_t home_sectors; /* the size of the home volume when it was last looked at */
	struct cod_exports exports;
	struct cod_hand_off hand_off;
	struct cod_chore_runner chores;
};

extern const struct cod_boot_step cod_head_boot_steps[];

bool cod_head_boot_serves_nfs(const struct cod_boot *boot);
/* Has slurmdbd follow the head's users. */
bool cod_head_boot_load_accounts(struct cod_boot *boot, struct cod_error *err);
