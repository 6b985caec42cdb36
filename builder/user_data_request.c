#include "builder/user_data_request.h"

#include "cluster/layers.h"
#include "cluster/node_config.h"
#include "common/file.h"
#include "common/process.h"
#include "common/progress.h"

/* Names an option by its member, which the compiler checks. */
struct member {
	enum cod_option_scope scope;
	size_t offset;
};

#define OF_CLUSTER(member)                                                                                             \
	{                                                                                                              \
		COD_OF_CLUSTER, offsetof(struct cod_spec, member)                                                      \
	}
#define OF_GROUP(member)                                                                                               \
	{                                                                                                              \
		COD_OF_GROUP, offsetof(struct cod_group, member)                                                       \
	}

/* This command has flags of its own for these. */
static const struct member named_otherwise[] = { OF_CLUSTER(name), OF_CLUSTER(provider) };

/* These matter only to a launch, as do all that are only for clouds. */
static const struct member of_a_launch[] = {
	OF_CLUSTER(image),     OF_CLUSTER(on_error),     OF_CLUSTER(timeout_s),    OF_CLUSTER(boot_timeout_s),
	OF_CLUSTER(home_from), OF_CLUSTER(stop_after_s), OF_GROUP(nodes),          OF_GROUP(min_nodes),
	OF_GROUP(max_nodes),   OF_GROUP(max_cores),      OF_GROUP(idle_timeout_s),
};

/* These may differ from one machine to the next. */
static const struct member of_a_machine[] = { OF_CLUSTER(discovery), OF_CLUSTER(user_data), OF_CLUSTER(stock),
	                                      OF_CLUSTER(package_url) };

static bool is_among(const struct cod_option *option, const struct member *members, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (option->scope == members[i].scope && option->field.offset == members[i].offset)
			return true;
	return false;
}

static bool is_for_a_launch(const struct cod_option *option)
{
	return option->cloud_only || is_among(option, of_a_launch, COD_COUNT(of_a_launch));
}

static bool is_taken(const struct cod_option *option)
{
	return !is_for_a_launch(option) && !is_among(option, named_otherwise, COD_COUNT(named_otherwise));
}

const struct cod_flag *cod_user_data_request_flag(size_t index)
{
	size_t seen = 0;
	cod_each_option (option, cod_options) {
		if (!is_taken(option))
			continue;
		if (seen++ == index)
			return &option->flag;
	}
	return NULL;
}

void cod_user_data_request_free(struct cod_user_data_request *request)
{
	cod_spec_freep(&request->asked);
	cod_schema_clear_list(&cod_embedded_file_schema, &request->parts);
	cod_cluster_freep(&request->cluster);
}

static bool names_input_file(const char *flag)
{
	cod_each_option (option, cod_options)
		if (cod_equal(option->flag.name, flag))
			return option->type == COD_OPTION_USER_DATA || option->type == COD_OPTION_SSH_KEYS ||
			       option->type == COD_OPTION_FILE;
	return cod_equal(flag, "config");
}

static bool is_same_file(const struct stat *status, const char *path)
{
	struct stat other;
	return stat(path, &other) == 0 && other.st_dev == status->st_dev && other.st_ino == status->st_ino;
}

static bool check_output(const struct cod_user_data_request *request, struct cod_error *err)
{
	struct stat status;
	if (!request->output || stat(request->output, &status) < 0)
		return true;
	if (!S_ISREG(status.st_mode))
		return cod_fail_usage(err, "--output: %s is not a plain file; leave it out to print the user-data",
		                      request->output);

	cod_each (flag, request->arguments->flags)
		if (names_input_file(flag->key) && is_same_file(&status, flag->value))
			return cod_fail_usage(err, "--output would overwrite %s, the file of --%s; name another",
			                      request->output, flag->key);
	return true;
}

