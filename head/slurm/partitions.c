#include "head/slurm/partitions.h"

#include "cluster/spec.h"
#include "common/clock.h"
#include "common/log.h"
#include "head/slurm/given.h"
#include "head/slurm/partition_lines.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/store.h"

#define DOCUMENT "partitions.json"
#define PAUSE_LEASE_MS (20 * COD_SECOND)

/* The stored document, under the store's lock. Its objects go by the partition's name. */
struct partitions {
	int lock;
	json_t *document;
	json_t *settings; /* as slurmctld last had them */
	json_t *wanted;   /* what the spec asks */
	json_t *loaded;   /* what it asked when slurmctld last read the file */
	json_t *shares;   /* the default memory that cod has set */

	int64_t generation;     /* tells whether the document has changed during a call to Slurm */
	bool from_file;         /* slurmctld is to forget the partitions that it saved itself */
	bool paused;            /* only while they come from the file */
	int64_t paused_until_s; /* while a reconfigure is under way, since 1970 */
};

#define AUTO_PARTITIONS(name) cod_cleanup(partitions_close) struct partitions name = { .lock = -1 }

static void partitions_close(struct partitions *self)
{
	cod_closep(&self->lock);
	json_decref(cod_take(self->document));
}

static json_t *object_at(json_t *parent, const char *key)
{
	if (!json_is_object(json_object_get(parent, key)))
		json_object_set_new(parent, key, json_object());
	return json_object_get(parent, key);
}

static void adopt_document(struct partitions *self)
{
	self->settings = object_at(self->document, "settings");
	self->wanted = object_at(self->document, "wanted");
	self->loaded = object_at(self->document, "loaded");
	self->shares = object_at(self->document, "shares");
	self->generation = cod_json_integer(self->document, "generation");
	self->from_file = cod_json_flag(self->document, "from_file");
	self->paused = cod_json_flag(self->document, "paused");
	self->paused_until_s = cod_json_integer(self->document, "paused_until_s");
}

static bool partitions_open(struct partitions *self, struct cod_error *err)
{
	if (!cod_slurm_store_lock(&self->lock, err) || !cod_slurm_store_load(DOCUMENT, &self->document, err))
		return false;
	adopt_document(self);
	return true;
}

/* For reading only. It keeps no lock, so Slurm can be called meanwhile. */
static bool partitions_read(struct partitions *self, struct cod_error *err)
{
	if (!partitions_open(self, err))
		return false;
	cod_closep(&self->lock);
	return true;
}

static void apply_changes(json_t *settings, json_t *wanted, const json_t *loaded)
{
	const char *key;
	json_t *value;
	json_object_foreach (wanted, key, value)
		if (!json_equal(value, json_object_get(loaded, key)) || cod_equal(key, "Nodes"))
			json_object_set(settings, key, value);
}

/* What slurmctld last had, with what the spec has changed since. */
static json_t *next_settings(const struct partitions *self)
{
	json_t *next = json_object(), *settings, *wanted;
	const char *name;
	json_object_foreach (self->wanted, name, wanted) {
		const json_t *known = json_object_get(self->settings, name);
		settings = known ? json_deep_copy(known) : json_object();
		apply_changes(settings, wanted, known ? json_object_get(self->loaded, name) : NULL);
		json_object_set_new(next, name, settings);
	}
	json_object_foreach (self->settings, name, settings)
		if (!json_object_get(next, name) && !cod_partition_is_of_group(name, settings))
			json_object_set(next, name, settings);
	return next;
}

/* One that is not whole yet starts no job either, so that none gets past its limits. */
static bool is_held(const struct partitions *self, const char *name, const json_t *settings)
{
	return self->from_file && (self->paused || cod_partition_has_lapsing_keys(name, settings));
}

