#include "head/slurm/gpu_files.h"

#include "cluster/site.h"
#include "cluster/spec.h"
#include "common/file.h"
#include "head/slurm/gpu_sockets.h"

#include <pwd.h>

#define OWN_NAMES_FOLDER COD_MACHINE_STATE "/names"
#define OWN_NAMES_PATH OWN_NAMES_FOLDER "/gres.conf"

static void append_line(char **text, const char *names, const json_t *group)
{
	cod_autofree char *type = cod_group_gpu_type(group);
	cod_append(text, "NodeName=%s Name=gpu%s%s File=/dev/gpu[0-%d]\n", names, type ? " Type=" : "", type ?: "",
	           COD_GPUS_MAX - 1);
}

static bool open_own_names(struct cod_error *err)
{
	const struct passwd *user = getpwnam(COD_HEAD_USER);
	return cod_file_exists(OWN_NAMES_PATH) ||
	       (cod_folder_make(OWN_NAMES_FOLDER, 0755, err) &&
	        ((user && chown(OWN_NAMES_FOLDER, user->pw_uid, user->pw_gid) == 0) ||
	         cod_fail_errno(err, "cannot set the owner of " OWN_NAMES_FOLDER ": %m")) &&
	        cod_file_put(OWN_NAMES_PATH, "", 0644, err));
}

bool cod_gpu_files_begin(const json_t *spec, struct cod_error *err)
{
	/* slurmctld takes the first lines that match, up to the record's count. */
	cod_autofree char *text =
		cod_copy("Include " COD_SLURM_STORE "/" COD_GPU_SOCKETS_CONF "\nInclude " OWN_NAMES_PATH "\n");
	cod_json_each (group, cod_spec_groups(spec)) {
		cod_autofree char *names = cod_format("%s-[1-%d]", cod_json_text(group, "name"), COD_NODES_MAX);
		append_line(&text, names, group);
	}
	return cod_gpu_sockets_write(err) && open_own_names(err) && cod_file_put(COD_GPUS_PATH, text, 0644, err);
}

bool cod_gpu_files_follow(const json_t *spec, struct cod_roster *roster, struct cod_error *err)
{
	cod_cleanup(cod_members_free) struct cod_members members = { 0 };
	cod_autofree char *text = cod_copy("");
	if (!cod_roster_list(roster, &members, err))
		return false;
	for (const struct cod_member *member = members.items; member < members.items + members.count; member++)
		if (member->existing && !cod_name_is_of_group(member->name, member->group))
			append_line(&text, member->name, cod_spec_group(spec, member->group));
	return cod_file_store(OWN_NAMES_PATH, text, strlen(text), 0644, err);
}
