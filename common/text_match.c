/* cod_matches(), and its cache of compiled patterns. */
#include "common/map.h"

#include <pthread.h>
#include <regex.h>

/* Nearly all patterns are constants. The limit is for the few that are put together at run time. */
#define CACHED_MAX 256

/* Each thread has its own, so there is no lock to wait for, nor one that a fork could leave held. */
struct cache {
	struct cod_map by_pattern;
	regex_t compiled[CACHED_MAX];
	size_t count;
};

static pthread_key_t cache_key;

static void cache_empty(struct cache *cache)
{
	for (size_t i = 0; i < cache->count; i++)
		regfree(&cache->compiled[i]);
	cod_map_free(&cache->by_pattern);
	cache->count = 0;
}

static void cache_free(void *cache)
{
	cache_empty(cache);
	free(cache);
}

static void make_cache_key(void)
{
	if (pthread_key_create(&cache_key, cache_free) != 0)
		abort();
}

static struct cache *own_cache(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_cache_key);

	struct cache *cache = pthread_getspecific(cache_key);
	if (!cache) {
		cache = cod_new(1, sizeof(*cache));
		pthread_setspecific(cache_key, cache);
	}
	return cache;
}

static const regex_t *compile(const char *pattern)
{
	struct cache *cache = own_cache();
	regex_t *compiled = cod_map_get(&cache->by_pattern, pattern);
	if (compiled)
		return compiled;

	if (cache->count == CACHED_MAX)
		cache_empty(cache);

	compiled = &cache->compiled[cache->count++];
	cod_autofree char *anchored = cod_format("^(%s)$", pattern);
	if (regcomp(compiled, anchored, REG_EXTENDED | REG_NOSUB) != 0)
		abort(); /* no pattern comes from outside the program */

	cod_map_put(&cache->by_pattern, pattern, compiled);
	return compiled;
}

bool cod_matches(const char *text, const char *pattern)
{
	return text && regexec(compile(pattern), text, 0, NULL, 0) == 0;
}
