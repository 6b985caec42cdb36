#include "providers/oci/job_identity.h"

bool cod_oci_job_tags(const struct cod_group *group, json_t **ret, struct cod_error *err)
{
	*ret = NULL;
	if (!group || cod_is_empty(group->identity))
		return true;

	/* The namespace goes into the head's policy, between quotes. */
	const char *space = group->identity;
	if (!cod_matches(space, "[A-Za-z0-9_-]{1,100}\\.[A-Za-z0-9_-]{1,100}=.{1,256}"))
		return cod_fail_usage(err,
		                      "group %s: identity: on OCI, give the defined tag that your dynamic group "
		                      "matches, as NAMESPACE.KEY=VALUE",
		                      group->name);

	const char *key = strchr(space, '.') + 1;
	const char *value = strchr(key, '=') + 1;
	*ret = json_pack("{s#:{s#:s}}", space, (int)(key - space - 1), key, (int)(value - key - 1), value);
	return true;
}
