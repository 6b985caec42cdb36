#include "builder/order.h"

#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "cluster/users.h"
#include "common/process.h"
#include "common/progress.h"

/* The cluster options that this command names otherwise, or that matter only to a launch. */
#define OPTIONS_LEFT_OUT "name|provider|nodes|image|on-error|(idle-|boot-)?timeout|m(in|ax)-.*|home-from|stop-after"
/* Those that may differ from one machine to the next. */
#define OPTIONS_OF_A_MACHINE "discovery|user-data|stock|package-url"

void cod_order_free(struct cod_order *order)
{
	json_decref(order->asked);
	json_decref(order->origins);
	json_decref(order->parts);
	cod_cluster_freep(&order->cluster);
}

static bool is_taken(const struct cod_option *option)
{
	return !option->cloud_only && !cod_matches(option->flag.name, OPTIONS_LEFT_OUT);
}

const struct cod_flag *cod_order_cluster_flag(size_t index)
{
	const struct cod_flag *flag;
	for (size_t i = 0; (flag = cod_spec_flag(i)); i++)
		if (is_taken(&cod_options[i]) && index-- == 0)
			break;
	return flag;
}

static const char *default_provider(void)
{
	const struct cod_provider *const *provider = cod_providers;
	while (!(*provider)->user_data_max)
		provider++;
	return (*provider)->name;
}

static bool is_same_file(const struct stat *status, const char *path)
{
	struct stat other;
	return path && stat(path, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

static bool check_output(const struct cod_order *order, struct cod_error *err)
{
	struct stat status;
	if (!order->output || stat(order->output, &status) < 0)
		return true;
	if (!S_ISREG(status.st_mode))
		return cod_fail_usage(err, "--output: %s is not a plain file; leave it out to print the user-data",
		                      order->output);
	const char *flag;
	json_t *value;
	json_object_foreach (order->arguments->flags, flag, value) {
		if (!cod_matches(flag, "config|user-data|ssh-pub-key-path|slurm-file|(head-)?hook"))
			continue;
		bool is_input = is_same_file(&status, json_string_value(value));
		cod_json_each (item, value)
			is_input |= is_same_file(&status, json_string_value(item));
		if (is_input)
			return cod_fail_usage(err, "--output would overwrite %s, the file of --%s; name another",
			                      order->output, flag);
	}
	return true;
}

static bool read_flags(struct cod_order *order, struct cod_error *err)
{
	const struct cod_arguments *arguments = order->arguments;
	const char *name = cod_flag_text(arguments, "cluster"), *role = cod_flag_text(arguments, "role");
	order->is_head = cod_equal(role, "head");
	order->head_address = cod_flag_text(arguments, "head");
	order->output = cod_flag_text(arguments, "output");
	if (!name && !cod_flag_given(arguments, "config"))
		return cod_fail_usage(err, "name the cluster with --cluster NAME");
	if (!cod_matches(role, "head|compute"))
		return cod_fail_usage(err, "say what the machine is to be with --role head or --role compute");
	if (order->head_address && order->is_head)
		return cod_fail_usage(err, "--head tells a node where its head is; leave it out for --role head");
	if (order->head_address &&
	    (!*order->head_address || !cod_matches(order->head_address, COD_HEAD_ADDRESS_PATTERN)))
		return cod_fail_usage(err, "--head: '%.80s' will not do: use an IPv4 address or a host name",
		                      order->head_address);
	if (!check_output(order, err))
		return false;
	return !name || cod_name_check("a cluster", name, err);
}

/* Whether this command asks for the value, rather than some default. */
static bool is_asked(const struct cod_order *order, const json_t *origins, const char *key)
{
	const char *origin = cod_origin(origins, key), *file = cod_flag_text(order->arguments, "config");
	const char *line = file ? cod_after(origin, file) : NULL;
	return cod_after(origin, "--") || (line && *line == ':');
}

/* A file may have been written for a launch. Here cod starts no machine, and neither does the head. */
static void drop_launch_options(struct cod_order *order)
{
	cod_autofree char *dropped = NULL;
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		if (is_taken(option) || cod_matches(option->flag.name, "name|provider"))
			continue;
		json_object_del(order->asked, option->flag.name);
		cod_json_each (group, cod_spec_groups(order->asked))
			json_object_del(group, option->flag.name);
		if (!option->flag.secret)
			cod_origins_mention(order->origins, option, &dropped);
	}
	cod_json_each (group, cod_spec_groups(order->asked))
		cod_json_set_integer(group, "nodes", 0);
	if (dropped && cod_flag_given(order->arguments, "config"))
		cod_note("What only a launch can do is ignored: %s.", dropped);
}

static bool read_spec(struct cod_order *order, struct cod_error *err)
{
	const struct cod_provider *provider;
	json_auto_t *flags = json_copy(order->arguments->flags);
	cod_json_set_text(flags, "name", cod_flag_text(order->arguments, "cluster"));
	if (!cod_spec_from_flags(flags, &order->asked, &order->origins, err))
		return false;
	if (!is_asked(order, order->origins, "name"))
		return cod_fail_usage(err, "name the cluster with --cluster NAME, or in the file");
	if (!cod_provider_find(cod_json_text(order->asked, "provider"), &provider, err))
		return cod_fail_at(err, order->origins, "provider");
	if (!provider->user_data_max && !cod_flag_given(order->arguments, "provider")) {
		cod_json_set_text(order->asked, "provider", default_provider());
		json_object_del(order->origins, "provider");
	}
	drop_launch_options(order);
	/* Kept out of the record, or a script that was meant for the head would reach every node. */
	order->parts = json_incref(json_object_get(order->asked, "user-data"));
	json_object_del(order->asked, "user-data");

	const char *name = cod_flag_text(order->arguments, "group");
	json_t *groups = json_object_get(order->origins, "groups"),
	       *implicit = json_object_get(groups, COD_DEFAULT_GROUP);
	if (name && implicit && !is_asked(order, implicit, "name")) {
		cod_json_set_text(cod_spec_group(order->asked, NULL), "name", name);
		json_object_set(groups, name, implicit);
	}
	return cod_spec_complete(order->asked, err);
}

static bool refuse_change(const struct cod_order *order, const char *dashes, const char *key, struct cod_error *err)
{
	return cod_fail_usage(err, "cluster %s was made with another %s%s; leave that out, or name a new cluster",
	                      order->cluster->name, dashes, key);
}

static bool check_section(const struct cod_order *order, const json_t *kept, const json_t *asked, const json_t *origins,
                          struct cod_error *err)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		const char *key = option->flag.name;
		const json_t *value = json_object_get(kept, key);
		/* A password is kept as a salted hash, which never equals a new one. */
		if (!is_asked(order, origins, key) || !is_taken(option) || (option->flag.secret && value) ||
		    cod_matches(key, OPTIONS_OF_A_MACHINE) || json_equal(value, json_object_get(asked, key)))
			continue;
		refuse_change(order, cod_flag_given(order->arguments, key) ? "--" : "", key, err);
		return cod_fail_at(err, origins, key);
	}
	return true;
}

