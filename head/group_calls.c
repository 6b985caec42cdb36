#include "head/group_calls.h"

#include "common/clock.h"
#include "common/thread.h"

#define LIST_GAP_MIN_MS 20
#define LIST_GAP_MAX_MS (30 * COD_SECOND)

struct worker {
	struct cod_group_calls *calls;
	struct cod_cluster *cluster; /* its own, as a cluster holds the provider's session */
	const char *group;           /* NULL for the one that lists */
	pthread_t thread;
	bool started;

	bool wanted;
	int64_t size;
	struct cod_strings instances; /* to remove; if there are none, the group is to grow */
};

struct cod_group_calls {
	const struct cod_group_provider *provider;
	struct cod_instance_cache *cache;
	void (*on_result)(void *context);
	void *context;

	pthread_mutex_t mutex;
	pthread_cond_t changed;
	bool stopping;
	struct worker *workers;
	size_t count;
};

static bool await_request(struct worker *worker, int64_t not_before)
{
	struct cod_group_calls *self = worker->calls;
	COD_LOCKED(self);
	while (!self->stopping && (!worker->wanted || cod_now_ms() < not_before))
		cod_thread_wait(&self->changed, &self->mutex, worker->wanted ? not_before : cod_now_ms() + COD_HOUR);
	worker->wanted = false;
	return !self->stopping;
}

static void *keep_listing(void *context)
{
	struct worker *worker = context;
	struct cod_group_calls *self = worker->calls;
	int64_t pace = cod_max(cod_provider_poll_ms(self->provider), LIST_GAP_MIN_MS);
	int64_t gap = 0;

	while (await_request(worker, cod_now_ms() + gap)) {
		cod_cleanup(cod_machines_clear) struct cod_machines machines = { 0 };
		struct cod_error err;
		int64_t began = cod_now_ms();
		bool listed = self->provider->list(worker->cluster, &machines, &err);
		cod_instance_cache_listed(self->cache, &machines, began, listed ? NULL : &err);
		self->on_result(self->context);

		gap = listed ? pace : cod_min(cod_max(2 * gap, pace), cod_min(100 * pace, LIST_GAP_MAX_MS));
	}
	return NULL;
}

static void *keep_resizing(void *context)
{
	struct worker *worker = context;
	struct cod_group_calls *self = worker->calls;
	while (await_request(worker, 0)) {
		struct cod_error err;
		bool done;
		if (worker->instances.count > 0)
			done = self->provider->remove(worker->cluster, &worker->instances, &err);
		else
			done = self->provider->grow(worker->cluster, worker->group, worker->size, &err);
		cod_strings_free(&worker->instances);

		cod_instance_cache_call_ended(self->cache, worker->group, worker->size, done ? NULL : &err);
		self->on_result(self->context);
	}
	return NULL;
}

static bool add_worker(struct cod_group_calls *self, const struct cod_node_config *config, const char *group,
                       struct cod_error *err)
{
	struct worker *worker = &self->workers[self->count++];
	*worker = (struct worker){ .calls = self, .cluster = cod_node_config_cluster(config), .group = group };
	worker->started = cod_thread_start(&worker->thread, group ? keep_resizing : keep_listing, worker);
	if (!worker->started)
		return cod_fail(err, COD_ERROR_TRY_AGAIN, "cannot start a thread to call the provider");
	return true;
}

bool cod_group_calls_start(const struct cod_node_config *config, const struct cod_group_provider *provider,
                           struct cod_instance_cache *cache, void (*on_result)(void *context), void *context,
                           struct cod_group_calls **ret, struct cod_error *err)
{
	cod_cleanup(cod_group_calls_stopp) struct cod_group_calls *self = cod_new(1, sizeof(*self));
	*self = (struct cod_group_calls){
		.provider = provider,
		.cache = cache,
		.on_result = on_result,
		.context = context,
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.workers = cod_new(1 + config->spec->groups.count, sizeof(struct worker)),
	};
	if (!add_worker(self, config, NULL, err))
		return false;

	cod_each (group, config->spec->groups)
		if (cod_group_autoscales(group) && !add_worker(self, config, group->name, err))
			return false;

	*ret = cod_take(self);
	return true;
}

void cod_group_calls_stop(struct cod_group_calls *self)
{
	pthread_mutex_lock(&self->mutex);
	self->stopping = true;
	pthread_cond_broadcast(&self->changed);
	pthread_mutex_unlock(&self->mutex);
	for (struct worker *worker = self->workers; worker < self->workers + self->count; worker++) {
		if (worker->started)
			pthread_join(worker->thread, NULL);
		cod_strings_free(&worker->instances);
		cod_cluster_free(worker->cluster);
	}
	free(self->workers);
	free(self);
}

static void request(struct cod_group_calls *self, const char *group, int64_t size, const struct cod_strings *instances)
{
	struct worker *worker = self->workers;
	while (group && !cod_equal(worker->group, group))
		worker++;
	COD_LOCKED(self);
	worker->wanted = true;
	worker->size = size;
	if (instances)
		cod_strings_extend(&worker->instances, cod_strings_argv(instances));
	pthread_cond_broadcast(&self->changed);
}

void cod_group_calls_list(struct cod_group_calls *self)
{
	request(self, NULL, 0, NULL);
}

void cod_group_calls_grow(struct cod_group_calls *self, const char *group, int64_t size)
{
	request(self, group, size, NULL);
}

void cod_group_calls_remove(struct cod_group_calls *self, const char *group, const struct cod_strings *instances)
{
	request(self, group, 0, instances);
}
