/* cod-image user-data: with an image, all that it takes to make a cluster without the launcher. */
#include "builder/commands.h"
#include "builder/package.h"
#include "builder/user_data_request.h"
#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/section_secrets.h"
#include "cluster/stock.h"
#include "cluster/user_data.h"
#include "common/gzip.h"
#include "common/progress.h"

struct user_data {
	struct cod_bytes bytes;
	bool embeds_package;
};

/* What --json prints. Its texts are borrowed. */
struct result {
	char *cluster, *role, *group, *provider;
	enum cod_discovery_method discovery;
	int64_t size, limit;
	bool is_gzip;
	char *admin_key, *path, *base64;
	/* These are only for a stock image. */
	char *stock, *package, *script_key;
	bool embeds_package;
};

static json_t *write_group(const struct cod_field *field, const void *object)
{
	(void)field;
	const struct result *result = object;
	return result->group ? json_string(result->group) : json_null();
}

static const struct cod_field result_fields[] = {
	COD_FIELD(struct result, cluster, "cluster"),
	COD_FIELD(struct result, role, "role"),
	COD_FIELD(struct result, group, "group", .always = true, .write = write_group),
	COD_FIELD(struct result, provider, "provider"),
	COD_ENUM(struct result, discovery, "discovery", cod_discovery_names),
	COD_FIELD(struct result, size, "size"),
	COD_FIELD(struct result, limit, "limit", .always = true),
	COD_FIELD(struct result, is_gzip, "gzip", .always = true),
	COD_FIELD(struct result, admin_key, "admin_key"),
	COD_FIELD(struct result, path, "path"),
	COD_FIELD(struct result, base64, "base64"),
	{ 0 },
};

static const struct cod_schema result_schema = { .size = sizeof(struct result), .fields = result_fields };

static const struct cod_field *next_result_field(const struct cod_field *previous)
{
	return cod_schema_next_field(&result_schema, previous);
}

static const struct cod_field stock_result_fields[] = {
	COD_FIELD(struct result, stock, "stock"),
	COD_FIELD(struct result, package, "package"),
	COD_FIELD(struct result, script_key, "script_key"),
	COD_FIELD(struct result, embeds_package, "embedded", .always = true),
	{ 0 },
};

static const struct cod_schema stock_result_schema = {
	.size = sizeof(struct result),
	.next_field = next_result_field,
	.fields = stock_result_fields,
};

static void user_data_free(struct user_data *user_data)
{
	cod_bytes_free(&user_data->bytes);
}

static const char *script_key(const struct cod_user_data_request *request)
{
	return cod_provider_stock_image(request->provider, request->stock)->script_key;
}

static bool pack(const struct cod_user_data_request *request, const struct cod_embedded_files *parts,
                 struct user_data *ret, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	cod_node_config_make(request->cluster, request->group, request->discovery, request->head_address, &config);
	if (config.spec && cod_section_secrets_exist(config.spec))
		return cod_fail_usage(err, "the cluster file has a password or a webhook, which anyone who can read "
		                           "the head's user-data would see; leave that out, or use cod-launch");

	size_t limit = cod_provider_user_data_max(request->provider, request->stock);
	if (!request->stock)
		return cod_user_data_make(&config, parts, limit, request->provider->name, &ret->bytes, err);

	if (!cod_stock_check(request->asked, err))
		return false;
	if (!cod_package_keep(request->cluster, err))
		return false;

	struct cod_stock_machine machine = {
		.cluster = request->cluster,
		.config = &config,
		.parts = parts,
		.distribution = request->stock,
		.package_url = request->package_url,
		.lacks_cloud_init = script_key(request),
		.limit = limit,
		.provider_name = request->provider->name,
	};
	return cod_stock_user_data(&machine, &ret->bytes, &ret->embeds_package, err);
}

