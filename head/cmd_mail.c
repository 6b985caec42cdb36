/* cod-head mail, which is Slurm's MailProg, and cod-head test-alert, for a cluster that has no launcher. */
#include "head/cmd_mail.h"

#include "cluster/alert_api.h"
#include "head/api/table.h"
#include "head/mail/job_letter.h"
#include "head/mail/spool.h"

static bool spool_mail(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_autostrings struct cod_strings words = { 0 };
	cod_strings_extend(&words, (const char *const *)arguments->command);
	if (words.count != 3 || !cod_equal(words.items[0], "-s") || !*words.items[1])
		return cod_fail_usage(err, "use: mail -- -s SUBJECT RECIPIENTS");

	const char *uid = getenv("SLURM_JOB_UID");
	if (!cod_matches(uid, "[0-9]{1,10}"))
		return cod_fail_usage(err, "SLURM_JOB_UID must say whose job the mail is about");

	cod_cleanup(cod_letters_clear) struct cod_letters letters = { 0 };
	cod_job_letters_make(words.items[1], words.items[2], &letters);
	cod_each (letter, letters)
		if (!cod_spool_add(uid, letter, err))
			return false;
	return true;
}

const struct cod_verb cod_head_mail_verb = {
	.name = "mail",
	.usage = "-- -s SUBJECT RECIPIENTS",
	.summary = "Put a mail about a job into the spool; Slurm runs this as its MailProg",
	.examples = "  SLURM_JOB_UID=2001 cod-head mail -- -s 'Slurm Job_id=7 Ended' ada@example.org\n",
	.takes_command = true,
	.run = spool_mail,
};

static bool test_alert(struct cod_arguments *arguments, struct cod_error *err)
{
	cod_auto(cod_alert_test, test);
	if (!cod_head_api_call(&cod_route_test_alert, NULL, &test, err))
		return false;

	cod_autofree char *text = cod_alert_test_text(&test);
	fputs(text, stdout);
	if (!cod_alert_test_has_passed(&test))
		arguments->exit_status = COD_EXIT_FAILURE;
	return true;
}

const struct cod_verb cod_head_test_alert_verb = {
	.name = "test-alert",
	.summary = "Send a test alert by mail and to the webhook, and say how each has fared",
	.examples = "  sudo cod-head test-alert\n",
	.run = test_alert,
};
