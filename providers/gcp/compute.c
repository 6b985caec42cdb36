#include "providers/gcp/compute.h"

#include "common/clock.h"
#include "common/crypto.h"

#define OPERATION_TIMEOUT_MS (30 * COD_MINUTE)

const struct cod_gcp_kind cod_gcp_networks = { "networks", "network", COD_GCP_GLOBAL };
const struct cod_gcp_kind cod_gcp_subnets = { "subnetworks", "subnet", COD_GCP_REGIONAL };
const struct cod_gcp_kind cod_gcp_firewalls = { "firewalls", "firewall rule", COD_GCP_GLOBAL };
const struct cod_gcp_kind cod_gcp_routers = { "routers", "router", COD_GCP_REGIONAL };
const struct cod_gcp_kind cod_gcp_addresses = { "addresses", "address", COD_GCP_REGIONAL };
const struct cod_gcp_kind cod_gcp_policies = { "resourcePolicies", "placement policy", COD_GCP_REGIONAL };
const struct cod_gcp_kind cod_gcp_templates = { "instanceTemplates", "instance template", COD_GCP_GLOBAL };
const struct cod_gcp_kind cod_gcp_groups = { "instanceGroupManagers", "instance group", COD_GCP_ZONAL };
const struct cod_gcp_kind cod_gcp_instances = { "instances", "instance", COD_GCP_ZONAL };
const struct cod_gcp_kind cod_gcp_disks = { "disks", "disk", COD_GCP_ZONAL };
const struct cod_gcp_kind cod_gcp_images = { "images", "image", COD_GCP_GLOBAL };
const struct cod_gcp_kind cod_gcp_types = { "machineTypes", "machine type", COD_GCP_ZONAL };

char *cod_gcp_path(const struct cod_account *account, const struct cod_gcp_kind *kind, const char *name)
{
	const char *scope = kind->scope == COD_GCP_ZONAL ? "zone" : "region";
	char *path = kind->scope == COD_GCP_GLOBAL
	                     ? cod_format("global/%s", kind->collection)
	                     : cod_format("%ss/%s/%s", scope, cod_account_setting(account, scope), kind->collection);
	if (name)
		cod_append(&path, "/%s", name);
	return path;
}

char *cod_gcp_own_path(const struct cod_account *account, const struct cod_gcp_kind *kind, const char *suffix)
{
	cod_autofree char *name = cod_account_resource_name(account, suffix);
	return cod_gcp_path(account, kind, name);
}

const char *cod_gcp_path_in(const char *link)
{
	const char *project = strstr(link, "projects/");
	const char *path = project ? strchr(project + strlen("projects/"), '/') : NULL;
	return path && cod_matches(path, "/(global|(regions|zones)/[a-z0-9-]+)/[A-Za-z]+/[a-z0-9-]+") ? path + 1 : "";
}

/* The URL of @request is a path. */
static bool call(struct cod_account *account, struct cod_api_request request, json_t **ret, struct cod_error *err)
{
	if (!*request.url)
		return cod_fail(err, COD_ERROR_MALFORMED, "GCP, %s: an earlier answer held a malformed link", request.what);
	/* On an instance it is the log-in that finds the project. */
	if (!cod_account_log_in(account, err))
		return false;
	cod_autofree char *url = cod_format("%s/projects/%s/%s", cod_json_text(account->session, "compute_url"),
	                                    cod_account_setting(account, "project-id"), request.url);
	request.url = url;
	return cod_api_json(account, &request, ret, err);
}

bool cod_gcp_get(struct cod_account *account, const char *what, const char *path, json_t **ret, struct cod_error *err)
{
	*ret = NULL;
	return call(account, (struct cod_api_request){ .what = what, .url = path }, ret, err) ||
	       err->kind == COD_ERROR_NOT_FOUND;
}

struct listing {
	const char *what, *method, *path, *member;
};

