#include "head/directory/follow.h"

#include "head/directory/posix_accounts.h"
#include "head/directory/refresh.h"
#include "head/directory/users.h"
#include "head/reconfigure.h"
#include "head/slurm/accounting.h"
#include "head/slurm/associations.h"
#include "system/host.h"

static bool pass_on_changes(const struct cod_spec *spec, struct cod_error *err)
{
	if (!cod_file_exists(COD_DIRECTORY_CHANGED_MARK))
		return true;
	if (!cod_accounting_follow(spec, err))
		return false;
	return cod_tree_remove(COD_DIRECTORY_CHANGED_MARK, err);
}

static bool list_resolvable(const struct cod_users *users, struct cod_users *ret, struct cod_error *err)
{
	cod_autostrings struct cod_strings names = { 0 };
	cod_each (user, *users)
		cod_strings_add(&names, user->name);

	cod_cleanup(cod_posix_accounts_free) struct cod_posix_accounts found = { 0 };
	if (!cod_posix_find_users(&names, false, &found, err))
		return false;

	cod_each (user, found)
		cod_users_add(ret, &(struct cod_user){ .name = user->name });
	return true;
}

/* A slurmctld that has started during an outage knows no uid for these users, and refuses their jobs. */
static bool mend_uids(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(cod_users_clear) struct cod_users users = { 0 };
	cod_directory_users_list(spec, &users);
	bool lacks_any;
	if (!cod_associations_lack_uid(&users, &lacks_any, err))
		return false;
	if (!lacks_any)
		return true;

	cod_cleanup(cod_users_clear) struct cod_users resolvable = { 0 };
	if (!list_resolvable(&users, &resolvable, err))
		return false;

	struct cod_spec returning = { .accounting = true, .users = resolvable };
	struct cod_host host = { .kind = cod_host_detect_kind() };
	return cod_reconfigure_for_returning_users(&returning, cod_host_slurm_flag(&host) != NULL, err);
}

bool cod_directory_follow(const struct cod_spec *spec, const char *visitor, struct cod_error *err)
{
	if (!cod_directory_refresh(spec, visitor, err))
		return false;
	if (!spec->accounting)
		return true;

	if (!pass_on_changes(spec, err))
		return false;
	return mend_uids(spec, err);
}
