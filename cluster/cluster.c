#include "cluster/cluster.h"

#include "cluster/folders.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/progress.h"

#include <time.h>

#define KEEPS_HOME_FILE "keeps-home" /* stands for that member of a damaged record */
#define LOCK_WAIT_MS (10 * COD_SECOND)

void cod_cluster_free(struct cod_cluster *cluster)
{
	json_decref(cluster->record);
	cod_closep(&cluster->lock);
	free(cluster->name);
	free(cluster->folder);
	free(cluster->damage);
	free(cluster->remains);
	free(cluster);
}

char *cod_cluster_path(const struct cod_cluster *cluster, const char *name)
{
	return cod_format("%s/%s", cluster->folder, name);
}

static struct cod_cluster *new_cluster(const char *name)
{
	cod_autofree char *clusters = cod_state_path("clusters");
	struct cod_cluster *cluster = cod_new(1, sizeof(*cluster));
	cluster->folder = cod_format("%s/%s", clusters, name);
	cluster->lock = -1;
	return cluster;
}

/* A cluster's folder comes and goes in one step, so any that is not empty is a cluster's, with a record or without. */
static bool is_in_use(const char *name)
{
	cod_autocluster struct cod_cluster *cluster = new_cluster(name);
	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list(cluster->folder, &entries);
	return entries.count > 0;
}

/* Where the folder of cluster @name is while it is being made or removed. What a killed command left there is junk. */
static char *hidden_folder(const char *name, const char *purpose)
{
	cod_autofree char *clusters = cod_state_path("clusters");
	return cod_format("%s/.%s.%s", clusters, name, purpose);
}

void cod_cluster_names(struct cod_strings *ret)
{
	cod_autofree char *clusters = cod_state_path("clusters");
	cod_cleanup(cod_strings_free) struct cod_strings entries = { 0 };
	cod_folder_list(clusters, &entries);
	for (size_t i = 0; i < entries.count; i++)
		if (cod_matches(entries.items[i], COD_NAME_PATTERN) && is_in_use(entries.items[i]))
			cod_strings_add(ret, entries.items[i]);
}

/* The lock is on the folder itself, and so is no lock on another that has taken its name during the wait. */
static bool lock_folder(const char *folder, const char *name, int64_t wait_ms, int *ret_lock, struct cod_error *err)
{
	cod_autofree char *holder = cod_format("another command on cluster %s", name);
	cod_autofree char *itself = cod_format("%s/.", folder); /* which cannot be created by mistake */
	cod_autoclose int lock = -1;
	if (!cod_file_lock(itself, holder, wait_ms, &lock, err))
		return false;
	struct stat locked, named;
	if (fstat(lock, &locked) < 0 || stat(itself, &named) < 0 || locked.st_ino != named.st_ino)
		return cod_fail(err, COD_ERROR_STALE, "another command deleted cluster %s while this one waited for it", name);
	*ret_lock = cod_take_fd(&lock);
	return true;
}

static void adopt_record(struct cod_cluster *cluster, const char *name, json_t *record)
{
	char *own_name = cod_copy(name);
	free(cluster->name);
	json_decref(cluster->record);
	cluster->name = own_name;
	cluster->record = record;
	cluster->spec = json_object_get(record, "spec");
}

/* All that is known of a cluster whose record is not at hand. */
static json_t *bare_record(const char *name, const char *provider)
{
	return json_pack("{s:s, s:{s:s, s:s, s:[]}}", "state", "running", "spec", "name", name, "provider", provider,
	                 "groups");
}

/* Leaves the pair at @file and @file.pub. */
static bool make_ssh_key(const struct cod_cluster *cluster, const char *file, char **ret_public, struct cod_error *err)
{
	cod_autofree char *path = cod_cluster_path(cluster, file), *public_path = cod_format("%s.pub", path);
	struct cod_bytes public_key;
	unlink(path);
	if (!cod_run(err, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "cod", "-f", path) ||
	    !cod_file_read(public_path, COD_KIB, &public_key, err))
		return false;
	*ret_public = cod_trim(public_key.data);
	return true;
}

static bool make_keys(struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *token = NULL, *tls_key = NULL, *admin_key = NULL, *host_public = NULL;
	cod_autofree char *host_path = cod_cluster_path(cluster, "head_key");
	cod_autofree char *host_public_path = cod_format("%s.pub", host_path);
	cod_cleanup(cod_bytes_free) struct cod_bytes host_private = { 0 };
	if (!cod_token_create(&token, &tls_key, err) || !make_ssh_key(cluster, COD_ADMIN_KEY_FILE, &admin_key, err) ||
	    !make_ssh_key(cluster, "head_key", &host_public, err) ||
	    !cod_file_read(host_path, COD_KIB, &host_private, err))
		return false;
	unlink(host_path);
	unlink(host_public_path);
	json_object_update_new(cluster->record, json_pack("{s:s, s:s, s:[s], s:{s:s, s:s}}", "token", token, "tls_key",
	                                                  tls_key, "admin_keys", admin_key, "ssh_host_key", "private",
	                                                  host_private.data, "public", host_public));
	json_array_extend(json_object_get(cluster->record, "admin_keys"),
	                  cod_json_at(cluster->record, "spec.ssh-pub-key-path"));
	return true;
}

