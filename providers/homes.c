#include "providers/homes.h"

static const struct cod_field home_fields[] = {
	COD_FIELD(struct cod_home, id, "id", .always = true),
	COD_FIELD(struct cod_home, name, "name", .always = true),
	COD_FIELD(struct cod_home, owner, "owner", .always = true),
	COD_FIELD(struct cod_home, size_gb, "size_gb"),
	COD_FIELD(struct cod_home, zone, "zone"),
	COD_FIELD(struct cod_home, region, "region"),
	COD_FIELD(struct cod_home, devices, NULL),
	COD_FIELD(struct cod_home, handle, NULL),
	COD_FIELD(struct cod_home, medium, NULL),
	COD_FIELD(struct cod_home, fingerprint, NULL),
	COD_FIELD(struct cod_home, is_made, NULL),
	COD_FIELD(struct cod_home, is_attached, NULL),
	{ 0 },
};

const struct cod_schema cod_home_schema = { .size = sizeof(struct cod_home), .fields = home_fields };

void cod_homes_clear(struct cod_homes *homes)
{
	cod_schema_clear_list(&cod_home_schema, homes);
}

struct cod_home *cod_homes_add(struct cod_homes *homes, const struct cod_home *home)
{
	struct cod_home whole = *home;
	whole.id = home->id ?: "";
	whole.name = home->name ?: "";
	whole.owner = home->owner ?: "";

	struct cod_home *added = cod_list_add(homes);
	cod_schema_copy(&cod_home_schema, &whole, added);
	return added;
}

struct cod_home *cod_homes_find(const struct cod_homes *homes, const char *id)
{
	cod_each (home, *homes)
		if (cod_equal(home->id, id))
			return home;
	return NULL;
}

struct cod_home *cod_homes_find_owner(const struct cod_homes *homes, const char *owner)
{
	cod_each (home, *homes)
		if (cod_equal(home->owner, owner))
			return home;
	return NULL;
}

bool cod_homes_choose(const struct cod_homes *kept, const char *wanted, struct cod_home **ret, struct cod_error *err)
{
	cod_autofree char *owners = NULL;
	struct cod_home *named = NULL;
	size_t named_count = 0;
	cod_each (home, *kept) {
		if (!cod_equal(home->name, wanted))
			continue;

		cod_append_item(&owners, ", ", home->owner);
		named = home;
		named_count++;
	}
	if (named_count > 1)
		return cod_fail_usage(err, "several kept homes are named %s; name one by its id: %s", wanted, owners);

	*ret = cod_homes_find_owner(kept, wanted) ?: named;
	if (!*ret)
		return cod_fail_usage(
			err,
			"no home was kept from a cluster named %.80s; 'cod delete --keep-home' keeps one, "
			"and 'cod list' shows them",
			wanted);
	return true;
}
