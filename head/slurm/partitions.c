#include "head/slurm/partitions.h"

#include "cluster/partition_settings.h"
#include "cluster/spec.h"
#include "common/clock.h"
#include "common/log.h"
#include "head/slurm/given.h"
#include "head/slurm/partition_lines.h"
#include "head/slurm/scontrol.h"
#include "head/slurm/store.h"

#define DOCUMENT "partitions.json"
#define PAUSE_LEASE_MS (20 * COD_SECOND)

/* The stored document. */
struct partitions {
	struct cod_partitions known;     /* as slurmctld last had them */
	struct cod_partitions wanted;    /* what the spec asks */
	struct cod_partitions loaded;    /* what it asked when slurmctld last read the file */
	struct cod_named_numbers shares; /* the default memory that cod has set, by partition */
	char *reconfig_flags;            /* the user's; or NULL */
	bool preempts;                   /* the spec has a preemptible partition */

	int64_t generation;     /* tells whether the document has changed during a call to Slurm */
	bool from_file;         /* slurmctld is to forget the partitions that it saved itself */
	bool paused;            /* only while they come from the file */
	int64_t paused_until_s; /* while a reconfigure is under way, since 1970 */

	int lock; /* the store's */
};

static const struct cod_field fields[] = {
	COD_KEYED_LIST(struct partitions, known, "settings", &cod_partition_schema, .always = true),
	COD_KEYED_LIST(struct partitions, wanted, "wanted", &cod_partition_schema, .always = true),
	COD_KEYED_LIST(struct partitions, loaded, "loaded", &cod_partition_schema, .always = true),
	COD_FIELD(struct partitions, shares, "shares", .always = true),
	COD_FIELD(struct partitions, reconfig_flags, "reconfig_flags"),
	COD_FIELD(struct partitions, preempts, "preempts"),
	COD_FIELD(struct partitions, generation, "generation", .always = true),
	COD_FIELD(struct partitions, from_file, "from_file", .always = true),
	COD_FIELD(struct partitions, paused, "paused", .always = true),
	COD_FIELD(struct partitions, paused_until_s, "paused_until_s", .always = true),
	{ 0 },
};
static const struct cod_schema schema = { .size = sizeof(struct partitions),
	                                  .fields = fields,
	                                  .version = COD_SLURM_STORE_VERSION };

#define AUTO_PARTITIONS(name) cod_cleanup(partitions_close) struct partitions name = { .lock = -1 }

static void partitions_close(struct partitions *self)
{
	cod_closep(&self->lock);
	cod_schema_clear(&schema, self);
}

static void mark_those_of_spec(const struct partitions *self, struct cod_partitions *partitions)
{
	cod_each (partition, *partitions)
		partition->is_of_spec = cod_partitions_find(&self->wanted, partition->name);
}

static bool partitions_open(struct partitions *self, struct cod_error *err)
{
	int lock = -1;
	if (!cod_slurm_store_lock(&lock, err))
		return false;

	bool loaded = cod_slurm_store_load(DOCUMENT, &schema, self, err);
	self->lock = lock;
	mark_those_of_spec(self, &self->known);
	return loaded;
}

/* For reading only. It keeps no lock, so Slurm can be called meanwhile. */
static bool partitions_read(struct partitions *self, struct cod_error *err)
{
	if (!partitions_open(self, err))
		return false;
	cod_closep(&self->lock);
	return true;
}

static void apply_setting(struct cod_partition *next, const struct cod_pair *setting)
{
	const char *rival = cod_partition_setting_rival(setting->key);
	if (rival && *setting->value)
		cod_pairs_set(&next->settings, rival, NULL);
	cod_pairs_set(&next->settings, setting->key, *setting->value ? setting->value : NULL);
}

/* @loaded may be NULL. */
static void apply_changes(struct cod_partition *next, const struct cod_partition *wanted,
                          const struct cod_partition *loaded)
{
	const struct cod_pairs *before = loaded ? &loaded->settings : &(struct cod_pairs){ 0 };
	cod_each (setting, *before)
		if (*setting->value && !cod_pairs_get(&wanted->settings, setting->key))
			cod_pairs_set(&next->settings, setting->key, NULL);

	cod_each (setting, wanted->settings) {
		bool is_files_alone = cod_equal(setting->key, "Nodes") || !cod_partition_key_is_read_back(setting->key);
		if (is_files_alone || !cod_equal(setting->value, cod_pairs_get(before, setting->key)))
			apply_setting(next, setting);
	}
}

/* Whether it has been made with scontrol. One that the spec had, and has no more, is to go. */
static bool is_admins(const struct partitions *self, const struct cod_partition *partition)
{
	if (cod_partitions_find(&self->wanted, partition->name) || cod_partitions_find(&self->loaded, partition->name))
		return false;
	return !cod_partition_is_of_group(partition);
}