static bool fetch_page(struct cod_account *account, const void *context, const char *token, json_t *items,
                       char **ret_next, struct cod_error *err)
{
	const struct listing *listing = context;
	cod_autofree char *path = cod_copy(listing->path), *escaped = cod_url_escape(token ?: "");
	if (token)
		cod_append(&path, "%cpageToken=%s", strchr(path, '?') ? '&' : '?', escaped);
	json_auto_t *page = NULL;
	if (!call(account, (struct cod_api_request){ .what = listing->what, .method = listing->method, .url = path },
	          &page, err))
		return false;
	*ret_next = cod_copy(cod_json_text(page, "nextPageToken"));
	if (!cod_after(path, "aggregated/")) {
		json_array_extend(items, json_object_get(page, listing->member));
		return true;
	}
	/* An outage elsewhere is no matter, but one here must not pass for an empty list. */
	cod_json_each (place, json_object_get(page, "unreachables"))
		if (strstr(json_string_value(place) ?: "", cod_account_setting(account, "region")))
			return cod_api_fail(account, COD_ERROR_TRANSIENT, listing->what, json_string_value(place), err);
	const char *name;
	json_t *scope;
	json_object_foreach (json_object_get(page, "items"), name, scope)
		json_array_extend(items, json_object_get(scope, listing->member));
	return true;
}

bool cod_gcp_collect(struct cod_account *account, const char *what, const char *method, const char *path,
                     const char *member, json_t *items, struct cod_error *err)
{
	return cod_api_pages(account, fetch_page, &(struct listing){ what, method, path, member }, items, err);
}

json_t *cod_gcp_tags_of(const json_t *resource)
{
	return json_loads(cod_json_text(resource, "description"), 0, NULL);
}

bool cod_gcp_list_named(struct cod_account *account, const struct cod_gcp_kind *kind, const char *pattern,
                        json_t *items, struct cod_error *err)
{
	/* The head knows its zone, and asks too often for a search of them all. */
	bool everywhere = kind->scope != COD_GCP_GLOBAL && !account->on_head;
	cod_autofree char *what = cod_format("list each %s", kind->noun);
	cod_autofree char *filter = cod_format("name eq %s", pattern);
	cod_autofree char *escaped = cod_url_escape(filter);
	cod_autofree char *path =
		everywhere ? cod_format("aggregated/%s", kind->collection) : cod_gcp_path(account, kind, NULL);
	cod_append(&path, "?filter=%s%s", escaped, everywhere ? "&returnPartialSuccess=true" : "");
	return cod_gcp_collect(account, what, "GET", path, everywhere ? kind->collection : "items", items, err);
}

bool cod_gcp_list(struct cod_account *account, const struct cod_gcp_kind *kind, json_t *items, struct cod_error *err)
{
	cod_autofree char *pattern = cod_format("cod-.*%s%s", account->id ?: "", account->id ? ".*" : "");
	json_auto_t *all = json_array();
	if (!cod_gcp_list_named(account, kind, pattern, all, err))
		return false;
	cod_json_each (item, all) {
		json_auto_t *tags = cod_gcp_tags_of(item);
		if (!account->id || cod_equal(cod_json_text(tags, COD_TAG_ID), account->id))
			json_array_append(items, item);
	}
	return true;
}

static bool check_operation(struct cod_account *account, void *context, bool *ret_done, struct cod_error *err)
{
	json_t **operation = context, *fresh;
	if (!cod_equal(cod_json_text(*operation, "status"), "DONE")) {
		struct cod_api_request request = {
			.what = "follow an operation",
			.url = cod_gcp_path_in(cod_json_text(*operation, "selfLink")),
			.awaits_sight = true,
		};
		if (!call(account, request, &fresh, err))
			return false;
		json_decref(*operation);
		*operation = fresh;
	}
	*ret_done = cod_equal(cod_json_text(*operation, "status"), "DONE");
	return true;
}

/* With the request's id, GCP answers a repeat with the first one's operation. */
static bool operate(struct cod_account *account, struct cod_api_request request, struct cod_error *err)
{
	char id[33];
	cod_random_hex(16, id);
	cod_autofree char *path =
		cod_format("%s%crequestId=%.8s-%.4s-4%.3s-8%.3s-%.12s", request.url,
	                   strchr(request.url, '?') ? '&' : '?', id, id + 8, id + 12, id + 16, id + 20);
	cod_autofree char *awaited = cod_format("GCP to %s", request.what);
	request.url = *request.url ? path : "";
	json_auto_t *operation = NULL;
	if (!call(account, request, &operation, err) ||
	    !cod_api_await(account, awaited, OPERATION_TIMEOUT_MS, check_operation, &operation, err))
		return false;
	return !json_object_get(operation, "error") ||
	       cod_gcp_fail(account, request.what, cod_json_at(operation, "error.errors.0"), err);
}

