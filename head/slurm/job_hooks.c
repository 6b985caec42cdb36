/*
 * A requeued job must keep its earlier output, and a new job must start its file empty. Slurm has one switch for both,
 * JobFileAppend, and nothing can change a job's open mode after it has been submitted. So cod turns appending on, and
 * empties the files on a job's first run: the task prolog does it for a batch script, and the filter for srun.
 */
#include "head/slurm/job_hooks.h"

#include "cluster/protocol.h"
#include "cluster/slurm_settings.h"
#include "common/file.h"
#include "head/slurm/job_mail.h"
#include "head/slurm/job_settings.h"
#include "head/slurm/plugins.h"
#include "system/user_entries.h"

#define TASK_PROLOG "cod-task-prolog"
#define FILTER "cli_filter.lua"

/*
 * It runs as the job's user. The environment may be that of another job, which submitted this one, so the step is told
 * by the parent's title, and the first run by asking slurmctld. Whatever goes wrong leaves the files as they are.
 */
static const char task_prolog[] =
	"#!/bin/sh\n"
	"# Written by cod-head. On a batch job's first run, this empties the files that Slurm has opened to append.\n"
	"empty_output() (\n"
	"	PATH=/usr/local/bin:/usr/bin:/bin\n"
	"	job=$(timeout 30 scontrol show job \"$SLURM_JOB_ID\" | sed -n \"/^JobId=$SLURM_JOB_ID /,/^\\$/p\")\n"
	"	case $job in *' Restarts=0 '*) ;; *) exit ;; esac\n"
	"	echo 'unset SLURM_RESTART_COUNT'\n"
	"	[ \"$SLURM_OPEN_MODE\" != a ] || exit\n"
	"	field() { printf '%s\\n' \"$job\" | sed -n \"s/^   $1=//p\"; }\n"
	"	# If Slurm could not enter the job's folder, it has already said so in the file.\n"
	"	[ \"$(field WorkDir)\" -ef . ] || exit\n"
	"	for stream in StdOut StdErr; do\n"
	"		# scontrol leaves these patterns to the node.\n"
	"		file=$(field $stream | sed \"s/%N/$SLURMD_NODENAME/g; s/%s/batch/g; s/%[nt]/0/g\")\n"
	"		[ -f \"$file\" ] && true >\"$file\"\n"
	"	done\n"
	")\n"
	"read -r parent </proc/$PPID/cmdline\n"
	"case $parent in *.batch]*) empty_output 2>/dev/null ;; esac\n";

/* A node's name has no domain that no_proxy could name, so a job is told of each of its nodes, up to a few kilobytes.
 */
static const char proxy_exceptions[] =
	"nodes=$(timeout 30 scontrol show hostnames \"$SLURM_JOB_NODELIST\" 2>/dev/null | head -n 200 | paste -sd,)\n"
	"case ,$no_proxy, in *,\"$nodes\",*) ;; *)\n"
	"	echo \"export no_proxy=${no_proxy:+$no_proxy,}$nodes\"\n"
	"	echo \"export NO_PROXY=${NO_PROXY:+$NO_PROXY,}$nodes\"\n"
	"esac\n";