static bool read_flags(struct cod_user_data_request *request, struct cod_error *err)
{
	const struct cod_arguments *arguments = request->arguments;
	const char *name = cod_flag_text(arguments, "cluster");
	const char *role = cod_flag_text(arguments, "role");
	const char *head = cod_flag_text(arguments, "head");
	request->is_head = cod_equal(role, "head");
	request->head_address = head;
	request->output = cod_flag_text(arguments, "output");

	if (!name && !cod_flag_given(arguments, "config"))
		return cod_fail_usage(err, "name the cluster with --cluster NAME");
	if (!cod_matches(role, "head|compute"))
		return cod_fail_usage(err, "give the machine's role with --role head or --role compute");
	if (head && request->is_head)
		return cod_fail_usage(err, "--head tells a node where its head is; leave it out for --role head");
	if (head && (!*head || !cod_matches(head, COD_HEAD_ADDRESS_PATTERN)))
		return cod_fail_usage(err, "--head: '%.80s' is not valid: use an IPv4 address or a host name", head);
	if (!check_output(request, err))
		return false;

	return !name || cod_name_check("a cluster", name, err);
}

/* Whether a value comes from this command's flags or file, rather than from some default. @origin may be NULL. */
static bool is_asked(const struct cod_user_data_request *request, const struct cod_origin *origin)
{
	if (!origin)
		return false;
	return !origin->file || cod_equal(origin->file, cod_flag_text(request->arguments, "config"));
}

static bool has_own_section(const struct cod_user_data_request *request, const struct cod_group *group)
{
	return is_asked(request, cod_origins_find(&group->origins, NULL));
}

static void reset_to_default(struct cod_spec *spec, const struct cod_option *option)
{
	if (option->scope == COD_OF_CLUSTER) {
		cod_autospec struct cod_spec *plain = cod_spec_new();
		cod_field_copy(&option->field, plain, spec);
	} else if (option->scope == COD_OF_GROUP) {
		cod_auto(cod_group, plain);
		cod_group_init(&plain, COD_DEFAULT_GROUP);
		cod_each (group, spec->groups)
			cod_field_copy(&option->field, &plain, group);
	}
}

/* A file may have been written for a launch. Here cod starts no machine, and neither does the head. */
static void drop_launch_options(struct cod_user_data_request *request, const struct cod_access *access)
{
	cod_autofree char *dropped = NULL;
	const struct cod_option *option;
	for (size_t i = 0; (option = cod_option_at(cod_provider_options(), i)); i++) {
		if (!is_for_a_launch(option))
			continue;

		reset_to_default(request->asked, option);
		if (!option->flag.secret)
			cod_spec_mention_origins(request->asked, access, option, &dropped);
	}
	cod_each (group, request->asked->groups)
		group->nodes = 0;

	if (dropped && cod_flag_given(request->arguments, "config"))
		cod_note("These settings apply only to cod-launch, and are ignored: %s.", dropped);
}

/* A provider whose machines take no user-data is meant only if the flag names it. */
static bool settle_provider(struct cod_user_data_request *request, struct cod_error *err)
{
	struct cod_spec *spec = request->asked;
	const struct cod_provider *named;
	if (!cod_provider_find(spec->provider, &named, err))
		return cod_fail_at(err, spec, provider);
	if (named->user_data_max || cod_flag_given(request->arguments, "provider"))
		return true;

	const struct cod_provider *const *first = cod_providers;
	while (!(*first)->user_data_max)
		first++;
	cod_set_text(&spec->provider, (*first)->name);

	const struct cod_origin *origin = cod_origin_of(spec, provider);
	if (origin)
		cod_origins_replace(&spec->origins, &(struct cod_origins){ 0 }, origin->option);
	return true;
}

