#include "tests/fuzz/spec_checks.h"

#include "cluster/protocol.h"
#include "cluster/slurm_settings.h"
#include "common/map.h"
#include "head/served_setup.h"
#include "head/slurm/config.h"
#include "head/slurm/controller.h"
#include "head/slurm/partitions.h"
#include "head/slurm/store.h"
#include "tests/fuzz/fuzz.h"

/* Each line is one setting, and none can swallow the next or bring in a file. */
static void check_slurm_conf(const struct cod_spec *spec, bool real_machines)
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
		if (cod_equal(line, "PartitionName=DEFAULT PreemptMode=OFF"))
			continue;
		if (cod_after(line, "PartitionName=") || cod_after(line, "Nodeset=")) {
			partitions += *line == 'P';
			fuzz_check(cod_matches(line, "Nodeset=[a-z0-9_-]+ Feature=[a-z0-9-]+|PartitionName=[a-z0-9-]+ "
			                             "Nodes=[a-z0-9_,-]+ Default=(YES|NO)( MaxTime=[A-Za-z0-9:-]+)?"
			                             "( [A-Za-z]+=[][A-Za-z0-9_.,:=/@-]+)*"));
			continue;
		}
		fuzz_check(cod_matches(line, "[A-Za-z0-9]+=([^[:cntrl:]\"#\\ ]+|\"[^[:cntrl:]\"#\\]+\")"));
		fuzz_check(strncasecmp(line, "include=", strlen("include=")) != 0);
		controllers += strncasecmp(line, "SlurmctldHost=", strlen("SlurmctldHost=")) == 0;
	}
	fuzz_check(controllers == 1 && partitions == spec->groups.count + spec->partitions.count);
}

static bool is_one_word(const char *text)
{
	return *text && !strpbrk(text, " \t\r\n");
}

/* These go into passwd, shadow and authorized_keys. */
static void check_users(const struct cod_spec *spec)
{
	cod_automap struct cod_map uids = { 0 };
	cod_each (user, spec->users) {
		cod_autofree char *uid = cod_format("%lld", (long long)user->uid);
		fuzz_check(is_one_word(user->name) && !strpbrk(user->name, ":/"));
		/* The head gives one to a user who has none. */
		if (user->uid)
			fuzz_check(user->uid > 1000 && !cod_map_get(&uids, uid));
		cod_map_put(&uids, uid, user);
		cod_each (key, user->ssh_keys)
			fuzz_check(fuzz_is_one_line(*key));
	}
	const char *password = spec->password_hash ?: "";
	fuzz_check(fuzz_is_one_line(password) && !strchr(password, ':'));
}

/* These go into fstab. */
static void check_mounts(const struct cod_spec *spec)
{
	cod_each (mount, spec->mounts) {
		fuzz_check(is_one_word(mount->path) && is_one_word(mount->type));
		fuzz_check(is_one_word(mount->source) && is_one_word(mount->options));
	}
}

static void check_groups(const struct cod_spec *spec)
{
	cod_cleanup(cod_served_setup_free) struct cod_served_setup served = { 0 };
	cod_served_setup_set(&served, spec, &(struct cod_head_keys){ 0 });
	cod_each (group, spec->groups) {
		struct cod_machine_setup setup = cod_served_setup_for_group(&served, group->name, true);
		cod_autofree char *told = cod_schema_dump(&cod_machine_setup_schema, &setup);
		fuzz_check(*told && cod_spec_group(spec, group->name) == group);

		cod_autofree char *features = cod_group_features(group);
		cod_autofree char *gres = cod_group_gres(group, 1);
		fuzz_check(is_one_word(features) && is_one_word(gres) && cod_group_gpus(group) <= COD_GPUS_MAX);
	}
}

void fuzz_check_spec(const struct cod_spec *spec)
{
	struct cod_error err;
	check_slurm_conf(spec, false);
	check_slurm_conf(spec, true);
	check_users(spec);
	check_mounts(spec);
	check_groups(spec);
	fuzz_check(cod_slurm_write_side_files(spec, true, COD_SLURM_FOLDER, &err));

	/* The head reads again what the launcher has accepted, and must make the same of it. */
	cod_autofree char *text = cod_schema_dump(&cod_spec_schema, spec);
	cod_autospec struct cod_spec *again = cod_new(1, sizeof(*again));
	fuzz_check(cod_schema_parse(&cod_spec_schema, text, strlen(text), again, &err) && cod_spec_equal(again, spec));
}
