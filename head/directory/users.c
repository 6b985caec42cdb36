#include "head/directory/users.h"

#include "common/map.h"

static const struct cod_field member_fields[] = {
	COD_FIELD(struct cod_directory_member, name, "name", .required = true),
	COD_FIELD(struct cod_directory_member, uid, "uid"),
	COD_FIELD(struct cod_directory_member, gid, "gid"),
	COD_FIELD(struct cod_directory_member, email, "email"),
	COD_FIELD(struct cod_directory_member, groups, "groups"),
	{ 0 },
};
const struct cod_schema cod_directory_member_schema = { .size = sizeof(struct cod_directory_member),
	                                                .fields = member_fields };

static const struct cod_field members_fields[] = {
	COD_FIELD(struct cod_directory_members, reviewed_at, "reviewed_at"),
	COD_LIST(struct cod_directory_members, all, "members", &cod_directory_member_schema),
	{ 0 },
};
const struct cod_schema cod_directory_members_schema = { .size = sizeof(struct cod_directory_members),
	                                                 .fields = members_fields,
	                                                 .version = 1,
	                                                 .what = "the list of the directory's users" };

void cod_directory_members_load(struct cod_directory_members *ret)
{
	*ret = (struct cod_directory_members){ 0 };
	cod_schema_load(&cod_directory_members_schema, COD_DIRECTORY_MEMBERS_PATH, ret, &(struct cod_error){ 0 });
}

bool cod_directory_members_store(const struct cod_directory_members *members, struct cod_error *err)
{
	return cod_schema_store(&cod_directory_members_schema, members, COD_DIRECTORY_MEMBERS_PATH, 0600, err);
}

static bool is_in_any(const struct cod_directory_member *member, const struct cod_strings *groups)
{
	cod_each (group, member->groups)
		if (cod_directory_groups_have(groups, *group))
			return true;
	return false;
}

/* False if @spec does not let them in. */
static bool find_accounts(const struct cod_spec *spec, const struct cod_directory_member *member,
                          struct cod_strings *ret)
{
	cod_each (account, spec->accounts)
		if (is_in_any(member, &account->directory_groups))
			cod_strings_add(ret, account->name);
	return ret->count > 0 || spec->directory->allows_everyone ||
	       is_in_any(member, &spec->directory->allowed_groups);
}

void cod_directory_users_list(const struct cod_spec *spec, struct cod_users *ret)
{
	if (!spec->directory)
		return;

	cod_auto(cod_directory_members, members);
	cod_directory_members_load(&members);

	cod_automap struct cod_map in_spec = { 0 };
	cod_map_index(&in_spec, spec->users, name);
	cod_each (member, members.all) {
		struct cod_user user = { .name = member->name, .uid = member->uid, .email = member->email };
		if (!cod_map_get(&in_spec, member->name) && find_accounts(spec, member, &user.accounts))
			cod_users_add(ret, &user);
		cod_strings_free(&user.accounts);
	}
}
