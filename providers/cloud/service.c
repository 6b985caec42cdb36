/* What can be asked of a cloud apart from any one cluster. */
#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "providers/cloud/cloud.h"
#include "providers/cloud/homes.h"
#include "providers/cloud/images.h"
#include "providers/cloud/steps.h"
#include "providers/cloud/stock.h"

/* Dollars an hour; the head multiplies it up in whole microdollars. */
#define PRICE_MAX 1e5

static bool is_image_id(const struct cod_provider *provider, const char *image)
{
	return cod_matches(image, provider->driver->image_id_pattern);
}

static bool find_clusters_of(struct cod_account *account, json_t **ret, struct cod_error *err)
{
	json_auto_t *found = json_array();
	if (!account->driver->find_clusters(account, found, err))
		return false;
	*ret = json_array();
	/* Anyone with access to the account can write these tags. */
	cod_json_each (cluster, found)
		if (cod_matches(cod_json_text(cluster, "id"), "[0-9a-f]{12}") &&
		    cod_name_check("a cluster", cod_json_text(cluster, "name"), err) &&
		    !cod_json_find(*ret, "id", cod_json_text(cluster, "id")))
			json_array_append(*ret, cluster);
	return true;
}

static bool find_clusters(const struct cod_provider *provider, const json_t *spec, json_t **ret, struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) && find_clusters_of(account, ret, err);
}

static bool list_types(const struct cod_provider *provider, const json_t *spec, json_t *types, struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) &&
	       account->driver->list_types(account, NULL, types, err);
}

static bool publish(const struct cod_provider *provider, const json_t *spec, const char *name, const json_t *image_file,
                    char **ret_id, struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) &&
	       cod_cloud_publish(account, name, image_file, ret_id, err);
}

static bool list_images(const struct cod_provider *provider, const json_t *spec, json_t *images, struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) && account->driver->list_images(account, images, err);
}

static bool delete_image(const struct cod_provider *provider, const json_t *spec, const json_t *image,
                         struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	return cod_account_open(provider, spec, &account, err) && account->driver->delete_image(account, image, err);
}

static bool has_feature(const struct cod_account *account, const char *feature)
{
	return cod_json_contains(json_object_get(account->settings, "with"), feature);
}

/* What is in an image of the cloud's own cannot be known, so that is trusted. */
static bool check_interconnect(const struct cod_account *account, const json_t *group, struct cod_error *err)
{
	const struct cod_interconnect *network = &account->driver->interconnect;
	const char *name = cod_json_text(group, "name");
	if (network->why_not)
		return cod_fail_usage(err, "group %s: interconnect: %s", name, network->why_not);
	if (is_image_id(account->provider, cod_json_text(account->settings, "image")))
		return true;
	if (cod_account_setting(account, "stock") && (network->no_driver || network->needs_rdma))
		return cod_fail_usage(err,
		                      "group %s: interconnect: cod adds no driver for %s to a stock image; give the id "
		                      "of an image that has one with --image",
		                      name, network->name);
	if (network->no_driver)
		return cod_fail_usage(err, "group %s: interconnect: %s", name, network->no_driver);
	return !network->needs_rdma || has_feature(account, "rdma") ||
	       cod_fail_usage(err, "group %s: interconnect: %s needs an image with RDMA's drivers; add --with rdma",
	                      name, network->name);
}

static bool check_options(const struct cod_account *account, struct cod_error *err)
{
	if (cod_equal(cod_account_setting(account, "discovery"), "mdns"))
		return cod_fail_usage(
			err, "a cloud's network has no multicast, so mdns cannot work there; leave out --discovery");
	cod_json_each (group, cod_spec_groups(account->settings)) {
		if (cod_json_flag(group, "spot") && account->driver->why_no_spot)
			return cod_fail_usage(err, "--spot: %s", account->driver->why_no_spot);
		if (cod_json_flag(group, "interconnect") && !check_interconnect(account, group, err))
			return false;
	}
	return cod_cloud_check_stock(account, err);
}

