#include "launcher/ops/head_update.h"

#include "launcher/ops/head_call.h"
#include "launcher/ops/replace_head.h"
#include "launcher/ops/sync.h"
#include "launcher/ops/update.h"

static const struct cod_spec *spec_of_present_head(const struct cod_cluster *cluster)
{
	const struct cod_pending_update *pending = cluster->record.definition.update;
	return pending && pending->head_spec ? pending->head_spec : cluster->spec;
}

static bool needs_machine(const struct cod_remote *remote, const struct cod_spec *wanted)
{
	struct cod_diff_rules rules = cod_update_rules(remote);
	return cod_spec_needs_new_head(spec_of_present_head(remote->cluster), wanted, &rules);
}

bool cod_head_update_find_need(const struct cod_remote *remote, const struct cod_spec *wanted, enum cod_head_need *ret,
                               struct cod_error *err)
{
	*ret = needs_machine(remote, wanted) ? COD_HEAD_NEEDS_MACHINE : COD_HEAD_STAYS;
	if (!wanted->accounting && !wanted->directory)
		return true;

	struct cod_software software = { 0 };
	if (!cod_head_ask(remote, &cod_route_software, NULL, &software, err))
		return false;

	if ((wanted->accounting && !software.has_database) || (wanted->directory && !software.has_sssd))
		*ret = COD_HEAD_NEEDS_IMAGE;
	return true;
}

bool cod_head_update_explain(const struct cod_remote *remote, const struct cod_spec *wanted, enum cod_head_need need,
                             char **text, struct cod_error *err)
{
	if (need == COD_HEAD_STAYS)
		return true;

	cod_autofree char *sessions = NULL;
	if (!cod_describe_head_sessions(remote, &sessions, err))
		return false;

	cod_append(text, "The head is replaced");
	if (need == COD_HEAD_NEEDS_IMAGE && !wanted->stock)
		cod_append(text, " by one on the image %s", wanted->image);
	cod_append(text, ". Batch jobs keep running, but Slurm and /home are unavailable in the meantime.\n%s",
	           sessions);
	return true;
}

void cod_head_update_note(const struct cod_remote *remote, const struct cod_spec *wanted)
{
	struct cod_pending_update *pending = remote->cluster->record.definition.update;
	if (!pending->head_spec && needs_machine(remote, wanted))
		pending->head_spec = cod_spec_copy(remote->cluster->spec);
}

bool cod_head_update_run(const struct cod_remote *remote, const struct cod_image_file *image_file,
                         struct cod_error *err)
{
	struct cod_cluster *cluster = remote->cluster;
	enum cod_head_need need;
	if (!cod_head_update_find_need(remote, cluster->spec, &need, err))
		return false;

	if (need == COD_HEAD_STAYS) {
		cod_spec_free(cod_take(cluster->record.definition.update->head_spec));
		return true;
	}

	cod_autospec struct cod_spec *earlier = cod_spec_copy(spec_of_present_head(cluster));
	struct cod_head_replacement replacement = {
		.remote = remote,
		.earlier = earlier,
		.changes_image = need == COD_HEAD_NEEDS_IMAGE,
		.image_file = need == COD_HEAD_NEEDS_IMAGE ? image_file : NULL,
	};
	return cod_replace_head(&replacement, err);
}