static bool make(const struct cod_user_data_request *request, struct user_data *ret, struct cod_error *err)
{
	/* The list borrows its items: first those for every machine, and then this one's own. */
	struct cod_embedded_files parts = { 0 };
	cod_each (part, request->cluster->spec->user_data)
		*cod_list_add(&parts) = *part;
	cod_each (part, request->parts)
		*cod_list_add(&parts) = *part;

	bool made = pack(request, &parts, ret, err);
	free(parts.items);
	return made;
}

static void print_json(const struct cod_user_data_request *request, const struct user_data *user_data)
{
	const struct cod_bytes *bytes = &user_data->bytes;
	cod_autofree char *encoded = request->output ? NULL : cod_base64(bytes->data, bytes->size);
	cod_autofree char *admin_key = cod_cluster_path(request->cluster, COD_ADMIN_KEY_FILE);
	cod_autofree char *package = cod_stock_path(request->cluster, COD_STOCK_PACKAGE);
	struct result result = {
		.cluster = request->cluster->name,
		.role = request->is_head ? "head" : "compute",
		.group = (char *)request->group,
		.provider = (char *)request->provider->name,
		.discovery = request->discovery,
		.size = (int64_t)bytes->size,
		.limit = (int64_t)cod_provider_user_data_max(request->provider, request->stock),
		.is_gzip = cod_is_gzip(bytes),
		.admin_key = admin_key,
		.path = (char *)request->output,
		.base64 = encoded,
		.stock = (char *)request->stock,
		.package = package,
		.script_key = (char *)script_key(request),
		.embeds_package = user_data->embeds_package,
	};
	cod_schema_print(request->stock ? &stock_result_schema : &result_schema, &result);
}

static bool deliver(const struct cod_user_data_request *request, const struct user_data *user_data,
                    struct cod_error *err)
{
	const struct cod_bytes *bytes = &user_data->bytes;
	if (request->output && !cod_file_store(request->output, bytes->data, bytes->size, 0600, err))
		return false;

	bool as_json = cod_flag_given(request->arguments, "json");
	if (as_json)
		print_json(request, user_data);
	if (as_json || request->output)
		return true;

	if (cod_is_gzip(bytes) && isatty(STDOUT_FILENO))
		return cod_fail_usage(
			err,
			"the user-data had to be compressed, so it cannot be printed to a terminal; use --output FILE");
	if (!cod_write_all(STDOUT_FILENO, bytes->data, bytes->size))
		return cod_fail_errno(err, "cannot write the user-data: %m");
	return true;
}

static void say_what_stock_needs(const struct cod_user_data_request *request, bool embeds_package)
{
	if (script_key(request))
		cod_note("This image has no cloud-init: give the text as the metadata key %s, not as user-data.",
		         script_key(request));
	if (embeds_package)
		return;

	cod_autofree char *path = cod_stock_path(request->cluster, COD_STOCK_PACKAGE);
	cod_autofree char *package = cod_shell_quote(path);
	cod_autofree char *key_path = cod_cluster_path(request->cluster, COD_ADMIN_KEY_FILE);
	cod_autofree char *key = cod_shell_quote(key_path);
	if (request->package_url)
		cod_note("The machine fetches cod's package from --package-url, which must serve %s", package);
	else if (request->cluster->spec->stock && !request->is_head)
		cod_note("The node fetches cod's package from the head.");
	else if (cod_cluster_was_launched(request->cluster))
		cod_note("The head must have cod's package. Upload it once with:\n  cod exec %s --root "
		         "-- " COD_STOCK_RECEIVER " <%s",
		         request->cluster->name, package);
	else
		cod_note("The head must have cod's package. Once it has booted, upload it with:\n  ssh -i "
		         "%s " COD_ADMIN_USER "@HEAD sudo " COD_STOCK_RECEIVER " <%s",
		         key, package);
}

