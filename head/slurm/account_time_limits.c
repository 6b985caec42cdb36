#include "head/slurm/account_time_limits.h"

#include "common/text.h"

/* A time that is not set is a very large number, so it is never the lowest. */
static const char script[] =
	"local function is_chosen(job, name, partition)\n"
	"	if not job.partition then return partition.flag_default == 1 end\n"
	"	return (',' .. job.partition .. ','):find(',' .. name .. ',', 1, true)\n"
	"end\n"
	"\n"
	"local function fit_time_limit(job, partitions)\n"
	"	if not next(limits) then return slurm.SUCCESS end\n"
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
	"end\n";

void cod_account_time_limits_add_lua(char **text, const struct cod_spec *spec)
{
	cod_append(text, "local limits = {} -- of the accounts, in minutes\n");
	cod_each (account, spec->accounts) {
		struct cod_optional minutes = cod_slurm_account_minutes(account);
		if (minutes.is_set)
			cod_append(text, "limits['%s'] = %lld\n", account->name, (long long)minutes.value);
	}
	cod_append(text, "\n%s", script);
}
