#include "head/slurm/partition_needs.h"

#include "common/process.h"
#include "head/alerts.h"
#include "head/slurm/associations.h"
#include "head/slurm/scontrol.h"

#define ALERT_KIND "partition"

static void list_allowed_accounts(const struct cod_spec *spec, struct cod_strings *accounts)
{
	cod_each_spec_partition (partition, spec)
		cod_each (account, partition.policy->allow_accounts)
			if (!cod_equal(*account, COD_ALL_ACCOUNTS))
				cod_strings_add_once(accounts, *account);
}

static bool names_a_qos(const struct cod_spec *spec)
{
	cod_each_spec_partition (partition, spec)
		if (cod_pairs_get(&partition.policy->slurm, "QoS"))
			return true;
	return false;
}

bool cod_partitions_enter_accounts(const struct cod_spec *spec, struct cod_error *err)
{
	cod_autostrings struct cod_strings lacking = { 0 };
	list_allowed_accounts(spec, &lacking);
	if (lacking.count == 0)
		return true;

	cod_autofree char *cluster = cod_format("cluster=%s", spec->name);
	struct cod_command list = { .argv = COD_ARGV("sacctmgr", "--noheader", "--parsable2", "show", "association",
		                                     cluster, "user=", "format=account") };
	cod_autofree char *present = NULL;
	if (!cod_process_run(&list, &present, err))
		return false;

	for (char *rest = present, *account; (account = strsep(&rest, "\n"));)
		cod_strings_remove(&lacking, account);
	if (lacking.count == 0)
		return true;

	cod_autofree char *names = cod_strings_join(cod_strings_argv(&lacking), ",");
	cod_autofree char *which = cod_format("name=%s", names);
	return cod_sacctmgr(COD_ARGV("add", "account", which, cluster), err);
}

bool cod_partitions_mend_qos(const struct cod_spec *spec, struct cod_error *err)
{
	cod_cleanup(cod_partitions_clear) struct cod_partitions live = { 0 };
	if (names_a_qos(spec) && !cod_slurm_read_partitions(&live, err))
		return false;

	cod_autostrings struct cod_strings lacking = { 0 };
	cod_each_spec_partition (wanted, spec) {
		const char *qos = cod_pairs_get(&wanted.policy->slurm, "QoS");
		const struct cod_partition *partition = cod_partitions_find(&live, wanted.name);
		if (!qos || !partition || *cod_partition_setting(partition, "QoS"))
			continue;
		if (cod_slurm_set_partition(wanted.name, "QoS", qos, &(struct cod_error){ 0 }))
			continue;

		cod_strings_add(&lacking, wanted.name);
		cod_alert_raise(ALERT_KIND, wanted.name,
		                "Partition %s runs without its QOS, since Slurm does not take it. Create it with "
		                "'sacctmgr add qos %s'.",
		                wanted.name, qos);
	}
	cod_alerts_lift_others(ALERT_KIND, &lacking);
	return true;
}