/* What slurmctld last had, with what the spec has changed since. */
static struct cod_partitions next_partitions(const struct partitions *self)
{
	struct cod_partitions next = { 0 };
	cod_each (wanted, self->wanted) {
		const struct cod_partition *known = cod_partitions_find(&self->known, wanted->name);
		const struct cod_partition *loaded = known ? cod_partitions_find(&self->loaded, wanted->name) : NULL;
		apply_changes(cod_partitions_add(&next, wanted->name, known ? &known->settings : NULL), wanted, loaded);
	}

	cod_each (known, self->known)
		if (is_admins(self, known))
			cod_partitions_add(&next, known->name, &known->settings);
	mark_those_of_spec(self, &next);
	return next;
}

/* A partition that lacks some of its settings starts no job either, so that none gets past its limits. */
static bool is_held(const struct partitions *self, const struct cod_partition *partition)
{
	return self->from_file && (self->paused || cod_partition_has_lapsing_keys(partition));
}

static char *render(const struct partitions *self)
{
	char *text = cod_copy("# Written by cod-head, from the cluster file and from what scontrol has set.\n");
	const char *flags = self->reconfig_flags ?: "";

	/* With this, an admin's own reconfigure keeps even a change that cod-head has not seen yet. */
	if (!self->from_file)
		cod_append(&text, "ReconfigFlags=KeepPartInfo%s%s\n", *flags ? "," : "", flags);

	/* Slurm preempts only if it has a mode for the whole cluster, which every partition would otherwise take. */
	if (self->preempts)
		cod_append(&text, "PartitionName=DEFAULT PreemptMode=OFF\n");

	cod_cleanup(cod_partitions_clear) struct cod_partitions next = next_partitions(self);
	cod_each (partition, next)
		cod_partition_add_line(&text, partition, is_held(self, partition));
	return text;
}

static bool partitions_save(struct partitions *self, struct cod_error *err)
{
	self->generation++;
	if (!cod_slurm_store_save(DOCUMENT, &schema, self, err))
		return false;

	cod_autofree char *text = render(self);
	return cod_slurm_store_put_conf(COD_PARTITIONS_CONF, text, err);
}

static void take_spec(struct partitions *self, const struct cod_spec *spec)
{
	cod_partitions_clear(&self->wanted);
	cod_partitions_add_spec(&self->wanted, spec);
	self->preempts = cod_spec_preempts(spec);
	cod_set_text(&self->reconfig_flags, cod_slurm_given_setting(spec, "ReconfigFlags"));
}

char *cod_partitions_first_conf(const struct cod_spec *spec)
{
	AUTO_PARTITIONS(self);
	take_spec(&self, spec);
	return render(&self);
}

bool cod_partitions_configure(const struct cod_spec *spec, struct cod_error *err)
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
	if (!partitions_read(&self, &(struct cod_error){ 0 }))
		return true;

	return !cod_partitions_equal(&self.wanted, &self.loaded);
}

static void note_loaded(struct partitions *self)
{
	struct cod_partitions next = next_partitions(self);
	cod_partitions_clear(&self->known);
	self->known = next;

	cod_partitions_clear(&self->loaded);
	cod_each (wanted, self->wanted)
		cod_partitions_add(&self->loaded, wanted->name, &wanted->settings);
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
	if (!partitions_read(&before, err))
		return false;
	if (before.from_file)
		return partitions_open(self, err);

	cod_cleanup(cod_partitions_clear) struct cod_partitions live = { 0 };
	if (!cod_slurm_read_partitions(&live, err))
		return false;

	if (!partitions_open(self, err))
		return false;
	if (self->generation != before.generation || cod_partitions_equal(&live, &self->known))
		return true;

	cod_partitions_clear(&self->known);
	self->known = live;
	mark_those_of_spec(self, &self->known);
	live = (struct cod_partitions){ 0 };

	/* A full disk is no reason to stop looking after the nodes. */
	struct cod_error failure;
	if (!partitions_save(self, &failure))
		cod_log("%s", failure.message);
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
	if (!copy_from_slurm(&self, err))
		return false;

	if (!extend_pause(&self, err))
		return false;
	cod_closep(&self.lock);

	cod_each (partition, self.known)
		if (!cod_slurm_set_partition(partition->name, "State", cod_partition_paused_state(partition), err))
			return false;
	return true;
}

bool cod_partitions_renew_pause(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;

	/* A slurmctld that has been started meanwhile has handed the pause to cod-head. */
	if (self.paused_until_s == 0)
		return true;
	return extend_pause(&self, err);
}

