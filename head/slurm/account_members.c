#include "head/slurm/account_members.h"

#include "cluster/protocol.h"
#include "common/map.h"
#include "head/directory/users.h"
#include "system/host.h"

#include <pwd.h>

/* On an existing machine they are its own, with whatever the spec says of them. */
static void list_users(const struct cod_spec *spec, const struct cod_users *of_directory, struct cod_users *ret)
{
	cod_each (user, spec->users)
		if (!spec->derived.head_is_existing || getpwnam(user->name))
			cod_users_add(ret, user)->is_admin = cod_user_acts_as_admin(user);
	if (!spec->derived.head_is_existing)
		return;

	cod_automap struct cod_map described = { 0 };
	cod_map_index(&described, spec->users, name);
	cod_map_index(&described, *of_directory, name);

	cod_cleanup(cod_named_numbers_free) struct cod_named_numbers own = { 0 };
	cod_host_users(&own);
	cod_each (user, own)
		if (!cod_map_get(&described, user->name) && !cod_equal(user->name, COD_HEAD_USER))
			cod_users_add(ret, &(struct cod_user){ .name = user->name });
}

void cod_account_members_list(const struct cod_spec *spec, struct cod_account_members *ret)
{
	*ret = (struct cod_account_members){ 0 };
	cod_cleanup(cod_users_clear) struct cod_users of_directory = { 0 };
	cod_directory_users_list(spec, &of_directory);
	list_users(spec, &of_directory, &ret->users);

	ret->first_of_directory = ret->users.count;
	cod_each (user, of_directory)
		cod_users_add(&ret->users, user);
}
