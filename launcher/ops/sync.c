#include "launcher/ops/sync.h"

#include "common/file.h"
#include "common/map.h"
#include "launcher/ops/first_keys.h"
#include "launcher/ops/head_call.h"
#include "launcher/ops/migration.h"
#include "launcher/ops/rights.h"

#define STALE_LINES_MAX 20

static bool has_definition(const struct cod_cluster *cluster)
{
	return cluster->source == COD_FROM_RECORD && !cluster->damage && cod_cluster_was_launched(cluster);
}

static bool is_as_stored(const struct cod_cluster *cluster, const struct cod_record *as_read)
{
	cod_autocluster struct cod_cluster *fresh = NULL;
	if (!cod_cluster_open(cluster->name, false, &fresh, &(struct cod_error){ 0 }))
		return false;

	return cod_record_is_stored_alike(&fresh->record, as_read);
}

/* A command that only reads does not wait for the lock. This fails if another is at work on the record, or has been. */
static bool lock_for_a_moment(const struct cod_cluster *cluster, int *ret_lock, struct cod_error *err)
{
	if (cluster->lock >= 0)
		return true;

	cod_autofree char *folder = cod_cluster_path(cluster, ".");
	cod_autoclose int lock = -1;
	if (!cod_file_lock(folder, "the local record", 0, &lock, err))
		return false;
	if (!is_as_stored(cluster, &cluster->record))
		return cod_fail(err, COD_ERROR_STALE, "another command has changed the local record of cluster %s",
		                cluster->name);

	*ret_lock = cod_take_fd(&lock);
	return true;
}

static void forget_heads_keys(struct cod_record *record)
{
	cod_set_text(&record->keys.tls_key, NULL);
	cod_set_text(&record->keys.ssh_host_key.private_key, NULL);
	cod_set_text(&record->key_change.lasting_tls_key, NULL);
	cod_key_pair_set(&record->key_change.first_host_key, &(struct cod_key_pair){ 0 });
}

/* The head is only as trustworthy as the invitation that named it, so it cannot change what `cod attach` has shown. */
static bool check_as_invited(const struct cod_cluster *cluster, const struct cod_spec *heads, struct cod_error *err)
{
	const struct cod_spec *shown = cluster->spec;
	cod_autospec struct cod_spec *with_heads = cod_spec_copy(shown);
	cod_spec_copy_member(with_heads, heads, name);
	cod_spec_copy_member(with_heads, heads, provider);
	cod_spec_copy_member(with_heads, heads, location);
	cod_spec_copy_member(with_heads, heads, shares);
	cod_set_text(&with_heads->location.profile, shown->location.profile);
	if (cod_spec_equal(with_heads, shown))
		return true;

	return cod_fail(err, COD_ERROR_INVALID,
	                "the head of cluster %s reports a different location from the one in your invitation; ask for "
	                "a new one",
	                cluster->name);
}

/* It moves the members of @reply. */
static bool take_reply(struct cod_cluster *cluster, struct cod_definition_reply *reply, struct cod_error *err)
{
	struct cod_token token;
	if (!cod_token_parse(reply->definition->token ?: "", &token, err))
		return cod_fail_within(err, "the settings stored on the head");
	if (!cod_equal(token.pin, cluster->token.pin))
		return cod_fail(err, COD_ERROR_INVALID, "the head has the settings of a cluster other than %s",
		                cluster->name);

	if (cluster->record.user && !check_as_invited(cluster, reply->definition->spec, err))
		return false;

	/* The first generation is the spec that this admin has launched. */
	if (!cod_definition_is_on_head(&cluster->record.definition))
		cluster->record.viewed_generation = 1;

	cod_cluster_take_definition(cluster, reply->definition);
	cluster->token = token;
	cod_set_text(&cluster->provider_key, reply->provider_key);
	cluster->is_synced = true;
	forget_heads_keys(&cluster->record);
	return true;
}

static bool define(const struct cod_remote *remote, struct cod_definition_reply *ret, struct cod_error *err)
{
	struct cod_define_request request = { .definition = &remote->cluster->record.definition };
	if (!cod_head_ask(remote, &cod_route_define, &request, ret, err))
		return false;

	return ret->definition || cod_fail(err, COD_ERROR_MALFORMED, "the head has not stored the cluster's settings");
}

bool cod_sync_with_head(const struct cod_remote *remote, struct cod_error *err)
{
	/* Going back from a migration takes the keys that the record would forget. */
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_refuse_during_migration(cluster, err))
		return false;

	cod_auto(cod_definition_reply, reply);
	if (!cod_head_ask(remote, &cod_route_definition, NULL, &reply, err))
		return false;

	cod_autoclose int lock = -1;
	bool may_write = lock_for_a_moment(cluster, &lock, err);
	if (!reply.definition) {
		if (!may_write)
			return false;
		if (!cluster->record.definition.token)
			return cod_fail(err, COD_ERROR_DAMAGED, "the head of cluster %s has lost its stored settings",
			                cluster->name);

		if (!cod_first_keys_replace(remote, false, err))
			return false;

		cod_definition_reply_clear(&reply);
		if (!define(remote, &reply, err))
			return false;
	}

	cod_auto(cod_record, before);
	cod_schema_copy(&cod_record_schema, &cluster->record, &before);
	if (!take_reply(cluster, &reply, err))
		return false;

	if (!may_write || cod_record_is_stored_alike(&before, &cluster->record))
		return true;
	return cod_cluster_save(cluster, err);
}

