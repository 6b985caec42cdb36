/* cod delete. */
#include "common/progress.h"
#include "launcher/commands.h"
#include "launcher/homes.h"
#include "launcher/report.h"

/* It never touches a cluster, not even one of the same name that has just taken that home over. */
static bool erase_kept_home(const struct cod_arguments *arguments, struct cod_error *err)
{
	const char *name = cod_named_cluster(arguments);
	if (cod_flag_given(arguments, "keep-home"))
		return cod_fail_usage(err, "give either --keep-home or --erase-home");
	if (!name)
		return cod_fail_usage(err, "name the kept home to erase; 'cod list' shows them");

	json_auto_t *kept = json_array();
	json_t *home;
	if (!cod_access_from_flags(arguments->flags, err) ||
	    !cod_homes_list(cod_flag_text(arguments, "provider"), kept, err) ||
	    !cod_home_choose(kept, name, &home, err))
		return false;
	cod_autofree char *warning = cod_format("This erases the /home and /apps that were kept from cluster %s",
	                                        cod_json_text(home, "name"));
	if (!cod_confirm(cod_flag_given(arguments, "yes"), warning, err) || !cod_homes_remove(home, err))
		return false;
	return cod_report_state(arguments, cod_json_text(home, "name"), "deleted");
}

/* Adds to the failure to open a cluster. */
static void mention_kept_home(const struct cod_arguments *arguments, struct cod_error *err)
{
	const char *name = cod_named_cluster(arguments);
	json_auto_t *kept = json_array();
	struct cod_error ignored;
	bool is_gone = err->kind == COD_ERROR_NOT_FOUND || err->kind == COD_ERROR_STALE || err->kind == COD_ERROR_USAGE;
	if (!name || !is_gone || !cod_homes_list(cod_flag_text(arguments, "provider"), kept, &ignored))
		return;
	if (cod_json_find(kept, "name", name) || cod_json_find(kept, "owner", name))
		cod_error_append(err, "\nIts /home and /apps are kept; to erase those, run: cod delete %s --erase-home",
		                 name);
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

static bool check_home_can_be_kept(const struct cod_remote *remote, struct cod_error *err)
{
	const struct cod_cluster *cluster = remote->cluster;
	const struct cod_home_operations *homes = remote->provider->homes;
	bool can_keep = true;
	if (homes && homes->can_keep && !homes->can_keep(cluster, &can_keep, err))
		return false;
	return can_keep ||
	       cod_fail_usage(err,
	                      "cluster %s has no volume of its own for /home to keep; save your files with 'cod cp'",
	                      cluster->name);
}

/* Stopping first has every machine write out what it holds. */
static bool prepare_to_keep_home(const struct cod_remote *remote, struct cod_error *err)
{
	if (!cod_cluster_note_keeps_home(remote->cluster, err) || !cod_homes_note(remote, err))
		return false;
	return remote->provider->stop(remote->cluster, err) || err->kind == COD_ERROR_NOT_FOUND;
}

static bool delete_cluster(const struct cod_arguments *arguments, const struct cod_remote *remote,
                           struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	bool is_asked = cod_flag_given(arguments, "keep-home");
	/* A delete that was cut short goes on keeping what it was told to. */
	bool is_bound = cod_json_flag(cluster->record, "keeps_home") || cod_homes_is_borrowed(cluster);
	if (is_asked && !is_bound && !check_home_can_be_kept(remote, err))
		return false;
	cluster->keeps_home = is_asked || is_bound;
	cod_autofree char *warning =
		cod_format("Deleting cluster %s ends its jobs and erases %s", cluster->name,
	                   cluster->keeps_home ? "its queue and accounting; /home and /apps are kept"
	                                       : "its /home, /apps and accounting (--keep-home keeps the first two)");
	if (!cod_confirm(cod_flag_given(arguments, "yes"), warning, err))
		return false;

	if (cluster->keeps_home && !prepare_to_keep_home(remote, err))
		return false;
	if (!remote->provider->destroy(cluster, err) || !cod_cluster_forget(cluster, err))
		return false;
	if (cluster->keeps_home)
		cod_note("Give its files to a new cluster with 'cod-launch --home-from %s', or erase them with 'cod "
		         "delete %s --erase-home'.%s",
		         cluster->name, cluster->name,
		         remote->provider->service ? " The volume is billed until then." : "");
	return cod_report_state(arguments, cluster->name, "deleted");
}

static bool run(struct cod_arguments *arguments, struct cod_error *err)
{
	if (cod_flag_given(arguments, "erase-home"))
		return erase_kept_home(arguments, err);
	cod_autoremote struct cod_remote remote = { 0 };
	if (!cod_remote_open_even_damaged(cod_named_cluster(arguments), arguments->flags, true, &remote, err)) {
		mention_kept_home(arguments, err);
		return false;
	}
	if (!cod_cluster_was_launched(remote.cluster))
		return forget_unlaunched(arguments, remote.cluster, err);
	return delete_cluster(arguments, &remote, err);
}

const struct cod_verb cod_delete_verb = {
	.name = "delete",
	.usage = "[NAME]",
	.summary = "Remove a cluster, with all its machines and data; or the home that was kept from one",
	.examples = "  cod delete lab --yes\n"
		    "  cod delete lab --keep-home\n"
		    "  cod delete lab --erase-home\n",
	.flags = COD_FLAGS({ .name = "keep-home", .help = "keep /home and /apps, for cod-launch --home-from" },
	                   { .name = "erase-home", .help = "erase the home that was kept from NAME, and no cluster" },
	                   COD_FLAG_YES, COD_FLAG_CLOUD, COD_FLAG_JSON),
	.max_words = 1,
	COD_TAKES_ACCESS_FLAGS,
	.run = run,
};
