/* cod-image user-data: with an image, all that it takes to make a cluster without the launcher. */
#include "builder/commands.h"
#include "builder/order.h"
#include "builder/package.h"
#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/stock.h"
#include "cluster/user_data.h"
#include "common/gzip.h"
#include "common/progress.h"

static const char *script_key(const struct cod_order *order)
{
	return cod_provider_stock_image(order->provider, order->stock)->script_key;
}

static bool make(struct cod_order *order, struct cod_bytes *ret, struct cod_error *err)
{
	json_auto_t *config = cod_node_config_make(order->cluster, order->group, order->discovery, order->head_address);
	json_auto_t *parts = json_array();
	json_array_extend(parts, json_object_get(order->cluster->spec, "user-data"));
	json_array_extend(parts, order->parts);
	struct cod_stock_machine machine = {
		.cluster = order->cluster,
		.config = config,
		.parts = parts,
		.distribution = order->stock,
		.package_url = order->package_url,
		.lacks_cloud_init = script_key(order),
		.limit = cod_provider_user_data_max(order->provider, order->stock),
		.provider_name = order->provider->name,
	};
	if (!order->stock)
		return cod_user_data_make(config, parts, machine.limit, machine.provider_name, ret, err);
	return cod_stock_check(order->asked, err) && cod_package_keep(order->cluster, err) &&
	       cod_stock_user_data(&machine, ret, &order->embeds_package, err);
}

static void print_json(const struct cod_order *order, const struct cod_bytes *user_data)
{
	cod_autofree char *encoded = order->output ? NULL : cod_base64(user_data->data, user_data->size);
	cod_autofree char *admin_key = cod_cluster_path(order->cluster, COD_ADMIN_KEY_FILE);
	json_auto_t *result = json_pack(
		"{s:s, s:s, s:s?, s:s, s:s, s:I, s:I, s:b}", "cluster", order->cluster->name, "role",
		order->is_head ? "head" : "compute", "group", order->group, "provider", order->provider->name,
		"discovery", order->discovery, "size", (json_int_t)user_data->size, "limit",
		(json_int_t)cod_provider_user_data_max(order->provider, order->stock), "gzip", cod_is_gzip(user_data));
	cod_json_set_text(result, "admin_key", admin_key);
	cod_json_set_text(result, "path", order->output);
	cod_json_set_text(result, "base64", encoded);
	if (order->stock) {
		cod_autofree char *package = cod_stock_path(order->cluster, COD_STOCK_PACKAGE);
		cod_json_set_text(result, "stock", order->stock);
		cod_json_set_text(result, "package", package);
		cod_json_set_text(result, "script_key", script_key(order));
		json_object_set_new(result, "embedded", json_boolean(order->embeds_package));
	}
	cod_json_print(result);
}

static bool deliver(const struct cod_order *order, const struct cod_bytes *user_data, struct cod_error *err)
{
	bool as_json = cod_flag_given(order->arguments, "json");
	if (order->output && !cod_file_store(order->output, user_data->data, user_data->size, 0600, err))
		return false;
	if (as_json)
		print_json(order, user_data);
	if (as_json || order->output)
		return true;
	if (cod_is_gzip(user_data) && isatty(STDOUT_FILENO))
		return cod_fail_usage(
			err, "the user-data had to be compressed, and is not for a terminal; use --output FILE");
	return cod_write_all(STDOUT_FILENO, user_data->data, user_data->size) ||
	       cod_fail_errno(err, "cannot write the user-data: %m");
}

static void say_what_stock_needs(const struct cod_order *order)
{
	cod_autofree char *path = cod_stock_path(order->cluster, COD_STOCK_PACKAGE), *package = cod_shell_quote(path);
	cod_autofree char *key_path = cod_cluster_path(order->cluster, COD_ADMIN_KEY_FILE),
			  *key = cod_shell_quote(key_path);
	if (script_key(order))
		cod_note("This image has no cloud-init: give the text as the metadata key %s, not as user-data.",
		         script_key(order));
	if (order->embeds_package)
		return;
	if (order->package_url)
		cod_note("The machine fetches cod's package from --package-url, which must serve %s", package);
	else if (json_object_get(order->cluster->spec, "stock") && !order->is_head)
		cod_note("The node fetches cod's package from the head.");
	else if (cod_cluster_was_launched(order->cluster))
		cod_note("The head must have cod's package. Give it once with:\n"
		         "  cod exec %s --root -- " COD_STOCK_RECEIVER " <%s",
		         order->cluster->name, package);
	else
		cod_note("The head must have cod's package. Once it has booted, give it with:\n"
		         "  ssh -i %s " COD_ADMIN_USER "@HEAD sudo " COD_STOCK_RECEIVER " <%s",
		         key, package);
}