/* The record has the head's address, so ssh is tried even if another admin has stopped the cluster. */
static bool explain_silence(const struct cod_remote *remote, struct cod_error *err)
{
	if (err->kind == COD_ERROR_INTERRUPTED || err->kind == COD_ERROR_HEAD_DOWN || cod_rights_are_refused(err))
		return false;

	cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
	if (cod_remote_list(remote, &machines, &(struct cod_error){ 0 }) && !cod_has_running_head(&machines))
		return cod_remote_fail_head_down(remote, err);
	return false;
}

static void take_first_pin_from_templates(const struct cod_remote *remote)
{
	cod_autoclose int lock = -1;
	if (cod_first_keys_linger(remote->cluster) &&
	    lock_for_a_moment(remote->cluster, &lock, &(struct cod_error){ 0 }))
		cod_first_keys_leave_templates(remote);
}

bool cod_sync(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!has_definition(cluster))
		return true;

	if (cod_sync_with_head(remote, err)) {
		take_first_pin_from_templates(remote);
		return true;
	}

	if (cod_definition_is_on_head(&cluster->record.definition))
		return explain_silence(remote, err);
	return err->kind != COD_ERROR_INTERRUPTED && !cluster->record.migration;
}

bool cod_sync_if_possible(const struct cod_remote *remote)
{
	if (!cod_rights_are_admins(remote->cluster))
		return false;
	if (!has_definition(remote->cluster) || !cod_sync_with_head(remote, &(struct cod_error){ 0 }))
		return false;

	/* A command that has the lock may be about to stop or delete the cluster, which nothing is to hold up. */
	if (remote->cluster->lock < 0)
		take_first_pin_from_templates(remote);
	return true;
}

void cod_sync_for_keys(const struct cod_remote *remote)
{
	if (cod_first_keys_linger(remote->cluster))
		cod_sync_if_possible(remote);
}

static void take_uids(const struct cod_spec *stored, struct cod_spec *spec)
{
	cod_automap struct cod_map by_name = { 0 };
	cod_map_index(&by_name, stored->users, name);
	cod_each (user, spec->users) {
		const struct cod_user *known = cod_map_get(&by_name, user->name);
		if (known)
			user->uid = known->uid;
	}
	cod_spec_copy_member(spec, stored, derived.former_users);
}

bool cod_sync_note_stored(struct cod_cluster *cluster, const struct cod_definition *stored, struct cod_error *err)
{
	struct cod_record *record = &cluster->record;
	/* Whoever knew the last generation knows this one, which is their own work. */
	if (record->viewed_generation == record->definition.generation)
		record->viewed_generation = stored->generation;

	record->definition.revision = stored->revision;
	record->definition.generation = stored->generation;
	take_uids(stored->spec, cluster->spec);
	cod_projects_take_gids(stored->spec, cluster->spec);
	forget_heads_keys(record);
	return cod_cluster_save(cluster, err);
}

bool cod_sync_save(const struct cod_remote *remote, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	if (!cod_definition_is_on_head(&cluster->record.definition))
		return cod_cluster_save(cluster, err);

	cod_auto(cod_definition_reply, reply);
	if (!define(remote, &reply, err))
		return false;

	return cod_sync_note_stored(cluster, reply.definition, err);
}

void cod_sync_note_viewed(struct cod_cluster *cluster)
{
	struct cod_record *record = &cluster->record;
	if (record->viewed_generation == record->definition.generation)
		return;

	struct cod_error ignored;
	cod_autoclose int lock = -1;
	bool may_write = lock_for_a_moment(cluster, &lock, &ignored);
	record->viewed_generation = record->definition.generation;
	if (may_write)
		cod_cluster_save(cluster, &ignored);
}

static char *describe_since(const struct cod_changes *changes, int64_t generation)
{
	char *text = cod_copy("");
	size_t count = 0;
	cod_each (change, *changes) {
		if (change->generation <= generation)
			continue;
		cod_each (line, change->lines)
			if (++count <= STALE_LINES_MAX)
				cod_append(&text, "  %s %s: %s\n", change->time, change->admin, *line);
	}

	if (count > STALE_LINES_MAX)
		cod_append(&text, "  and %zu more, which 'cod logs --changes' shows\n", count - STALE_LINES_MAX);
	return text;
}

bool cod_sync_check_view(const struct cod_remote *remote, struct cod_error *err)
{
	const struct cod_cluster *cluster = remote->cluster;
	if (cluster->record.viewed_generation == cluster->record.definition.generation)
		return true;

	cod_auto(cod_changes_reply, log);
	if (!cod_head_ask(remote, &cod_route_changes, NULL, &log, err))
		return false;

	cod_autofree char *changes = describe_since(&log.changes, cluster->record.viewed_generation);
	return cod_fail(err, COD_ERROR_STALE,
	                "cluster %s has changed since you last saw its settings, so nothing was changed:\n"
	                "%sGet the current ones with 'cod config %s --output DIR', make your change there, and update "
	                "with that file.",
	                cluster->name, changes, cluster->name);
}

void cod_sync_log(const struct cod_remote *remote, const char *deed)
{
	if (!remote->cluster->is_synced)
		return;

	struct cod_note_request request = { .text = (char *)deed };
	cod_head_call(remote, &cod_route_note, &request, NULL, &(struct cod_error){ 0 });
}