static bool read_spec(struct cod_user_data_request *request, struct cod_error *err)
{
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_each (flag, request->arguments->flags)
		cod_pairs_add(&flags, flag->key, flag->value);
	cod_pairs_set(&flags, "name", cod_flag_text(request->arguments, "cluster"));

	cod_auto(cod_access, access);
	if (!cod_spec_from_flags(&flags, cod_provider_options(), &request->asked, &access, err))
		return false;

	struct cod_spec *spec = request->asked;
	if (!is_asked(request, cod_origin_of(spec, name)))
		return cod_fail_usage(err, "name the cluster with --cluster NAME, or in the file");
	if (!settle_provider(request, err))
		return false;
	drop_launch_options(request, &access);

	/* These are kept out of the record, or a script that was meant for the head would reach every node. */
	request->parts = spec->user_data;
	spec->user_data = (struct cod_embedded_files){ 0 };

	const char *name = cod_flag_text(request->arguments, "group");
	struct cod_group *group = cod_spec_group(spec, NULL);
	if (name && !has_own_section(request, group))
		cod_set_text(&group->name, name);
	return cod_spec_check(spec, err);
}

static bool refuse_change(const struct cod_user_data_request *request, const char *lead, const char *what,
                          struct cod_error *err)
{
	return cod_fail_usage(err,
	                      "cluster %s was created with a different %s%s; leave that out, or name a new cluster",
	                      request->cluster->name, lead, what);
}

/* @kept and @asked are two specs or two groups, and @origins are those of @asked. */
static bool check_section(const struct cod_user_data_request *request, const void *kept, const void *asked,
                          const struct cod_origins *origins, struct cod_error *err)
{
	cod_each_option (option, cod_options) {
		const struct cod_origin *origin = cod_origins_find(origins, option);
		if (!is_asked(request, origin) || !is_taken(option))
			continue;
		if (is_among(option, of_a_machine, COD_COUNT(of_a_machine)))
			continue;
		/* A password is kept as a salted hash, which never equals a new one. */
		if (option->flag.secret && !cod_field_is_zero(&option->field, kept))
			continue;
		if (cod_field_equal(&option->field, kept, asked))
			continue;

		const char *key = option->flag.name;
		refuse_change(request, cod_flag_given(request->arguments, key) ? "--" : "", key, err);
		cod_error_set_origin(err, origin);
		return false;
	}
	return true;
}

static bool mounts_agree(const struct cod_mounts *asked, const struct cod_mounts *kept)
{
	if (asked->count != kept->count)
		return false;
	for (size_t i = 0; i < asked->count; i++)
		if (!cod_schema_equal(&cod_mount_schema, &asked->items[i], &kept->items[i]))
			return false;
	return true;
}

static bool slurm_settings_agree(const struct cod_pairs *asked, const struct cod_pairs *kept)
{
	cod_each (setting, *asked)
		if (!cod_equal(setting->value, cod_pairs_get(kept, setting->key)))
			return false;
	return asked->count == kept->count;
}

/* A file that has no such sections says nothing about them. */
static bool check_file_sections(const struct cod_user_data_request *request, struct cod_error *err)
{
	const struct cod_spec *asked = request->asked;
	const struct cod_spec *kept = request->cluster->spec;
	if (asked->users.count > 0 && !cod_users_agree(&asked->users, &kept->users))
		return refuse_change(request, "set of ", "users", err);
	if (asked->mounts.count > 0 && !mounts_agree(&asked->mounts, &kept->mounts))
		return refuse_change(request, "set of ", "mounts", err);
	if (asked->slurm.count > 0 && !slurm_settings_agree(&asked->slurm, &kept->slurm))
		return refuse_change(request, "set of ", "[slurm] settings", err);
	return true;
}

/* A head is seeded once, so a changed option would silently have no effect. */
static bool check_agreement(const struct cod_user_data_request *request, struct cod_error *err)
{
	const struct cod_spec *kept = request->cluster->spec;
	cod_each (group, request->asked->groups) {
		bool is_named = has_own_section(request, group) || cod_flag_given(request->arguments, "group");
		struct cod_group *kept_group;
		if (!cod_spec_need_group(kept, is_named ? group->name : NULL, &kept_group, err))
			return cod_fail_at_heading(err, group);
		if (!check_section(request, kept_group, group, &group->origins, err))
			return false;
	}

	if (cod_flag_given(request->arguments, "config") && !check_file_sections(request, err))
		return false;

	return check_section(request, kept, request->asked, &request->asked->origins, err);
}