bool cod_cluster_check_unused(const char *name, struct cod_error *err)
{
	return !is_in_use(name) ||
	       cod_fail_usage(err,
	                      "the name %s is in use; choose another with --name, or remove that cluster with "
	                      "'cod delete %s'",
	                      name, name);
}

static bool fill_folder(struct cod_cluster *cluster, json_t *spec, const char *state, struct cod_error *err)
{
	char created[32];
	strftime(created, sizeof(created), "%FT%TZ", gmtime(&(time_t){ time(NULL) }));
	adopt_record(cluster, cod_json_text(spec, "name"),
	             json_pack("{s:i, s:s, s:s, s:O}", "version", COD_RECORD_VERSION, "created", created, "state",
	                       state, "spec", spec));
	if (!cod_spec_complete(spec, err) || !make_keys(cluster, err))
		return false;
	return cod_token_parse(cod_json_text(cluster->record, "token"), &cluster->token, err) &&
	       cod_cluster_save(cluster, err);
}

/* A rename replaces no folder but an empty one, and the lock moves with it. */
static bool move_into_place(const struct cod_cluster *cluster, const char *folder, struct cod_error *err)
{
	if (rename(cluster->folder, folder) < 0) {
		cod_fail_errno(err, "cannot make %s: %m", folder);
		cod_cluster_check_unused(cluster->name, err);
		return false;
	}
	/* Else a power cut could leave machines that run on a cloud with no record here. */
	cod_autofree char *clusters = cod_state_path("clusters");
	cod_autoclose int parent = open(clusters, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fsync(parent);
	return true;
}

bool cod_cluster_create(json_t *spec, const char *state, struct cod_cluster **ret, struct cod_error *err)
{
	cod_autofree char *name = cod_copy(cod_json_text(spec, "name"));
	cod_autocluster struct cod_cluster *cluster = new_cluster(name);
	cod_autofree char *folder = cod_take(cluster->folder);
	cluster->folder = hidden_folder(name, "new");
	if (!cod_folder_make(cluster->folder, 0700, err))
		return false;
	if (!lock_folder(cluster->folder, name, 0, &cluster->lock, err)) {
		cod_cluster_check_unused(name, err);
		return false;
	}
	if (!fill_folder(cluster, spec, state, err) || !move_into_place(cluster, folder, err)) {
		cod_tree_remove(cluster->folder, &(struct cod_error){ 0 });
		return false;
	}
	free(cluster->folder);
	cluster->folder = cod_take(folder);
	*ret = cod_take(cluster);
	return true;
}

static bool choose_name(const char *wanted, char **ret_name, struct cod_error *err)
{
	if (wanted && !cod_name_check("a cluster", wanted, err))
		return false;
	cod_cleanup(cod_strings_free) struct cod_strings names = { 0 };
	cod_cluster_names(&names);
	if (wanted ? is_in_use(wanted) : names.count == 1) {
		*ret_name = cod_copy(wanted ?: names.items[0]);
		return true;
	}
	cod_autofree char *known = cod_strings_join(cod_strings_argv(&names), ", ");
	if (wanted)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no cluster named %s%s%s", wanted, *known ? "; there is: " : "",
		                known);
	if (names.count == 0)
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no cluster yet; start one with 'cod-launch'");
	return cod_fail_usage(err, "name the cluster that you mean: %s", known);
}

/*
 * Runs @mend on the files of @cluster, unless another command is at work on them. That one has mended them already,
 * so a command that only reads need never wait.
 */
static bool mend_files(const struct cod_cluster *cluster, bool (*mend)(const char *folder, struct cod_error *err))
{
	cod_autoclose int lock = -1;
	struct cod_error ignored;
	if (cluster->lock < 0 && !lock_folder(cluster->folder, cluster->name, 0, &lock, &ignored))
		return false;
	return mend(cluster->folder, &ignored);
}

void cod_cluster_keep_spare(struct cod_cluster *cluster)
{
	if (cluster->spare_is_stale)
		cluster->spare_is_stale = !mend_files(cluster, cod_record_renew_spare);
}

static void scavenge_location(const struct cod_cluster *cluster)
{
	for (const struct cod_option *option = cod_options; option->flag.name; option++) {
		if (option->scope != COD_OF_LOCATION)
			continue;
		cod_autofree char *text = cod_record_scavenge(cluster->folder, option->flag.name);
		json_t *value;
		if (text && cod_option_parse(option, text, &value, &(struct cod_error){ 0 }))
			json_object_set_new(cluster->spec, option->flag.name, value);
	}
}

