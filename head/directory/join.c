#include "head/directory/join.h"

#include "common/clock.h"
#include "common/crypto.h"
#include "head/alerts.h"
#include "head/directory/ldap.h"
#include "head/directory/posix_accounts.h"
#include "head/directory/refresh.h"
#include "head/directory/users.h"
#include "head/setup/directory.h"
#include "head/setup/hand_off.h"
#include "head/slurm/queue.h"
#include "system/setup_directory.h"
#include "system/sssd_conf.h"

/* It has the hash of the last settings that have worked. */
#define PROVEN_PATH COD_MACHINE_STATE "/directory-proven"
#define SSSD_PATIENCE_MS COD_MINUTE

static void hash_settings(const struct cod_directory *directory, char ret_hash[COD_SHA256_HEX])
{
	cod_autofree char *text = cod_schema_dump(&cod_directory_schema, directory);
	cod_sha256(text, strlen(text), ret_hash);
}

static bool is_proven(const struct cod_directory *directory)
{
	char hash[COD_SHA256_HEX];
	hash_settings(directory, hash);
	cod_autofree char *proven = cod_file_text(PROVEN_PATH);
	return cod_equal(proven, hash);
}

static bool check_group(const char *name, const struct cod_pairs *found, struct cod_error *err)
{
	cod_autofree char *lower = cod_lower(cod_copy(name));
	const char *gid = cod_pairs_get(found, lower);
	if (!gid)
		return cod_fail(err, COD_ERROR_INVALID, "there is no group %s; check its name, base and bind-dn", name);

	long long number = strtoll(gid, NULL, 10);
	long long highest = cod_highest_usable_id();
	if (number > highest)
		return cod_fail(
			err, COD_ERROR_INVALID,
			"group %s has the gid %lld, and local machines have no ids above %lld; use the provider "
			"qemu or a cloud",
			name, number, highest);
	return true;
}

static bool try_settings(const struct cod_directory *directory, struct cod_error *err)
{
	cod_cleanup(cod_ldap_freep) struct cod_ldap *ldap = NULL;
	if (!cod_ldap_open(directory, &ldap, err))
		return false;

	cod_autopairs struct cod_pairs found = { 0 };
	if (!cod_ldap_find_groups(ldap, &directory->allowed_groups, &found, err))
		return false;

	cod_each (name, directory->allowed_groups)
		if (!check_group(*name, &found, err))
			return false;
	return true;
}

bool cod_directory_try(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autodirectory struct cod_directory *directory = cod_directory_in_force(spec);
	if (!directory || spec->derived.head_is_existing || is_proven(directory))
		return true;

	return try_settings(directory, err) || cod_fail_within(err, "[directory]");
}

/* sssd may have started before the hook made the way to the directory, and then takes a while to try again. */
static bool await_group(const char *name, int64_t deadline, struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_strings_add(&names, name);
	do {
		cod_cleanup(cod_posix_accounts_free) struct cod_posix_accounts found = { 0 };
		if (!cod_posix_find_groups(&names, true, &found, err))
			return false;
		if (found.count > 0)
			return true;
	} while (cod_now_ms() < deadline && cod_sleep(COD_SECOND));

	if (!cod_check_interrupt(err))
		return false;
	return cod_fail(
		err, COD_ERROR_INVALID,
		"[directory]: the server has group %s, but sssd does not find it; check schema, and that its gid "
		"is above %d and not one of the cluster's own",
		name, COD_ADMIN_UID);
}

static bool await_groups(const struct cod_directory *directory, struct cod_error *err)
{
	int64_t deadline = cod_now_ms() + SSSD_PATIENCE_MS;
	cod_each (name, directory->allowed_groups)
		if (!await_group(*name, deadline, err))
			return false;
	return true;
}

bool cod_directory_take_up(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autodirectory struct cod_directory *directory = cod_directory_in_force(spec);
	if (!directory) {
		cod_alerts_lift_others(COD_DIRECTORY_ALERT, &(struct cod_strings){ 0 });
		return cod_tree_remove(PROVEN_PATH, err) && cod_tree_remove(COD_DIRECTORY_MEMBERS_PATH, err);
	}
	if (is_proven(directory))
		return true;

	if (!cod_directory_try(spec, err))
		return false;
	if (!spec->derived.head_is_existing && !await_groups(directory, err))
		return false;

	if (!cod_alerts_prepare(err))
		return false;
	if (!cod_directory_refresh(spec, NULL, err))
		return cod_fail_within(err, "[directory]");

	char hash[COD_SHA256_HEX];
	hash_settings(directory, hash);
	return cod_file_store(PROVEN_PATH, hash, strlen(hash), 0600, err);
}

bool cod_directory_apply(const struct cod_spec *spec, struct cod_error *err)
{
	if (spec->derived.head_is_existing)
		return true;
	if (!cod_head_directory_files(spec, err))
		return false;

	return !cod_setup_directory_is_outdated() || cod_hand_off_ask(&cod_route_follow_directory, err);
}

bool cod_directory_check_leaving(const struct cod_spec *old, const struct cod_spec *wanted, struct cod_error *err)
{
	if (!old->directory || wanted->directory || old->derived.head_is_existing)
		return true;

	cod_automap struct cod_map busy = { 0 };
	if (!cod_slurm_list_job_owners(&busy, err))
		return false;

	cod_auto(cod_directory_members, members);
	cod_directory_members_load(&members);
	cod_each (member, members.all)
		if (cod_map_get(&busy, member->name) && !cod_users_find(&old->users, member->name))
			return cod_fail(err, COD_ERROR_BUSY,
			                "the directory's user %s has jobs; wait for them, or end them with: cod exec "
			                "--root -- scancel --user=%s",
			                member->name, member->name);
	return true;
}