static const char filter[] =
	"-- Slurm has several words for an option that was left out.\n"
	"local left_out = { [''] = true, ['0'] = true, unset = true, none = true, notset = true,\n"
	"	['invalid-context'] = true }\n"
	"local function is_given(value)\n"
	"	return value ~= nil and not left_out[value:lower()]\n"
	"end\n"
	"\n"
	"local function refuse(reason)\n"
	"	slurm.log_error('%s', reason)\n"
	"	return slurm.ERROR\n"
	"end\n"
	"\n"
	"-- The components of such a step share their files, so Slurm always appends to them.\n"
	"local function is_heterogeneous(options)\n"
	"	local file = io.open('/proc/self/cmdline')\n"
	"	local words = file and file:read('*a') or ''\n"
	"	if file then file:close() end\n"
	"	return words:find('\\0:\\0', 1, true) or (options['het-group'] or ''):find('%d[,-]')\n"
	"end\n"
	"\n"
	"local function empty_output_on_first_run(options)\n"
	"	if is_given(options['open-mode']) or is_given(os.getenv('SLURM_RESTART_COUNT')) then return end\n"
	"	if not is_heterogeneous(options) then options['open-mode'] = 'truncate' end\n"
	"end\n"
	"\n"
	"-- Of a list such as 1-99:2,200%10. A job that is no array counts as one.\n"
	"local function count_tasks(indices)\n"
	"	local count = 0\n"
	"	for range in indices:gsub('%%.*', ''):gmatch('[^,]+') do\n"
	"		local first, last, step = range:match('(%d+)-(%d+):?(%d*)')\n"
	"		count = count + (first and math.floor((last - first) / math.max(tonumber(step) or 1, 1)) + 1 "
	"or 1)\n"
	"	end\n"
	"	return count\n"
	"end\n"
	"\n"
	"local function count_queued_jobs(posix)\n"
	"	local squeue = posix.popen({ 'env', 'SLURM_BITSTR_LEN=0',\n"
	"		'squeue', '--me', '--all', '--noheader', '--format=%K' }, 'r')\n"
	"	local blocks = {}\n"
	"	repeat\n"
	"		local block = posix.read(squeue.fd, 65536) or ''\n"
	"		blocks[#blocks + 1] = block\n"
	"	until block == ''\n"
	"	posix.pclose(squeue)\n"
	"	local count = 0\n"
	"	for indices in table.concat(blocks):gmatch('%S+') do count = count + count_tasks(indices) end\n"
	"	return count\n"
	"end\n"
	"\n"
	"local function check_array(indices)\n"
	"	local wanted = count_tasks(indices)\n"
	"	if wanted < 100 or wanted > jobs_per_user then return slurm.SUCCESS end\n"
	"	-- An existing machine may lack the library, which is no reason to refuse the job.\n"
	"	local has_posix, posix = pcall(require, 'posix')\n"
	"	if not has_posix then\n"
	"		slurm.log_info('your queued jobs are not counted, as this machine lacks lua-posix')\n"
	"		return slurm.SUCCESS\n"
	"	end\n"
	"	local queued = count_queued_jobs(posix)\n"
	"	if queued + wanted <= jobs_per_user then return slurm.SUCCESS end\n"
	"	return refuse(('you have %d jobs in the queue, and %d more would pass the %d that one user may have')\n"
	"		:format(queued, wanted, jobs_per_user))\n"
	"end\n"
	"\n"
	"-- A locked user cannot log in, but a job that is being ended could still submit its successor.\n"
	"local function is_locked()\n"
	"	local uid = own_uid()\n"
	"	return uid and read_lines('" COD_LOCKED_UIDS_PATH "'):find('\\n' .. uid .. '\\n', 1, true)\n"
	"end\n"
	"\n"
	"local function succeed() return slurm.SUCCESS end\n"
	"local users_own = slurm_cli_pre_submit or succeed\n"
	"slurm_cli_setup_defaults = slurm_cli_setup_defaults or succeed\n"
	"slurm_cli_post_submit = slurm_cli_post_submit or succeed\n"
	"\n"
	"function slurm_cli_pre_submit(options, offset)\n"
	"	if is_locked() then return refuse('your account is locked; ask an admin') end\n"
	"	local verdict = users_own(options, offset) or slurm.SUCCESS\n"
	"	if verdict ~= slurm.SUCCESS then return verdict end\n"
	"	if manages_output and options.type == 'srun' then empty_output_on_first_run(options) end\n"
	"	if is_given(options['mail-type']) then check_recipients(options['mail-user']) end\n"
	"	for option, reason in pairs(refused) do\n"
	"		if is_given(options[option]) then return refuse('--' .. option .. ': ' .. reason) end\n"
	"	end\n"
	"	for option, reason in pairs(ignored) do\n"
	"		if is_given(options[option]) then slurm.log_info('--%s has no effect: %s', option, reason) "
	"end\n"
	"	end\n"
	"	if jobs_per_user > 0 and options.type == 'sbatch' and is_given(options.array) then\n"
	"		return check_array(options.array)\n"
	"	end\n"
	"	return slurm.SUCCESS\n"
	"end\n";

static const struct cod_embedded_file *find_file(const struct cod_spec *spec, const char *name)
{
	cod_each (file, spec->slurm_files)
		if (cod_equal(file->name, name))
			return file;
	return NULL;
}

/* A user who sets JobFileAppend gets Slurm's own behaviour. */
static bool manages_output(const struct cod_spec *spec)
{
	return !cod_slurm_setting(spec, "JobFileAppend");
}

static bool has_users_own_filter(const struct cod_spec *spec)
{
	return strstr(cod_slurm_setting(spec, "CliFilterPlugins") ?: "", "lua");
}

void cod_job_hooks_add_settings(char **text, const struct cod_spec *spec)
{
	if (manages_output(spec))
		cod_append(text, "JobFileAppend=1\nTaskProlog=" COD_SLURM_FOLDER "/" TASK_PROLOG "\n");
	if (!has_users_own_filter(spec) && cod_slurm_has_plugin(spec, "cli_filter_lua"))
		cod_append(text, "CliFilterPlugins=lua\n");
}

bool cod_job_hooks_take_over(const struct cod_spec *spec, const char *key)
{
	return manages_output(spec) && strcasecmp(key, "TaskProlog") == 0;
}

