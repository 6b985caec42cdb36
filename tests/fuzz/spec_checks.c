#include "tests/fuzz/spec_checks.h"

#include "cluster/protocol.h"
#include "cluster/site.h"
#include "cluster/spec.h"
#include "head/site.h"
#include "head/slurm/config.h"
#include "head/slurm/controller.h"
#include "head/slurm/partitions.h"
#include "head/slurm/store.h"
#include "tests/fuzz/fuzz.h"

/* Each line is one setting, and none can swallow the next or bring in a file. */
static void check_slurm_conf(const json_t *spec, bool real_machines)
{
	cod_autofree char *text = cod_slurm_config(spec, real_machines);
	cod_autofree char *partitions_file = cod_partitions_first_conf(spec),
			  *ids_file = cod_controller_first_conf(spec);
	char *includes = strstr(text, "\nInclude " COD_PARTITIONS_CONF "\nInclude " COD_JOB_IDS_CONF "\n");
	fuzz_check(includes);
	*includes = '\0';
	cod_append(&text, "\n%s%s", partitions_file, ids_file);

	size_t partitions = 0, controllers = 0;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (!*line || *line == '#')
			continue;
		if (cod_after(line, "PartitionName=") || cod_after(line, "Nodeset=")) {
			partitions += *line == 'P';
			fuzz_check(cod_matches(line, "Nodeset=[a-z0-9_-]+ Feature=[a-z0-9-]+|PartitionName=[a-z0-9-]+ "
			                             "Nodes=[a-z0-9_-]+ Default=(YES|NO)( MaxTime=[A-Za-z0-9:-]+)?"));
			continue;
		}
		fuzz_check(cod_matches(line, "[A-Za-z0-9]+=([^[:cntrl:]\"#\\ ]+|\"[^[:cntrl:]\"#\\]+\")"));
		fuzz_check(strncasecmp(line, "include=", strlen("include=")) != 0);
		controllers += strncasecmp(line, "SlurmctldHost=", strlen("SlurmctldHost=")) == 0;
	}
	fuzz_check(controllers == 1 && partitions == json_array_size(cod_spec_groups(spec)));
}

static bool is_one_word(const char *text)
{
	return *text && !strpbrk(text, " \t\r\n");
}

/* These go into passwd, authorized_keys and fstab. */
static void check_site(const json_t *spec)
{
	json_auto_t *uids = json_object();
	cod_json_each (user, json_object_get(spec, "users")) {
		cod_autofree char *uid = cod_format("%lld", (long long)cod_json_integer(user, "uid"));
		fuzz_check(is_one_word(cod_json_text(user, "name")) && !strpbrk(cod_json_text(user, "name"), ":/"));
		/* The head gives one to a user who has none. */
		if (json_object_get(user, "uid"))
			fuzz_check(cod_json_integer(user, "uid") > 1000 && !json_object_get(uids, uid));
		json_object_set_new(uids, uid, json_true());
		cod_json_each (key, json_object_get(user, "ssh-key"))
			fuzz_check(json_is_string(key) && fuzz_is_one_line(json_string_value(key)));
	}
	cod_json_each (mount, json_object_get(spec, "mounts"))
		for (const char *const *field = COD_ARGV("path", "type", "source", "options"); *field; field++)
			fuzz_check(is_one_word(cod_json_text(mount, *field)));
	fuzz_check(fuzz_is_one_line(cod_json_text(spec, "cluster-password")) &&
	           !strchr(cod_json_text(spec, "cluster-password"), ':'));
}

static void check_groups(const json_t *spec)
{
	cod_cleanup(cod_site_free) struct cod_site site = { 0 };
	cod_site_set(&site, (json_t *)spec);
	cod_json_each (group, cod_spec_groups(spec)) {
		const char *name = cod_json_text(group, "name");
		cod_autofree char *features = cod_group_features(group), *gres = cod_group_gres(group, 1);
		json_auto_t *told = cod_site_describe(&site, name, true);
		fuzz_check(told && cod_spec_group(spec, name) == group);
		fuzz_check(is_one_word(features) && is_one_word(gres) && cod_group_gpus(group) <= COD_GPUS_MAX);
	}
}

void fuzz_check_spec(const json_t *spec)
{
	struct cod_error err;
	check_slurm_conf(spec, false);
	check_slurm_conf(spec, true);
	check_site(spec);
	check_groups(spec);
	fuzz_check(cod_slurm_write_side_files(spec, true, COD_SLURM_FOLDER, &err));

	/* The head reads again what the launcher has accepted, and must make the same of it. */
	json_auto_t *again = json_deep_copy(spec);
	fuzz_check(cod_spec_complete(again, &err) && json_equal(again, spec));
}