/* The head has the token of a cluster that was launched, and only the launcher can ask it. */
static bool ask_for_token(const char *name, char **ret_token, struct cod_error *err)
{
	cod_autocluster struct cod_cluster *cluster = NULL;
	if (!cod_cluster_open(name, false, &cluster, err) || cluster->record.definition.token)
		return true;

	cod_autofree char *launcher = cod_path_beside_program("cod");
	struct cod_command command = { .argv = COD_ARGV(launcher, "token", name), .speaks_for_itself = true };
	return cod_process_run(&command, ret_token, err);
}

static bool open_or_create(struct cod_user_data_request *request, struct cod_error *err)
{
	cod_autofree char *token = NULL;
	if (!ask_for_token(request->asked->name, &token, err))
		return false;

	if (cod_cluster_open(request->asked->name, true, &request->cluster, err)) {
		if (token)
			request->cluster->record.definition.token = cod_trim(cod_take(token));
		return check_agreement(request, err);
	}
	if (err->kind != COD_ERROR_NOT_FOUND)
		return false;

	const struct cod_directory *directory = request->asked->directory;
	if (directory && directory->bind_password)
		return cod_fail_usage(
			err, "[directory]: bind-password would be in the head's user-data; bind anonymously, or "
			     "launch the cluster with cod-launch");

	if (!cod_process_need("ssh-keygen", "openssh-client", err))
		return false;
	cod_each (group, request->asked->groups)
		if (!cod_new_group_name_check(group->name, err))
			return false;

	request->is_new = cod_cluster_create(request->asked, COD_CLUSTER_NOT_LAUNCHED, &request->cluster, err);
	return request->is_new;
}

/* The spec that decides a value with @origin: this command's if it asks for one, and else the record's. */
static const struct cod_spec *deciding_spec(const struct cod_user_data_request *request,
                                            const struct cod_origin *origin)
{
	return is_asked(request, origin) ? request->asked : request->cluster->spec;
}

#define DECIDED(request, member) (deciding_spec(request, cod_origin_of((request)->asked, member))->member)

static bool choose_discovery(struct cod_user_data_request *request, struct cod_error *err)
{
	/* The record of a cluster that was launched on a cloud knows where its head is. */
	const struct cod_machine *head = request->cluster->record.head;
	if (!request->is_head && !request->head_address && head)
		request->head_address = head->address;

	const struct cod_spec *spec = deciding_spec(request, cod_origin_of(request->asked, discovery));
	if (request->head_address && spec == request->asked && spec->discovery == COD_DISCOVERY_MDNS)
		return cod_fail_usage(err, "mdns discovery does not use --head; leave one of them out");

	request->discovery = cod_provider_discovery(request->provider, spec);
	if (request->head_address && request->discovery == COD_DISCOVERY_MDNS)
		request->discovery = COD_DISCOVERY_STATIC;
	if (request->discovery == COD_DISCOVERY_STATIC && !request->is_head && !request->head_address)
		return cod_fail_usage(err, "static discovery needs the head's address; give it with --head");
	return true;
}

static bool choose(struct cod_user_data_request *request, struct cod_error *err)
{
	if (!cod_provider_find(DECIDED(request, provider), &request->provider, err))
		return false;

	struct cod_group *group;
	if (!cod_spec_need_group(request->cluster->spec, cod_flag_text(request->arguments, "group"), &group, err))
		return false;
	request->group = request->is_head ? NULL : group->name;

	request->stock = DECIDED(request, stock);
	request->package_url = DECIDED(request, package_url);
	if (request->package_url && !request->stock)
		return cod_fail_usage(err,
		                      "only a stock image fetches a package; add --stock, or leave out --package-url");

	return choose_discovery(request, err);
}

bool cod_user_data_request_read(struct cod_user_data_request *request, struct cod_error *err)
{
	if (!read_flags(request, err))
		return false;
	if (!read_spec(request, err))
		return false;
	if (!open_or_create(request, err))
		return false;

	return choose(request, err);
}
