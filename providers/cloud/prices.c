#include "providers/cloud/prices.h"

#include "providers/cloud/steps.h"

/* The head multiplies a price up in whole microdollars. */
#define PRICE_MAX 1e5

bool cod_price_of(struct cod_account *account, const struct cod_item *item, double *ret_dollars, struct cod_error *err)
{
	/* Nothing waits for a price. */
	bool was_single_attempt = account->single_attempt;
	account->single_attempt = true;
	bool is_found = account->provider->driver->price(account, item, ret_dollars, err);
	account->single_attempt = was_single_attempt;
	if (!is_found)
		return false;

	if (*ret_dollars >= 0 && *ret_dollars <= PRICE_MAX)
		return true;
	return cod_fail(err, COD_ERROR_FAILED, "%s lists $%g an hour for %s, which cannot be right",
	                account->driver->title, *ret_dollars, item->type ?: "a part of the cluster");
}

static void add_cost(struct cod_preview *preview, const char *part, double dollars)
{
	*cod_list_add(&preview->costs) = (struct cod_cost){ cod_copy(part), dollars };
	preview->dollars_per_hour += dollars;
}

bool cod_price_machines(struct cod_account *account, struct cod_spec *spec, struct cod_preview *preview,
                        struct cod_error *err)
{
	double total = 0;
	cod_each (row, preview->machines) {
		struct cod_item machine = { .kind = row->spot ? COD_ITEM_SPOT_MACHINE : COD_ITEM_MACHINE,
			                    .type = row->type };
		struct cod_group *group = cod_preview_group(preview, row, spec);
		if (group && group->price)
			row->dollars_per_hour = cod_group_dollars_per_hour(group);
		else if (!cod_price_of(account, &machine, &row->dollars_per_hour, err))
			return false;

		row->has_price = true;
		total += row->dollars_per_hour * (double)row->count;
		if (!group)
			spec->derived.head_dollars_per_hour = row->dollars_per_hour;
		else if (!group->price)
			group->derived.dollars_per_hour = row->dollars_per_hour;
	}
	preview->has_price = true;
	add_cost(preview, "machines", total);
	return true;
}

static bool add_items(struct cod_account *account, struct cod_item item, int64_t count, double *total,
                      struct cod_error *err)
{
	double each = 0;
	if (count > 0 && !cod_price_of(account, &item, &each, err))
		return false;

	*total += each * (double)count;
	return true;
}

static bool price_disks(struct cod_account *account, const struct cod_preview *preview, double *total,
                        struct cod_error *err)
{
	cod_each (row, preview->machines)
		if (!add_items(account, (struct cod_item){ COD_ITEM_ROOT_DISK, row->type, row->disk_gb }, row->count,
		               total, err))
			return false;

	struct cod_item home = { COD_ITEM_HOME, cod_account_type(account, NULL), account->spec->home_size_gb };
	return add_items(account, home, 1, total, err);
}

static bool price_steps(struct cod_account *account, enum cod_item_kind kind, int64_t more, double *total,
                        struct cod_error *err)
{
	return add_items(account, (struct cod_item){ .kind = kind }, cod_steps_count(account, kind) + more, total, err);
}

static bool price_addresses(struct cod_account *account, const struct cod_preview *preview, double *total,
                            struct cod_error *err)
{
	(void)preview;
	bool (*are_public)(const struct cod_account *) = account->provider->driver->nodes_have_public_addresses;
	int64_t of_nodes = are_public && are_public(account) ? cod_spec_total_nodes(account->spec) : 0;
	return price_steps(account, COD_ITEM_ADDRESS, of_nodes, total, err);
}

static bool price_gateways(struct cod_account *account, const struct cod_preview *preview, double *total,
                           struct cod_error *err)
{
	(void)preview;
	if (!price_steps(account, COD_ITEM_GATEWAY, 0, total, err))
		return false;
	return price_steps(account, COD_ITEM_ENDPOINTS, 0, total, err);
}

static const struct {
	const char *name;
	bool (*price)(struct cod_account *account, const struct cod_preview *preview, double *total,
	              struct cod_error *err);
} parts[] = {
	{ "disks", price_disks },
	{ "public addresses", price_addresses },
	{ "gateways", price_gateways },
};

void cod_price_the_rest(struct cod_account *account, struct cod_preview *preview)
{
	for (size_t i = 0; i < COD_COUNT(parts); i++) {
		double total = 0;
		struct cod_error failure;
		if (!parts[i].price(account, preview, &total, &failure))
			cod_strings_addf(&preview->warnings, "the price leaves out the %s, since %s", parts[i].name,
			                 failure.message);
		else if (total > 0)
			add_cost(preview, parts[i].name, total);
	}
}
