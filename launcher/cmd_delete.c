/* cod delete. */
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/homes.h"
#include "launcher/report.h"

/* A cluster's name stands for its kept home once the cluster has gone. */
static bool delete_kept_home(const struct cod_arguments *arguments, struct cod_error *err)
{
	const char *name = cod_named_cluster(arguments);
	json_auto_t *kept = json_array();
	json_t *home;
	struct cod_error missing;
	if (!name || cod_flag_given(arguments, "keep-home") ||
	    !cod_homes_list(cod_flag_text(arguments, "provider"), kept, &missing) ||
	    !cod_home_choose(kept, name, &home, &missing))
		return false;
	cod_autofree char *warning = cod_format("This erases the /home and /apps that were kept from cluster %s",
	                                        cod_json_text(home, "name"));
	return cod_confirm(cod_flag_given(arguments, "yes"), warning, err) && cod_homes_remove(home, err) &&
	       cod_report_state(arguments, cod_json_text(home, "name"), "deleted");
}

static bool forget_unlaunched(const struct cod_arguments *arguments, struct cod_cluster *cluster, struct cod_error *err)
{
	if (cod_flag_given(arguments, "keep-home"))
		return cod_fail_usage(
			err, "cod did not launch cluster %s, and leaves its disks alone; leave out --keep-home",
			cluster->name);
	cod_autofree char *warning = cod_format(
		"cod did not launch cluster %s, so this erases only its record and keys, with the admin's SSH "
		"key. Its machines run on, and are billed, until you remove them",
		cluster->name);
	return cod_confirm(cod_flag_given(arguments, "yes"), warning, err) && cod_cluster_forget(cluster, err) &&
	       cod_report_state(arguments, cluster->name, "deleted");
}

static bool delete_cluster(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open(cod_named_cluster(arguments), arguments->flags, true, &remote, err))
		return err->code == ENOENT && delete_kept_home(arguments, err);
	struct cod_cluster *cluster = remote.cluster;
	if (!cod_cluster_was_launched(cluster))
		return forget_unlaunched(arguments, cluster, err);
	/* A delete that was cut short goes on keeping what it was told to. */
	cluster->keeps_home = cod_flag_given(arguments, "keep-home") || cod_json_flag(cluster->record, "keeps_home");
	const struct cod_home_operations *homes = remote.provider->homes;
	if (cluster->keeps_home && cluster->folder && !cod_json_flag(cluster->record, "keeps_home") &&
	    (remote.provider->service ? !json_object_get(cluster->spec, "home-size")
	                              : homes && homes->can_keep && !homes->can_keep(cluster)))
		return cod_fail_usage(
			err, "cluster %s has no volume of its own for /home to keep; save your files with 'cod cp'",
			cluster->name);
	cod_autofree char *warning =
		cod_format("Deleting cluster %s ends its jobs and erases %s", cluster->name,
	                   cluster->keeps_home ? "its queue and accounting; /home and /apps are kept"
	                                       : "its /home, /apps and accounting (--keep-home keeps the first two)");
	if (!cod_confirm(cod_flag_given(arguments, "yes"), warning, err))
		return false;
	json_object_set_new(cluster->record, "keeps_home", json_boolean(cluster->keeps_home));
	/* Stopping first has every machine write out what it holds. */
	if (cluster->keeps_home && !(cod_cluster_save(cluster, err) && cod_homes_note(&remote, err) &&
	                             (remote.provider->stop(cluster, err) || err->code == ENOENT)))
		return false;
	if (!remote.provider->destroy(cluster, err) || !cod_cluster_forget(cluster, err))
		return false;
	if (cluster->keeps_home)
		cod_note("Give its files to a new cluster with 'cod-launch --home-from %s', or erase them with 'cod "
		         "delete %s'.%s",
		         cluster->name, cluster->name,
		         remote.provider->service ? " The volume is billed until then." : "");
	return cod_report_state(arguments, cluster->name, "deleted");
}

const struct cod_verb cod_delete_verb = {
	.name = "delete",
	.usage = "[NAME]",
	.summary = "Remove a cluster, with all its machines and data; or the home that was kept from one",
	.examples = "  cod delete lab --yes\n"
		    "  cod delete lab --keep-home\n",
	.flags = COD_FLAGS({ .name = "keep-home", .help = "keep /home and /apps, for cod-launch --home-from" },
	                   COD_FLAG_YES, COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = delete_cluster,
};