/* A head is seeded once, so a changed option would silently have no effect. */
static bool check_agreement(const struct cod_order *order, struct cod_error *err)
{
	const json_t *kept = order->cluster->spec;
	cod_json_each (group, cod_spec_groups(order->asked)) {
		const char *name = cod_json_text(group, "name");
		const json_t *origins = json_object_get(json_object_get(order->origins, "groups"), name);
		json_t *kept_group;
		bool is_named = is_asked(order, origins, "name") || cod_flag_given(order->arguments, "group");
		if (!cod_spec_need_group(kept, is_named ? name : NULL, &kept_group, err))
			return cod_fail_at(err, origins, "name");
		if (!check_section(order, kept_group, group, origins, err))
			return false;
	}
	for (const char *const *key = COD_ARGV("users", "mounts", "slurm"); *key; key++) {
		const json_t *asked = json_object_get(order->asked, *key);
		if (!asked || !cod_flag_given(order->arguments, "config"))
			continue;
		const json_t *stored = json_object_get(kept, *key);
		bool agrees = cod_equal(*key, "users") ? cod_users_agree(asked, stored) : json_equal(asked, stored);
		if (!agrees)
			return refuse_change(order, "set of ", cod_equal(*key, "slurm") ? "[slurm] settings" : *key,
			                     err);
	}
	return check_section(order, kept, order->asked, order->origins, err);
}

static bool open_or_create(struct cod_order *order, struct cod_error *err)
{
	if (cod_cluster_open(cod_json_text(order->asked, "name"), true, &order->cluster, err))
		return check_agreement(order, err);
	if (err->kind != COD_ERROR_NOT_FOUND || !cod_process_need("ssh-keygen", "openssh-client", err))
		return false;
	cod_json_each (group, cod_spec_groups(order->asked))
		if (!cod_new_group_name_check(cod_json_text(group, "name"), err))
			return false;
	order->is_new = cod_cluster_create(order->asked, COD_STATE_NOT_LAUNCHED, &order->cluster, err);
	return order->is_new;
}

static const char *asked_text(const struct cod_order *order, const char *key)
{
	return is_asked(order, order->origins, key) ? cod_json_text(order->asked, key) : NULL;
}

static const char *own_or_kept(const struct cod_order *order, const char *key)
{
	return asked_text(order, key) ?: json_string_value(json_object_get(order->cluster->spec, key));
}

static bool choose(struct cod_order *order, struct cod_error *err)
{
	const json_t *spec = order->cluster->spec;
	json_t *group;
	if (!cod_provider_find(asked_text(order, "provider") ?: cod_json_text(spec, "provider"), &order->provider,
	                       err) ||
	    !cod_spec_need_group(spec, cod_flag_text(order->arguments, "group"), &group, err))
		return false;
	order->group = order->is_head ? NULL : cod_json_text(group, "name");
	order->stock = own_or_kept(order, "stock");
	order->package_url = own_or_kept(order, "package-url");
	if (order->package_url && !order->stock)
		return cod_fail_usage(err,
		                      "only a stock image fetches a package; add --stock, or leave out --package-url");
	/* The record of a cluster that was launched on a cloud knows where its head is. */
	if (!order->is_head && !order->head_address)
		order->head_address = json_string_value(cod_json_at(order->cluster->record, "head.address"));

	const char *asked = asked_text(order, "discovery");
	order->discovery = !asked                     ? cod_provider_discovery(order->provider, order->cluster)
	                   : cod_equal(asked, "auto") ? order->provider->discovery
	                                              : asked;
	if (order->head_address && cod_equal(asked, "mdns"))
		return cod_fail_usage(err, "mdns discovery has no use for --head; leave one of them out");
	if (order->head_address && cod_equal(order->discovery, "mdns"))
		order->discovery = "static";
	return order->is_head || order->head_address || !cod_equal(order->discovery, "static") ||
	       cod_fail_usage(err, "static discovery needs the head's address; give it with --head");
}

bool cod_order_take(struct cod_order *order, struct cod_error *err)
{
	return read_flags(order, err) && read_spec(order, err) && open_or_create(order, err) && choose(order, err);
}