static json_t *describe_machines(const struct cod_account *account)
{
	json_t *machines = json_pack("[{s:s, s:i, s:s, s:[s], s:O*}]", "role", "head", "count", 1, "type",
	                             cod_account_type(account, NULL), "types", cod_account_type(account, NULL),
	                             "disk_gb", json_object_get(account->settings, "head-disk-size"));
	cod_json_each (group, cod_spec_groups(account->settings))
		json_array_append_new(
			machines,
			json_pack("{s:O, s:O, s:s, s:o, s:O*, s:b, s:s*}", "role", json_object_get(group, "name"),
		                  "count", json_object_get(group, "nodes"), "type", cod_account_type(account, group),
		                  "types", cod_account_types(account, group), "disk_gb",
		                  json_object_get(group, "node-disk-size"), "spot", cod_json_flag(group, "spot"),
		                  "interconnect",
		                  cod_json_flag(group, "interconnect") ? account->driver->interconnect.name : NULL));
	return machines;
}

static int64_t least(const json_t *types, const char *key)
{
	int64_t amount = INT64_MAX;
	cod_json_each (type, types)
		amount = cod_min(amount, cod_json_integer(type, key));
	return amount;
}

/* Machines have less memory than their type lists, and a record that promises too little does no harm. */
static bool size_group(json_t *group, const json_t *types, struct cod_error *err)
{
	int64_t fewest = least(types, "cpus"), most = 1, memory_mib = least(types, "memory_mib");
	cod_json_each (type, types)
		most = cod_max(most, cod_json_integer(type, "cpus"));
	/* A cloud counts threads, of which a core has at most two. */
	if (cod_json_integer(group, "threads-per-core") == 1)
		fewest = cod_max(fewest / 2, 1);
	json_object_set_new(
		group, "shape",
		cod_shape_to_json(&(struct cod_shape){ 1, (int)fewest, 1, memory_mib - memory_mib / 10, 0, "" }));
	return cod_group_limit_cores(group, most, err);
}

/* Nodes wait for the GPUs that their group promises, so none are promised unless there is a driver to show them. */
static void promise_gpus(const struct cod_account *account, json_t *group, const json_t *types, json_t *warnings)
{
	long long gpus = least(types, "gpus");
	if (gpus <= 0 || cod_group_gpus(group) > 0)
		return;
	if (!has_feature(account, "nvidia")) {
		json_array_append_new(
			warnings, json_sprintf("group %s has GPUs, which jobs will see only if the image has their "
		                               "driver; %s",
		                               cod_json_text(group, "name"),
		                               cod_account_setting(account, "stock") ? "a hook can bring it"
		                                                                     : "--with nvidia adds NVIDIA's"));
		return;
	}
	if (!json_object_get(group, "gres"))
		json_object_set_new(group, "gres", json_array());
	json_array_append_new(json_object_get(group, "gres"), json_sprintf("gpu:%lld", gpus));
}

static bool check_reach(const struct cod_account *account, const json_t *group, const json_t *types,
                        struct cod_error *err)
{
	const struct cod_interconnect *network = &account->driver->interconnect;
	const char *name = cod_json_text(group, "name");
	cod_json_each (type, types)
		if (!json_object_get(type, "interconnect"))
			return cod_fail_usage(
				err,
				"group %s: interconnect: type %s cannot have %s's fast network; 'cod types "
				"--provider %s' shows which can",
				name, cod_json_text(type, "name"), account->driver->title, account->provider->name);
	return !network->nodes_max ||
	       cod_max(cod_json_integer(group, "nodes"), cod_json_integer(group, "max-nodes")) <= network->nodes_max ||
	       cod_fail_usage(err, "group %s: interconnect: %s on %s joins at most %lld nodes; make the group smaller",
	                      name, network->name, account->driver->title, (long long)network->nodes_max);
}

static bool fit_group(const struct cod_account *account, json_t *group, const json_t *offered, json_t *warnings,
                      struct cod_error *err)
{
	json_auto_t *names = cod_account_types(account, group), *types = json_array();
	cod_json_each (name, names)
		json_array_append(types, cod_json_find(offered, "name", json_string_value(name)));
	promise_gpus(account, group, types, warnings);
	return (!cod_group_autoscales(group) || size_group(group, types, err)) &&
	       (!cod_json_flag(group, "interconnect") || check_reach(account, group, types, err));
}