static void warn_of_unlisted_machines(const struct cod_user_data_request *request)
{
	const struct cod_spec *spec = request->cluster->spec;
	if (!request->group || !cod_cluster_was_launched(request->cluster))
		return;

	if (cod_spec_autoscales(spec) && !cod_spec_group(spec, request->group)->is_external)
		cod_note("Warning: this head admits to group %s only machines that cod started. For your own, add a "
		         "group with 'external = yes' by 'cod update', and name it with --group.",
		         request->group);
}

static void say_how_to_go_on(const struct cod_user_data_request *request, const struct user_data *user_data)
{
	cod_autofree char *admin_key = cod_cluster_path(request->cluster, COD_ADMIN_KEY_FILE);
	const char *address = request->head_address ?: "the address given with --head";
	if (request->is_new)
		cod_note("Created the local record and keys of cluster %s.", request->cluster->name);
	cod_note("Keep this user-data secret: whoever reads it can %s.",
	         request->is_head ? "take over the cluster" : "join the cluster, and so become root on its nodes");
	if (cod_is_gzip(&user_data->bytes))
		cod_note("It is compressed with gzip, to fit the %zu bytes that %s takes.",
		         request->provider->user_data_max, request->provider->name);

	if (request->discovery == COD_DISCOVERY_MDNS)
		cod_note("Nodes find the head by multicast DNS, so they must share its network segment.");
	else if (request->discovery == COD_DISCOVERY_STATIC)
		cod_note("Nodes find the head at %s.", address);
	else if (request->is_head || request->head_address)
		cod_note("Nodes find the head by their tag or attribute " COD_HEAD_TAG ", or else at %s.", address);
	else
		cod_note("Nodes find the head by their tag or attribute " COD_HEAD_TAG
		         ": set it to the head's address.");

	cod_note("The SSH key of the admin, " COD_ADMIN_USER ", is %s", admin_key);
	if (request->stock)
		say_what_stock_needs(request, user_data->embeds_package);
	warn_of_unlisted_machines(request);
}

static bool serve(struct cod_user_data_request *request, struct cod_error *err)
{
	if (!cod_user_data_request_read(request, err))
		return false;

	cod_cleanup(user_data_free) struct user_data user_data = { 0 };
	if (!make(request, &user_data, err))
		return false;
	if (!deliver(request, &user_data, err))
		return false;

	say_how_to_go_on(request, &user_data);
	return true;
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_cleanup(cod_user_data_request_free) struct cod_user_data_request request = { .arguments = arguments };
	if (serve(&request, err))
		return true;

	if (request.is_new)
		cod_cluster_forget(request.cluster, &(struct cod_error){ 0 });
	return false;
}

const struct cod_verb cod_image_user_data_verb = {
	.name = "user-data",
	.summary = "Write the user-data that turns a machine into a cluster's head node or compute node",
	.examples = "  cod-image user-data --cluster lab --role head --provider aws --output head.txt\n"
		    "  cod-image user-data --cluster lab --role compute --head 10.0.0.5 --user-data setup.sh\n"
		    "  cod-image user-data --cluster lab --role compute --group gpu --stock ubuntu2404\n",
	.more_flags = cod_user_data_request_flag,
	.flags = COD_FLAGS(
		{ .name = "cluster",
	          .value = "NAME",
	          .help = "the cluster's name; its local record and keys are created if it is new" },
		{ .name = "role", .value = "ROLE", .help = "the machine's role: head or compute" },
		{ .name = "group",
	          .value = "GROUP",
	          .help = "the node group that the machine joins; for a new cluster, this names its group" },
		{ .name = "provider",
	          .value = "PROVIDER",
	          .help = "the machine's provider (default: the cluster's, or qemu for a new cluster)" },
		{ .name = "head",
	          .value = "ADDRESS",
	          .help = "the head node's address, which a node uses unless an instance tag gives another" },
		{ .name = "output",
	          .value = "FILE",
	          .help = "write the user-data to this file, readable only by you (default: standard output)" },
		COD_FLAG_CONFIG, COD_FLAG_JSON),
	.run = run,
};