void cod_cluster_distrust_record(struct cod_cluster *cluster, const char *damage)
{
	cod_autofree char *provider = cod_record_scavenge(cluster->folder, "provider");
	cod_autofree char *state = cod_record_scavenge(cluster->folder, "state");
	cod_autofree char *token = cod_record_scavenge(cluster->folder, "token");
	cod_autofree char *keeps_home = cod_cluster_path(cluster, KEEPS_HOME_FILE);
	cluster->damage = cod_copy(damage);
	adopt_record(cluster, basename(cluster->folder), bare_record(basename(cluster->folder), provider ?: ""));
	if (cod_equal(state, COD_STATE_NOT_LAUNCHED))
		cod_json_set_text(cluster->record, "state", state);
	if (!token || !cod_token_parse(token, &cluster->token, &(struct cod_error){ 0 }))
		cluster->token = (struct cod_token){ 0 };
	json_object_set_new(cluster->record, "keeps_home", json_boolean(cod_file_exists(keeps_home)));
	scavenge_location(cluster);
}

bool cod_cluster_open_even_damaged(const char *name, bool lock, struct cod_cluster **ret, struct cod_error *err)
{
	cod_autofree char *chosen = NULL;
	if (!choose_name(name, &chosen, err))
		return false;
	cod_autocluster struct cod_cluster *cluster = new_cluster(chosen);
	if (lock && !lock_folder(cluster->folder, chosen, LOCK_WAIT_MS, &cluster->lock, err))
		return false;

	struct cod_record_file file;
	if (cod_record_load(cluster->folder, chosen, &file, err)) {
		adopt_record(cluster, chosen, file.record);
		cluster->token = file.token;
		cluster->spare_is_stale = file.spare_is_stale;
	} else if (err->kind != COD_ERROR_MALFORMED) {
		return false;
	} else if (!is_in_use(chosen)) {
		return cod_fail(err, COD_ERROR_NOT_FOUND, "there is no cluster named %s any more", chosen);
	} else {
		cod_cluster_distrust_record(cluster, err->message);
	}
	if (file.is_from_spare)
		cod_note("Warning: %s; %s.", err->message,
		         mend_files(cluster, cod_record_restore) ? "it is restored from its spare copy"
		                                                 : "its spare copy is used");
	*ret = cod_take(cluster);
	return true;
}

bool cod_cluster_refuse_damaged(const struct cod_cluster *cluster, struct cod_error *err)
{
	return !cluster->damage || cod_fail(err, COD_ERROR_MALFORMED,
	                                    "%s, and has no sound spare copy. 'cod stop %s' and 'cod delete %s' still "
	                                    "work; with --keep-home, "
	                                    "the latter keeps the files for 'cod-launch --home-from %s'",
	                                    cluster->damage, cluster->name, cluster->name, cluster->name);
}

bool cod_cluster_open(const char *name, bool lock, struct cod_cluster **ret, struct cod_error *err)
{
	cod_autocluster struct cod_cluster *cluster = NULL;
	if (!cod_cluster_open_even_damaged(name, lock, &cluster, err) || !cod_cluster_refuse_damaged(cluster, err))
		return false;
	*ret = cod_take(cluster);
	return true;
}

struct cod_cluster *cod_cluster_without_record(const char *name, const char *id, const char *provider)
{
	struct cod_cluster *cluster = cod_new(1, sizeof(*cluster));
	cluster->lock = -1;
	adopt_record(cluster, name, bare_record(name, provider));
	snprintf(cluster->token.id, sizeof(cluster->token.id), "%s", id);
	return cluster;
}

void cod_cluster_set_spec(struct cod_cluster *cluster, json_t *spec)
{
	json_object_set(cluster->record, "spec", spec);
	cluster->spec = spec;
}

bool cod_cluster_save(const struct cod_cluster *cluster, struct cod_error *err)
{
	/* A damaged record stays as it is, for whoever wants to mend it. */
	if (!cluster->folder || cluster->damage)
		return true;
	return cod_record_store(cluster->folder, cluster->record, err);
}

bool cod_cluster_note_keeps_home(struct cod_cluster *cluster, struct cod_error *err)
{
	json_object_set_new(cluster->record, "keeps_home", json_true());
	if (!cluster->damage)
		return cod_cluster_save(cluster, err);
	cod_autofree char *path = cod_format("%s/" KEEPS_HOME_FILE, cluster->folder ?: cluster->remains);
	return cod_file_store(path, "", 0, 0600, err);
}

bool cod_cluster_set_state(struct cod_cluster *cluster, const char *state, struct cod_error *err)
{
	cod_json_set_text(cluster->record, "state", state);
	if (cod_equal(state, "running"))
		json_object_del(cluster->record, COD_BORROWS_HOME);
	return cod_cluster_save(cluster, err);
}

bool cod_cluster_was_launched(const struct cod_cluster *cluster)
{
	return !cod_equal(cod_json_text(cluster->record, "state"), COD_STATE_NOT_LAUNCHED);
}

bool cod_cluster_forget(struct cod_cluster *cluster, struct cod_error *err)
{
	const char *folder = cluster->folder ?: cluster->remains;
	if (!folder)
		return true;
	cod_autofree char *doomed = hidden_folder(cluster->name, "deleted");
	if (!cod_tree_remove(doomed, err))
		return false;
	if (rename(folder, doomed) < 0 && errno != ENOENT)
		return cod_fail_errno(err, "cannot remove %s: %m", folder);
	return cod_tree_remove(doomed, err);
}
