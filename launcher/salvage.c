#include "launcher/salvage.h"

#include "cluster/spec.h"
#include "common/progress.h"

static void set_id(struct cod_cluster *cluster, const char *id)
{
	snprintf(cluster->token.id, sizeof(cluster->token.id), "%.*s", COD_ID_DIGITS, id);
}

/* Such machines are found through the folder and not by the id, which then only names a kept home. */
static void make_up_id(struct cod_cluster *cluster)
{
	cod_autofree char *key_path = cod_cluster_path(cluster, COD_ADMIN_KEY_FILE ".pub");
	cod_autofree char *key = cod_file_text(key_path);
	char digits[COD_SHA256_HEX];
	if (key)
		cod_sha256(key, strlen(key), digits);
	else
		cod_random_hex(COD_ID_DIGITS / 2, digits);
	set_id(cluster, digits);
}

/* What is in the folder counts for more than what is left of the record. */
static const struct cod_provider *find_provider(struct cod_cluster *cluster)
{
	const struct cod_provider *named = NULL;
	for (const struct cod_provider *const *provider = cod_providers; *provider; provider++) {
		if ((*provider)->recognises && (*provider)->recognises(cluster))
			return *provider;
		if (cod_equal((*provider)->name, cod_json_text(cluster->spec, "provider")))
			named = *provider;
	}
	return named;
}

static bool fail_lost(const struct cod_cluster *cluster, const char *advice, struct cod_error *err)
{
	return cod_fail(err, COD_ERROR_MALFORMED,
	                "%s, and %s. If cluster %s has no machines left, remove the folder %s, which holds its keys",
	                cluster->damage, advice, cluster->name, cluster->folder);
}

/*
 * A launch refuses a name that is in use on the cloud, so the name there leads to the id. But that cluster may be
 * someone else's, launched after this one had gone: the user must ask for it, and it must not contradict the record.
 */
static bool find_on_cloud(const struct cod_remote *remote, bool was_asked, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	const struct cod_provider *provider = remote->provider;
	json_auto_t *found = NULL;
	if (!provider->service->find_clusters(provider, cluster->spec, &found, err))
		return cod_fail_within(err, "%s", cluster->damage);
	cod_autofree char *ids = NULL;
	cod_json_each (each, found) {
		if (!cod_equal(cod_json_text(each, "name"), cluster->name))
			continue;
		if (cod_equal(cod_json_text(each, "id"), cluster->token.id))
			return true;
		cod_append_item(&ids, ", ", cod_json_text(each, "id"));
	}

	/* The token follows the spec, so a record that has its id also has its place: the machines have gone. */
	bool has_id = *cluster->token.id;
	if (!ids && has_id && !cod_json_find(found, "id", cluster->token.id))
		return true;
	if (!ids)
		return fail_lost(cluster, "the cloud has no cluster of that name; is --region right?", err);
	if (was_asked && !has_id && !strchr(ids, ',')) {
		set_id(cluster, ids);
		return true;
	}
	cod_autofree char *advice = cod_format("cod cannot tell whether the cluster of that name on %s is this one; if "
	                                       "so, name it by its id (%s), with --provider %s and its --region",
	                                       provider->name, ids, provider->name);
	return fail_lost(cluster, advice, err);
}

bool cod_salvage(struct cod_remote *remote, const char *cloud, struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	const struct cod_provider *provider = find_provider(cluster);
	if (provider && cloud && !cod_equal(cloud, provider->name)) {
		remote->provider = provider;
		return true;
	}
	if (!provider && !cloud && !cod_cluster_was_launched(cluster))
		provider = cod_providers[0]; /* any will do, as none is ever asked about it */
	if (!provider && !cloud)
		return fail_lost(cluster,
		                 "does not say where the cluster is; for a cloud, give --provider and --region", err);
	if (!provider && !cod_provider_find_cloud(cloud, &provider, err))
		return false;
	remote->provider = provider;
	cod_json_set_text(cluster->spec, "provider", provider->name);

	if (provider->service && cod_cluster_was_launched(cluster)) {
		if (!find_on_cloud(remote, cloud, err))
			return false;
		/* A cloud goes by its tags alone for a cluster that has no folder, and trusts no spec. */
		cluster->remains = cod_take(cluster->folder);
	} else if (!*cluster->token.id) {
		make_up_id(cluster);
	}
	cod_note("Warning: %s. Cluster %s (%s) can only be stopped, or deleted, with --keep-home to keep its files.",
	         cluster->damage, cluster->name, cluster->token.id);
	return true;
}