static char *task_prolog_text(const struct cod_spec *spec)
{
	const char *users_own = cod_slurm_setting(spec, "TaskProlog");
	const char *for_proxy = spec->proxy ? proxy_exceptions : "";
	if (!users_own)
		return cod_format("%s%sexit 0\n", task_prolog, for_proxy);
	cod_autofree char *quoted = cod_shell_quote(users_own);
	return cod_format("%s%sexec %s\n", task_prolog, for_proxy, quoted);
}

static void add_reason(char **text, const char *table, const char *option, const char *reason)
{
	cod_append(text, "%s['%s'] = \"%s\"\n", table, option, reason);
}

/* Slurm accepts these options, and then drops them without a word or fails with none. */
static void add_unavailable_options(char **text, const struct cod_spec *spec, bool real_machines)
{
	cod_append(text, "local refused, ignored = {}, {}\n");
	if (!find_file(spec, "oci.conf"))
		add_reason(text, "refused", "container", "Slurm has no oci.conf here; run podman in the job instead");
	if (spec->derived.head_is_existing)
		add_reason(text, "refused", "tmp", "Slurm is not told how large these machines' disks are");

	/* A script that was written for another cluster does its work without these, so it may run. */
	cod_autofree char *mail_program = cod_job_settings_mail_program(spec);
	if (!mail_program) {
		add_reason(text, "ignored", "mail-type", "this cluster has no mail relay");
		add_reason(text, "ignored", "mail-user", "this cluster has no mail relay");
	}
	if (!spec->accounting)
		add_reason(text, "ignored", "qos", "this cluster has no accounting");
	if (!cod_slurm_setting(spec, "BurstBufferType"))
		add_reason(text, "ignored", "bb", "this cluster has no burst buffer");
	if (!cod_slurm_setting(spec, "AcctGatherProfileType"))
		add_reason(text, "ignored", "profile", "this cluster gathers no profiles");
	if (real_machines || cod_slurm_setting(spec, "TaskPlugin"))
		return;
	for (const char *const *option = COD_ARGV("cpu-bind", "cpu-freq", "mem-bind"); *option; option++)
		add_reason(text, "ignored", *option, "local machines share this computer's processors");
}

/* The filter and the check of mail both use these. */
static const char filter_helpers[] =
	"local function read_lines(path)\n"
	"	local file = io.open(path)\n"
	"	local text = file and file:read('*a') or ''\n"
	"	if file then file:close() end\n"
	"	return '\\n' .. text\n"
	"end\n"
	"local function own_uid() return read_lines('/proc/self/status'):match('\\nUid:%s*(%d+)') end\n";

/* Slurm loads one script, so the user's own becomes its start. Its lines keep their numbers for error messages. */
static char *filter_text(const struct cod_spec *spec, bool real_machines)
{
	const struct cod_embedded_file *file = has_users_own_filter(spec) ? find_file(spec, FILTER) : NULL;
	const char *users_own = file && file->text ? file->text : "";
	char *text = cod_format("(function() %s%s\nend)()\n", *users_own == '#' ? "--" : "", users_own);
	cod_append(&text, "-- Written by cod-head. Above is the cluster file's own " FILTER ", if it has one.\n");
	cod_append(&text, "local manages_output = %s\n", manages_output(spec) ? "true" : "false");
	cod_append(&text, "local jobs_per_user = %d\n", cod_job_settings_jobs_per_user(spec));
	add_unavailable_options(&text, spec, real_machines);
	cod_append(&text, "%s", filter_helpers);
	cod_job_mail_add_filter(&text, spec);
	cod_append(&text, "\n%s", filter);
	return text;
}

bool cod_job_hooks_write_files(const struct cod_spec *spec, bool real_machines, const char *folder,
                               struct cod_error *err)
{
	cod_autofree char *prolog_path = cod_format("%s/" TASK_PROLOG, folder);
	cod_autofree char *prolog = task_prolog_text(spec);
	if (!cod_file_put(prolog_path, prolog, 0755, err))
		return false;

	cod_autofree char *filter_path = cod_format("%s/" FILTER, folder);
	cod_autofree char *lua = filter_text(spec, real_machines);
	return cod_file_put(filter_path, lua, 0644, err);
}

/* Slurm itself hands the filter to the nodes, but not a task prolog. */
void cod_job_hooks_node_files(const struct cod_spec *spec, struct cod_embedded_files *ret)
{
	*ret = (struct cod_embedded_files){ 0 };
	cod_each (file, spec->slurm_files)
		cod_schema_copy(&cod_embedded_file_schema, file, cod_list_add(ret));
	*cod_list_add(ret) = (struct cod_embedded_file){ cod_copy(TASK_PROLOG), task_prolog_text(spec) };
	cod_job_mail_add_node_files(spec, ret);
}