static bool check_types(struct cod_account *account, json_t *spec, json_t *plan, struct cod_error *err)
{
	json_auto_t *wanted = json_array(), *offered = json_array();
	cod_json_each (machine, json_object_get(plan, "machines"))
		cod_json_each (type, json_object_get(machine, "types"))
			if (!cod_json_contains(wanted, json_string_value(type)))
				json_array_append(wanted, type);
	if (!account->driver->list_types(account, wanted, offered, err))
		return false;
	cod_json_each (type, wanted)
		if (!cod_json_find(offered, "name", json_string_value(type)))
			return cod_fail_usage(err,
			                      "%s offers no x86-64 machine of type %s here; 'cod types --provider %s' "
			                      "lists those that it does",
			                      account->driver->title, json_string_value(type),
			                      account->provider->name);
	json_auto_t *groups = cod_spec_own_groups(spec);
	cod_json_each (group, groups)
		if (!fit_group(account, group, offered, json_object_get(plan, "warnings"), err))
			return false;
	return true;
}

static bool check_name(struct cod_account *account, struct cod_error *err)
{
	json_auto_t *clusters = NULL;
	const char *name = cod_account_setting(account, "name");
	return find_clusters_of(account, &clusters, err) &&
	       (!cod_json_find(clusters, "name", name) ||
	        cod_fail_usage(err,
	                       "the name %s is in use on %s; choose another with --name, or remove that cluster with "
	                       "'cod delete %s --provider %s'",
	                       name, account->driver->title, name, account->provider->name));
}

static bool find_price(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err)
{
	return account->driver->price(account, type, ret_dollars, err) &&
	       (*ret_dollars <= PRICE_MAX || cod_fail(err, COD_ERROR_FAILED, "%s lists $%g an hour for %s, which cannot be right",
	                                              account->driver->title, *ret_dollars, type));
}

/* The spec keeps them, the head's at its top. A price that cannot be had is no reason not to launch. */
static void add_prices(struct cod_account *account, json_t *spec, json_t *plan, bool warns)
{
	double total = 0, each;
	struct cod_error err;
	json_auto_t *groups = cod_spec_own_groups(spec);
	account->single_attempt = true;
	cod_json_each (machine, json_object_get(plan, "machines")) {
		if (!find_price(account, cod_json_text(machine, "type"), &each, &err)) {
			if (warns)
				json_array_append_new(json_object_get(plan, "warnings"),
				                      json_sprintf("there is no price, since %s", err.message));
			return;
		}
		json_object_set_new(machine, "dollars_per_hour", json_real(each));
		json_object_set_new(machine_index ? json_array_get(groups, machine_index - 1) : spec,
		                    "dollars_per_hour", json_real(each));
		total += each * (double)cod_json_integer(machine, "count");
	}
	json_object_set_new(plan, "dollars_per_hour", json_real(total));
}

static bool plan_launch(const struct cod_provider *provider, json_t *spec, enum cod_planning purpose, json_t *plan,
                        struct cod_error *err)
{
	cod_autoaccount struct cod_account *account = NULL;
	if (!cod_account_open(provider, spec, &account, err) || !check_options(account, err))
		return false;
	json_object_set_new(plan, "machines", describe_machines(account));

	account->single_attempt = purpose == COD_PLANNING_DRY_RUN;
	bool checked = cod_account_log_in(account, err) && check_types(account, spec, plan, err) &&
	               (purpose == COD_PLANNING_UPDATE || check_name(account, err));
	if (!checked && (!account->single_attempt ||
	                 (err->kind != COD_ERROR_NO_CREDENTIALS && err->kind != COD_ERROR_TRANSIENT && err->kind != COD_ERROR_THROTTLED)))
		return false;
	json_object_set_new(plan, "checked", json_boolean(checked));
	if (!checked)
		json_array_append_new(json_object_get(plan, "warnings"),
		                      json_sprintf("nothing was checked, since %s", err->message));
	if (purpose != COD_PLANNING_UPDATE && !cod_home_plan(account, spec, checked, err))
		return false;
	cod_steps_describe(account, json_object_get(plan, "resources"));
	if (checked && account->driver->price)
		add_prices(account, spec, plan, purpose != COD_PLANNING_LAUNCH);
	/* Later commands must find the cluster whatever their environment says. */
	cod_spec_keep_location(spec, account->settings);
	cod_spec_keep_location(plan, account->settings);
	return true;
}

const struct cod_service_operations cod_cloud_service = {
	.plan_launch = plan_launch,
	.find_clusters = find_clusters,
	.list_types = list_types,
	.is_image_id = is_image_id,
	.publish = publish,
	.list_images = list_images,
	.delete_image = delete_image,
};
