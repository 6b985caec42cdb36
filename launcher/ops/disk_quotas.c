#include "launcher/ops/disk_quotas.h"

#include "cluster/disk_quotas.h"
#include "common/progress.h"

/* @status may be NULL. */
static char *explain_gap(const struct cod_provider *provider, const struct cod_spec *spec,
                         const struct cod_status *status)
{
	if (!provider->can.has_home_volume)
		return cod_disk_quotas_explain_gap(spec, COD_HOME_FOLDER_ONLY);

	bool lacks_quotas = status && status->disks.home_lacks_quotas;
	return cod_disk_quotas_explain_gap(spec, lacks_quotas ? COD_HOME_WITHOUT_QUOTAS : COD_HOME_WITH_QUOTAS);
}

void cod_disk_quotas_foresee(const struct cod_provider *provider, const struct cod_spec *spec,
                             struct cod_strings *warnings)
{
	cod_autofree char *gap = explain_gap(provider, spec, NULL);
	if (gap)
		cod_strings_add(warnings, gap);
}

void cod_disk_quotas_warn_unforeseen(const struct cod_remote *remote, const struct cod_status *status)
{
	cod_autofree char *foreseen = explain_gap(remote->provider, remote->cluster->spec, NULL);
	const char *said = status->disks.not_enforced;
	if (!said || cod_equal(said, foreseen))
		return;

	cod_autofree char *text = cod_printable(cod_copy(said));
	cod_note("Warning: %s", text);
}

void cod_disk_quotas_warn(const struct cod_remote *remote, const struct cod_spec *spec, const struct cod_status *status)
{
	cod_autofree char *gap = explain_gap(remote->provider, spec, status);
	if (gap)
		cod_note("Warning: %s", gap);
}

void cod_disk_quotas_ask_and_warn(const struct cod_remote *remote)
{
	cod_auto(cod_status, status);
	cod_status_read(remote, &status, &(struct cod_error){ 0 });
	cod_disk_quotas_warn(remote, remote->cluster->spec, &status);
}
