#include "head/slurm/account_members.h"

#include "cluster/protocol.h"
#include "common/map.h"
#include "system/host.h"

#include <pwd.h>

/* On an existing machine they are its own, with whatever the spec says of them. */
static void list_users(const struct cod_spec *spec, struct cod_users *ret)
{
	cod_each (user, spec->users)
		if (!spec->derived.head_is_existing || getpwnam(user->name))
			cod_users_add(ret, user);
	if (!spec->derived.head_is_existing)
		return;

	cod_automap struct cod_map in_spec = { 0 };
	cod_map_index(&in_spec, spec->users, name);

	cod_cleanup(cod_named_numbers_free) struct cod_named_numbers own = { 0 };
	cod_host_users(&own);
	cod_each (user, own)
		if (!cod_map_get(&in_spec, user->name) && !cod_equal(user->name, COD_HEAD_USER))
			cod_users_add(ret, &(struct cod_user){ .name = user->name });
}

void cod_account_members_list(const struct cod_spec *spec, struct cod_account_members *ret)
{
	*ret = (struct cod_account_members){ 0 };
	list_users(spec, &ret->users);
	ret->first_of_directory = ret->users.count;
}
