/* A job's name, --mail-user and the rest of what slurmctld tells its MailProg, on their way into a message. */
#include "head/mail/job_letter.h"
#include "tests/fuzz/fuzz.h"

#define SMTP_LINE_MAX 998
#define OWN_HEADERS                                                                                                    \
	"(Date|From|To|Message-ID|Subject|Auto-Submitted|MIME-Version|Content-Type|Content-Transfer-Encoding): .*|"    \
	" =\\?UTF-8\\?B\\?[A-Za-z0-9+/=]+\\?="

static void check_message(char *message)
{
	bool is_in_body = false;
	for (char *line = message, *end; *line; line = end + 2) {
		end = strstr(line, "\r\n");
		fuzz_check(end && end - line <= SMTP_LINE_MAX);
		*end = '\0';
		for (const char *at = line; *at; at++)
			fuzz_check(*at >= ' ' && *at <= '~');

		is_in_body |= !*line;
		fuzz_check(is_in_body || cod_matches(line, OWN_HEADERS));
	}
	fuzz_check(is_in_body);
}

void fuzz_target(const struct fuzz_input *input)
{
	(void)input;
	const char *subject = fuzz_text("subject");
	if (cod_is_empty(subject))
		return;

	cod_cleanup(cod_letters_clear) struct cod_letters letters = { 0 };
	cod_job_letters_make(subject, fuzz_text("recipients") ?: "", &letters);
	fuzz_check(letters.count <= COD_JOB_RECIPIENTS_MAX);
	cod_each (letter, letters) {
		cod_autofree char *stored = cod_schema_dump(&cod_letter_schema, letter);
		cod_auto(cod_letter, loaded);
		fuzz_check(cod_schema_parse(&cod_letter_schema, stored, strlen(stored), &loaded,
		                            &(struct cod_error){ 0 }));
		fuzz_check(cod_schema_equal(&cod_letter_schema, letter, &loaded));
		if (!cod_letter_is_address(loaded.to))
			continue;

		cod_autofree char *message = cod_letter_message(&loaded, "lab", "cluster@example.org");
		check_message(message);
	}
}
