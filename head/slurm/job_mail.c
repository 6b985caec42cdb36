#include "head/slurm/job_mail.h"

#include "common/file.h"
#include "head/mail/spool.h"

/* The names of the users who have an email. It is apart from the filter, which changes only with a reconfigure. */
#define USERS_FILE "cod-mail-users"
#define USERS_PATH COD_SLURM_FOLDER "/" USERS_FILE

static const char program[] = "#!/bin/sh\nexport PATH=/usr/sbin:/usr/bin\nexec cod-head mail -- \"$@\"\n";

static const char check[] =
	"	local file = io.open('" USERS_PATH "')\n"
	"	if not file then return end\n"
	"	local known = file:read('*a')\n"
	"	file:close()\n"
	"	local passwd = read_lines('/etc/passwd')\n"
	"	-- Only the head knows whether a user of the site's directory has an email.\n"
	"	local function lacks_email(name)\n"
	"		if has_directory and not passwd:find('\\n' .. name .. ':', 1, true) then return false end\n"
	"		return not known:find('\\n' .. name .. '\\n', 1, true)\n"
	"	end\n"
	"	if given == nil or given == '' then\n"
	"		if has_mail_domain then return end\n"
	"		local uid = own_uid()\n"
	"		local name = uid and passwd:match('\\n([^:\\n]+):[^:\\n]*:' .. uid .. ':')\n"
	"		name = name or os.getenv('USER')\n"
	"		if name and lacks_email(name) then\n"
	"			slurm.log_info('--mail-type has no effect: the cluster has no email "
	"for you; add --mail-user')\n"
	"		end\n"
	"		return\n"
	"	end\n"
	"	for to in given:gmatch('[^,; ]+') do\n"
	"		local is_address = to:find(\"^[%w_][%w._%%+'=-]*@%w[%w.-]*$\")\n"
	"		if not is_address and lacks_email(to) then\n"
	"			slurm.log_info('--mail-user: %s gets no mail, as it is neither an "
	"address nor a user with one', to)\n"
	"		end\n"
	"	end\n";

bool cod_job_mail_uses_relay(const struct cod_spec *spec)
{
	return spec->mail && !cod_slurm_setting(spec, "MailProg");
}

static char *list_users(const struct cod_spec *spec)
{
	struct cod_bytes list = { 0 };
	cod_bytes_append(&list, "\n", 1);
	cod_each (user, spec->users) {
		if (!user->email)
			continue;
		cod_bytes_append(&list, user->name, strlen(user->name));
		cod_bytes_append(&list, "\n", 1);
	}
	return list.data;
}

bool cod_job_mail_prepare(const struct cod_spec *spec, struct cod_error *err)
{
	if (!spec->mail)
		return true;

	if (!cod_spool_prepare(err))
		return false;
	if (!cod_file_put(COD_MAIL_PROGRAM, program, 0755, err))
		return false;

	cod_autofree char *users = list_users(spec);
	return cod_file_put(USERS_PATH, users, 0644, err);
}

void cod_job_mail_add_node_files(const struct cod_spec *spec, struct cod_embedded_files *files)
{
	if (cod_job_mail_uses_relay(spec))
		*cod_list_add(files) = (struct cod_embedded_file){ cod_copy(USERS_FILE), list_users(spec) };
}

void cod_job_mail_add_filter(char **text, const struct cod_spec *spec)
{
	cod_append(text, "local has_mail_domain = %s\n", cod_slurm_setting(spec, "MailDomain") ? "true" : "false");
	cod_append(text, "local has_directory = %s\n", spec->directory ? "true" : "false");
	cod_append(text, "local function check_recipients(given)\n%send\n", cod_job_mail_uses_relay(spec) ? check : "");
}
