#include "head/slurm/job_submit.h"

#include "cluster/slurm_settings.h"
#include "common/file.h"
#include "head/slurm/account_time_limits.h"
#include "head/slurm/plugins.h"

#define SCRIPT_NAME "job_submit.lua"

/*
 * Slurm puts these texts into the job log and into squeue's columns unquoted, so no reader could tell a forged record
 * from a real one. A name is only a label and can be mended, but the others mean something and are refused.
 */
static const char script[] =
	"local misleading = {\n"
	"	{ field = 'work_dir', title = 'working directory', patterns = { '\\n', ' ReservationName=' } },\n"
	"	{ field = 'account', title = 'account', patterns = { '\\n', '|', ' %a+=' } },\n"
	"	{ field = 'wckey', title = 'wckey', patterns = { '\\n', ' %a+=' } },\n"
	"}\n"
	"\n"
	"local function check_texts(job)\n"
	"	for _, text in ipairs(misleading) do\n"
	"		for _, pattern in ipairs(text.patterns) do\n"
	"			local found = (job[text.field] or ''):match(pattern)\n"
	"			if found then\n"
	"				slurm.log_user('%s', 'the ' .. text.title .. ' of a job cannot contain '\n"
	"					.. (found == '\\n' and 'a line break' or \"'\" .. found .. \"'\"))\n"
	"				return slurm.ERROR\n"
	"			end\n"
	"		end\n"
	"	end\n"
	"	if job.name then\n"
	"		local name = job.name:gsub('\\n', ' '):gsub(' JobState=', '_JobState=')\n"
	"		if name ~= job.name then job.name = name end\n"
	"	end\n"
	"	return slurm.SUCCESS\n"
	"end\n"
	"\n"
	"function slurm_job_submit(job, partitions)\n"
	"	if check_texts(job) ~= slurm.SUCCESS then return slurm.ERROR end\n"
	"	return fit_time_limit(job, partitions)\n"
	"end\n"
	"\n"
	"function slurm_job_modify(change) return check_texts(change) end\n";

/* A script counts without the setting, which an included file or a hook may give. */
static bool has_users_own(const struct cod_spec *spec)
{
	cod_each (file, spec->slurm_files)
		if (cod_equal(file->name, SCRIPT_NAME))
			return true;
	return cod_slurm_setting(spec, "JobSubmitPlugins") != NULL;
}

static bool is_wanted(const struct cod_spec *spec)
{
	return !has_users_own(spec) && cod_slurm_has_plugin(spec, "job_submit_lua");
}

void cod_job_submit_add_settings(char **text, const struct cod_spec *spec)
{
	if (is_wanted(spec))
		cod_append(text, "JobSubmitPlugins=lua\n");
}

bool cod_job_submit_write_script(const struct cod_spec *spec, const char *folder, struct cod_error *err)
{
	if (!is_wanted(spec))
		return true;

	cod_autofree char *text = cod_copy("-- Written by cod-head.\n");
	cod_account_time_limits_add_lua(&text, spec);
	cod_append(&text, "\n%s", script);

	cod_autofree char *path = cod_format("%s/" SCRIPT_NAME, folder);
	return cod_file_put(path, text, 0644, err);
}