static char *render(const struct partitions *self)
{
	char *text = cod_copy("# Written by cod-head, from the cluster file and from what scontrol has set.\n");
	const char *flags = cod_json_text(self->document, "reconfig_flags");

	/* With this, an admin's own reconfigure keeps even a change that cod-head has not seen yet. */
	if (!self->from_file)
		cod_append(&text, "ReconfigFlags=KeepPartInfo%s%s\n", *flags ? "," : "", flags);

	json_auto_t *next = next_settings(self);
	const char *name;
	json_t *settings;
	json_object_foreach (next, name, settings)
		cod_partition_add_line(&text, name, settings, is_held(self, name, settings));
	return text;
}

static bool partitions_save(struct partitions *self, struct cod_error *err)
{
	json_object_update_new(self->document,
	                       json_pack("{s:I, s:b, s:b, s:I}", "generation", (json_int_t)self->generation + 1,
	                                 "from_file", self->from_file, "paused", self->paused, "paused_until_s",
	                                 (json_int_t)self->paused_until_s));
	cod_autofree char *text = render(self);
	return cod_slurm_store_save(DOCUMENT, self->document, err) &&
	       cod_slurm_store_put_conf(COD_PARTITIONS_CONF, text, err);
}

static void take_spec(struct partitions *self, const json_t *spec)
{
	json_object_clear(self->wanted);
	cod_json_each (group, cod_spec_groups(spec))
		json_object_set_new(self->wanted, cod_json_text(group, "name"), cod_partition_of_group(spec, group));
	cod_json_set_text(self->document, "reconfig_flags", cod_slurm_given_setting(spec, "ReconfigFlags"));
}

char *cod_partitions_first_conf(const json_t *spec)
{
	AUTO_PARTITIONS(self);
	self.document = json_object();
	adopt_document(&self);
	take_spec(&self, spec);
	return render(&self);
}

bool cod_partitions_configure(const json_t *spec, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;
	take_spec(&self, spec);
	return partitions_save(&self, err);
}

bool cod_partitions_have_changes(void)
{
	AUTO_PARTITIONS(self);
	return !partitions_read(&self, &(struct cod_error){ 0 }) || !json_equal(self.wanted, self.loaded);
}

static void note_loaded(struct partitions *self)
{
	json_auto_t *next = next_settings(self);
	json_object_clear(self->settings);
	json_object_update(self->settings, next);
	json_object_clear(self->loaded);
	json_object_update(self->loaded, self->wanted);
}

bool cod_partitions_prepare_start(bool paused, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;
	note_loaded(&self);
	self.from_file = true;
	self.paused |= paused;
	self.paused_until_s = 0;
	return partitions_save(&self, err);
}

bool cod_partitions_note_loaded(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;
	note_loaded(&self);
	return partitions_save(&self, err);
}

/* Leaves @self open. While the partitions come from the file, slurmctld's are not to be believed. */
static bool copy_from_slurm(struct partitions *self, struct cod_error *err)
{
	AUTO_PARTITIONS(before);
	json_auto_t *live = NULL;
	if (!partitions_read(&before, err))
		return false;
	if (!before.from_file && !cod_slurm_read_partitions(&live, err))
		return false;
	if (!partitions_open(self, err))
		return false;
	if (!live || self->generation != before.generation || json_equal(live, self->settings))
		return true;

	json_object_clear(self->settings);
	json_object_update(self->settings, live);

	/* A full disk is no reason to stop looking after the nodes. */
	struct cod_error failure;
	if (!partitions_save(self, &failure))
		cod_log("%s", failure.message);
	self->generation++;
	return true;
}

static bool extend_pause(struct partitions *self, struct cod_error *err)
{
	self->from_file = self->paused = true;
	self->paused_until_s = (cod_wall_clock_ms() + PAUSE_LEASE_MS) / COD_SECOND;
	return partitions_save(self, err);
}

bool cod_partitions_pause(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!copy_from_slurm(&self, err) || !extend_pause(&self, err))
		return false;
	cod_closep(&self.lock);

	const char *name;
	json_t *settings;
	json_object_foreach (self.settings, name, settings)
		if (!cod_slurm_set_partition(name, "State", cod_partition_paused_state(settings), err))
			return false;
	return true;
}