static void warn_of_unlisted_machines(const struct cod_order *order)
{
	const json_t *spec = order->cluster->spec;
	if (order->group && cod_cluster_was_launched(order->cluster) && cod_spec_autoscales(spec) &&
	    !cod_group_is_external(cod_spec_group(spec, order->group)))
		cod_note("Warning: this head admits to group %s only machines that cod started. For your own, add a "
		         "group with 'external = yes' by 'cod update', and name it with --group.",
		         order->group);
}

static void say_how_to_go_on(const struct cod_order *order, const struct cod_bytes *user_data)
{
	cod_autofree char *admin_key = cod_cluster_path(order->cluster, COD_ADMIN_KEY_FILE);
	const char *address = order->head_address ?: "the address given with --head";
	if (order->is_new)
		cod_note("Made the record and keys of cluster %s.", order->cluster->name);
	cod_note("Keep this user-data secret: whoever reads it can %s.",
	         order->is_head ? "take over the cluster" : "join the cluster, and so become root on its nodes");
	if (cod_is_gzip(user_data))
		cod_note("It is compressed with gzip, to fit the %zu bytes that %s takes.",
		         order->provider->user_data_max, order->provider->name);
	if (cod_equal(order->discovery, "mdns"))
		cod_note("Nodes find the head by multicast DNS, so they must share its network segment.");
	else if (cod_equal(order->discovery, "static"))
		cod_note("Nodes find the head at %s.", address);
	else if (order->is_head || order->head_address)
		cod_note("Nodes find the head by their tag or attribute " COD_HEAD_TAG ", or else at %s.", address);
	else
		cod_note("Nodes find the head by their tag or attribute " COD_HEAD_TAG
		         ": set it to the head's address.");
	cod_note("The SSH key of the admin, " COD_ADMIN_USER ", is %s", admin_key);
	if (order->stock)
		say_what_stock_needs(order);
	warn_of_unlisted_machines(order);
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_order_free) struct cod_order order = { .arguments = arguments };
	cod_cleanup(cod_bytes_free) struct cod_bytes user_data = { 0 };
	if (cod_order_take(&order, err) && make(&order, &user_data, err) && deliver(&order, &user_data, err)) {
		say_how_to_go_on(&order, &user_data);
		return true;
	}
	if (order.is_new)
		cod_cluster_forget(order.cluster, &(struct cod_error){ 0 });
	return false;
}

const struct cod_verb cod_image_user_data_verb = {
	.name = "user-data",
	.summary = "Write the user-data that makes a machine a cluster's head or one of its nodes",
	.examples = "  cod-image user-data --cluster lab --role head --provider aws --output head.txt\n"
		    "  cod-image user-data --cluster lab --role compute --head 10.0.0.5 --user-data setup.sh\n"
		    "  cod-image user-data --cluster lab --role compute --group gpu --stock ubuntu2404\n",
	.more_flags = cod_order_cluster_flag,
	.flags = COD_FLAGS(
		{ .name = "cluster",
	          .value = "NAME",
	          .help = "the cluster; its record and keys are made if there are none" },
		{ .name = "role", .value = "ROLE", .help = "head or compute" },
		{ .name = "group", .value = "GROUP", .help = "the nodes' group; it names that of a new cluster" },
		{ .name = "provider",
	          .value = "PROVIDER",
	          .help = "where the machine runs; the cluster's, or at first qemu" },
		{ .name = "head",
	          .value = "ADDRESS",
	          .help = "where a node finds its head, unless a tag says otherwise" },
		{ .name = "output",
	          .value = "FILE",
	          .help = "write it there, for your eyes only, instead of printing it" },
		COD_FLAG_CONFIG, COD_FLAG_JSON),
	.run = run,
};