static bool resume_partition(const struct cod_partition *partition, struct cod_error *err)
{
	cod_each (setting, partition->settings) {
		if (!cod_partition_key_may_lapse(partition, setting->key))
			continue;
		if (!cod_slurm_set_partition(partition->name, setting->key, setting->value, err))
			cod_log("partition %s has lost its %s: %s", partition->name, setting->key, err->message);
	}

	const char *state = cod_partition_setting(partition, "State");
	return cod_slurm_set_partition(partition->name, "State", *state ? state : "UP", err);
}

static bool resume_held(const struct partitions *self, struct cod_error *err)
{
	bool holds_any = false;
	cod_each (partition, self->known)
		holds_any |= is_held(self, partition);
	if (!holds_any)
		return true;

	/* A reconfigure that was cut short may or may not have removed a partition. */
	cod_cleanup(cod_partitions_clear) struct cod_partitions live = { 0 };
	if (!cod_slurm_read_partitions(&live, err))
		return false;

	cod_each (partition, self->known) {
		if (!is_held(self, partition) || !cod_partitions_find(&live, partition->name))
			continue;
		if (!resume_partition(partition, err))
			return false;
	}
	return true;
}

bool cod_partitions_resume(struct cod_error *err)
{
	AUTO_PARTITIONS(before);
	if (!partitions_read(&before, err))
		return false;

	if (!resume_held(&before, err))
		return false;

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
	if (self.paused_until_s == 0)
		return true;

	return cod_partitions_resume(err);
}

/* An admin's own default stays until the machines change, but one that has vanished is to be set again. */
static struct cod_named_numbers shares_in_force(const struct partitions *self)
{
	struct cod_named_numbers shares = { 0 };
	cod_each (share, self->shares) {
		const struct cod_partition *partition = cod_partitions_find(&self->known, share->name);
		if (!partition)
			continue;
		if (*cod_partition_setting(partition, COD_DEFAULT_MEMORY_KEY) ||
		    *cod_partition_setting(partition, "DefMemPerNode"))
			cod_named_numbers_set(&shares, share->name, share->value);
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
	if (!cod_slurm_set_partition(name, COD_DEFAULT_MEMORY_KEY, value, err))
		return false;

	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;

	struct cod_partition *partition = cod_partitions_find(&self.known, name);
	if (partition) {
		cod_pairs_set(&partition->settings, "DefMemPerNode", NULL);
		cod_pairs_set(&partition->settings, COD_DEFAULT_MEMORY_KEY, value);
	}
	cod_named_numbers_set(&self.shares, name, mib_per_cpu);
	return partitions_save(&self, err);
}

bool cod_partitions_list_named_nodes(struct cod_strings *host_lists, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_read(&self, err))
		return false;

	cod_each (partition, self.known)
		if (is_admins(&self, partition))
			cod_strings_add(host_lists, cod_partition_setting(partition, "Nodes"));
	return true;
}

static int64_t tier_of(const struct cod_partition *partition)
{
	return strtoll(cod_pairs_get(&partition->settings, "PriorityTier") ?: "1", NULL, 10);
}

bool cod_partitions_may_preempt(const char *name)
{
	AUTO_PARTITIONS(self);
	if (!partitions_read(&self, &(struct cod_error){ 0 }))
		return true;

	const struct cod_partition *partition = cod_partitions_find(&self.known, name);
	if (!partition || !self.preempts)
		return false;

	cod_each (other, self.known)
		if (tier_of(other) < tier_of(partition))
			return true;
	return false;
}

bool cod_partitions_keep_only_names(struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;

	cod_each (partition, self.known)
		cod_pairs_free(&partition->settings);
	cod_partitions_clear(&self.wanted);
	cod_partitions_clear(&self.loaded);
	cod_named_numbers_free(&self.shares);
	self.preempts = false;
	self.from_file = self.paused = true;
	self.paused_until_s = 0;
	return partitions_save(&self, err);
}

bool cod_partitions_list_earlier(struct cod_strings *names, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_read(&self, err))
		return false;

	cod_each (partition, self.known)
		if (!cod_partitions_find(&self.wanted, partition->name))
			cod_strings_add(names, partition->name);
	return true;
}

bool cod_partitions_forget(const char *name, struct cod_error *err)
{
	AUTO_PARTITIONS(self);
	if (!partitions_open(&self, err))
		return false;

	struct cod_partition *partition = cod_partitions_find(&self.known, name);
	if (!partition)
		return true;

	cod_schema_clear(&cod_partition_schema, partition);
	cod_list_remove(&self.known, partition);
	return partitions_save(&self, err);
}