bool cod_gcp_act(struct cod_account *account, const char *what, const char *path, const char *verb, const json_t *body,
                 struct cod_error *err)
{
	cod_autofree char *whole = cod_format("%s/%s", path, verb);
	return operate(account, (struct cod_api_request){ .what = what, .method = "POST", .url = whole, .json = body },
	               err);
}

bool cod_gcp_patch(struct cod_account *account, const char *what, const char *path, const json_t *body,
                   struct cod_error *err)
{
	return operate(account, (struct cod_api_request){ .what = what, .method = "PATCH", .url = path, .json = body },
	               err);
}

bool cod_gcp_insert(struct cod_account *account, const struct cod_gcp_kind *kind, const json_t *body,
                    struct cod_error *err)
{
	cod_autofree char *what = cod_format("create the %s", kind->noun), *path = cod_gcp_path(account, kind, NULL);
	return operate(account, (struct cod_api_request){ .what = what, .method = "POST", .url = path, .json = body },
	               err);
}

bool cod_gcp_delete(struct cod_account *account, const struct cod_gcp_kind *kind, const char *path,
                    struct cod_error *err)
{
	cod_autofree char *what = cod_format("delete the %s", kind->noun);
	return operate(account,
	               (struct cod_api_request){ .what = what, .method = "DELETE", .url = path, .fails_busy = true },
	               err);
}

bool cod_gcp_create(struct cod_account *account, const struct cod_gcp_kind *kind, const char *suffix,
                    const json_t *group, json_t *body, struct cod_error *err)
{
	json_auto_t *whole = cod_must(body), *tags = cod_account_tags(account, group);
	json_object_update_new(tags, cod_gcp_tags_of(body));
	cod_autofree char *name = cod_account_resource_name(account, suffix), *description = cod_json_dump(tags);
	cod_autofree char *what = cod_format("look for the %s", kind->noun), *path = cod_gcp_path(account, kind, name);
	json_auto_t *existing = NULL;
	/* A look comes first, since a project at its quota might refuse what it already has. */
	if (!cod_gcp_get(account, what, path, &existing, err) || existing)
		return existing != NULL;
	cod_json_set_text(whole, "name", name);
	cod_json_set_text(whole, "description", description);
	return cod_gcp_insert(account, kind, whole, err);
}

bool cod_gcp_remove_of(struct cod_account *account, const struct cod_gcp_kind *kind, const json_t *group,
                       bool *ret_found, struct cod_error *err)
{
	json_auto_t *items = json_array();
	if (!cod_gcp_list(account, kind, items, err))
		return false;
	*ret_found = false;
	bool all_gone = true;
	cod_json_each (item, items) {
		json_auto_t *tags = cod_gcp_tags_of(item);
		if (group && !cod_equal(cod_json_text(tags, COD_TAG_GROUP), cod_json_text(group, "name")))
			continue;
		*ret_found = true;
		all_gone &= cod_gcp_delete(account, kind, cod_gcp_path_in(cod_json_text(item, "selfLink")), err);
	}
	return all_gone;
}

bool cod_gcp_remove_all(struct cod_account *account, const struct cod_gcp_kind *kind, bool *ret_found,
                        struct cod_error *err)
{
	return cod_gcp_remove_of(account, kind, NULL, ret_found, err);
}

bool cod_gcp_find_clusters(struct cod_account *account, json_t *clusters, struct cod_error *err)
{
	/* A subnet or a router cannot outlast its network. */
	static const struct cod_gcp_kind *const kinds[] = { &cod_gcp_networks, &cod_gcp_firewalls, &cod_gcp_addresses,
		                                            &cod_gcp_policies, &cod_gcp_templates, &cod_gcp_groups,
		                                            &cod_gcp_instances };
	json_auto_t *items = json_array();
	for (size_t i = 0; i < COD_COUNT(kinds); i++)
		if (!cod_gcp_list(account, kinds[i], items, err))
			return false;
	cod_json_each (item, items) {
		json_auto_t *tags = cod_gcp_tags_of(item);
		json_array_append_new(clusters, json_pack("{s:s, s:s}", "id", cod_json_text(tags, COD_TAG_ID), "name",
		                                          cod_json_text(tags, COD_TAG_CLUSTER)));
	}
	return true;
}
