#include "head/slurm/account_time_limits.h"

#include "cluster/slurm_settings.h"
#include "common/file.h"
#include "head/slurm/plugins.h"

/* A time that is not set is a very large number, so it is never the lowest. */
static const char script[] =
	"local function is_chosen(job, name, partition)\n"
	"	if not job.partition then return partition.flag_default == 1 end\n"
	"	return (',' .. job.partition .. ','):find(',' .. name .. ',', 1, true)\n"
	"end\n"
	"\n"
	"function slurm_job_submit(job, partitions)\n"
	"	local account = (job.account or job.default_account or ''):lower()\n"
	"	local minutes = limits[account]\n"
	"	if not minutes then return slurm.SUCCESS end\n"
	"	if job.time_limit ~= slurm.NO_VAL then\n"
	"		if job.time_limit > minutes then\n"
	"			slurm.log_user('this job asks for more than the %d minutes that account %s allows, '\n"
	"				.. 'so it may never start; use a shorter --time', minutes, account)\n"
	"		end\n"
	"		return slurm.SUCCESS\n"
	"	end\n"
	"	for name, partition in pairs(partitions) do\n"
	"		if is_chosen(job, name, partition) then\n"
	"			minutes = math.min(minutes, partition.default_time, partition.max_time)\n"
	"		end\n"
	"	end\n"
	"	if minutes > 0 then job.time_limit = minutes end\n"
	"	return slurm.SUCCESS\n"
	"end\n"
	"\n"
	"function slurm_job_modify() return slurm.SUCCESS end\n";

static bool is_wanted(const struct cod_spec *spec)
{
	if (cod_slurm_setting(spec, "JobSubmitPlugins"))
		return false;

	cod_each (account, spec->accounts)
		if (cod_slurm_account_minutes(account).is_set)
			return cod_slurm_has_plugin(spec, "job_submit_lua");
	return false;
}

void cod_account_time_limits_add_settings(char **text, const struct cod_spec *spec)
{
	if (is_wanted(spec))
		cod_append(text, "JobSubmitPlugins=lua\n");
}

bool cod_account_time_limits_write_script(const struct cod_spec *spec, const char *folder, struct cod_error *err)
{
	if (!is_wanted(spec))
		return true;

	cod_autofree char *text = cod_copy("-- Written by cod-head. The accounts' time limits, in minutes.\n"
	                                   "local limits = {}\n");
	cod_each (account, spec->accounts) {
		struct cod_optional minutes = cod_slurm_account_minutes(account);
		if (minutes.is_set)
			cod_append(&text, "limits['%s'] = %lld\n", account->name, (long long)minutes.value);
	}
	cod_append(&text, "\n%s", script);

	cod_autofree char *path = cod_format("%s/job_submit.lua", folder);
	return cod_file_put(path, text, 0644, err);
}