bool cod_partitions_renew_pause(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;

	/* A slurmctld that has been started meanwhile has handed the pause to cod-head. */
	return self.paused_until_s == 0 || extend_pause(&self, err);
}

static bool resume_partition(const char *name, json_t *settings, struct cod_error *err)
{
	const char *key;
	json_t *value;
	json_object_foreach (settings, key, value) {
		if (!cod_partition_key_may_lapse(name, settings, key))
			continue;
		if (!cod_slurm_set_partition(name, key, json_string_value(value) ?: "", err))
			cod_log("partition %s has lost its %s: %s", name, key, err->message);
	}
	const char *state = cod_json_text(settings, "State");
	return cod_slurm_set_partition(name, "State", *state ? state : "UP", err);
}

bool cod_partitions_resume(struct cod_error *err)
{
	AUTO_PARTITIONS(before);
	json_auto_t *live = NULL;
	if (!partitions_read(&before, err))
		return false;

	const char *name;
	json_t *settings;
	json_object_foreach (before.settings, name, settings) {
		if (!is_held(&before, name, settings))
			continue;
		/* A reconfigure that was cut short may or may not have removed it. */
		if (!live && !cod_slurm_read_partitions(&live, err))
			return false;
		if (json_object_get(live, name) && !resume_partition(name, settings, err))
			return false;
	}

	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;
	if (self.generation != before.generation)
		return true; /* slurmctld may have started again, so the next pass does this again */
	self.from_file = self.paused = false;
	self.paused_until_s = 0;
	return partitions_save(&self, err);
}

bool cod_partitions_end_pause(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_read(&self, err))
		return false;
	return self.paused_until_s == 0 || cod_partitions_resume(err);
}

/* An admin's own default stays until the machines change, but one that has vanished is to be set again. */
static json_t *shares_in_force(const struct partitions *self)
{
	json_t *shares = json_object(), *share;
	const char *name;
	json_object_foreach (self->shares, name, share) {
		const json_t *settings = json_object_get(self->settings, name);
		if (*cod_json_text(settings, COD_DEFAULT_MEMORY_KEY) || *cod_json_text(settings, "DefMemPerNode"))
			json_object_set(shares, name, share);
	}
	return shares;
}

bool cod_partitions_observe(struct cod_partitions_state *ret, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!copy_from_slurm(&self, err))
		return false;
	cod_closep(&self.lock);
	if (self.from_file && !self.paused && !cod_partitions_resume(err))
		return false;

	/* A lease that ends too far ahead is from before the clock was set back. */
	int64_t lease_left_ms = self.paused_until_s * COD_SECOND - cod_wall_clock_ms();
	ret->awaits_resume = self.paused && (lease_left_ms <= 0 || lease_left_ms > PAUSE_LEASE_MS);
	ret->default_memory = shares_in_force(&self);
	return true;
}

bool cod_partitions_set_default_memory(const char *name, int64_t mib_per_cpu, struct cod_error *err)
{
	cod_autofree char *value = cod_format("%lld", (long long)mib_per_cpu);
	AUTO_PARTITIONS(self);
	if (!cod_slurm_set_partition(name, COD_DEFAULT_MEMORY_KEY, value, err) || !partitions_open(&self, err))
		return false;

	json_t *settings = json_object_get(self.settings, name);
	json_object_del(settings, "DefMemPerNode");
	cod_json_set_text(settings, COD_DEFAULT_MEMORY_KEY, value);
	cod_json_set_integer(self.shares, name, mib_per_cpu);
	return partitions_save(&self, err);
}

bool cod_partitions_list_named_nodes(struct cod_strings *host_lists, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_read(&self, err))
		return false;

	const char *name;
	json_t *settings;
	json_object_foreach (self.settings, name, settings)
		if (!cod_partition_is_of_group(name, settings))
			cod_strings_add(host_lists, cod_json_text(settings, "Nodes"));
	return true;
}
