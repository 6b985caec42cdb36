#include "head/mail/smtp.h"

#include "common/clock.h"

#include <curl/curl.h>

#define SMTP_PORT 25
#define IMPLICIT_TLS_PORT 465
#define SUBMISSION_PORT 587
#define CONNECT_TIMEOUT_MS (20 * COD_SECOND)
#define TIMEOUT_MS (45 * COD_SECOND)

#define REPLY_CLOSING 421
#define REPLY_FIRST_PERMANENT 500
#define REPLY_LOGIN_NEEDED 530

struct cod_smtp {
	const struct cod_spec *spec;
	CURL *curl;
	int port;
	char detail[CURL_ERROR_SIZE];

	/* libcurl's result does not tell which command has failed, nor in what words, so the dialogue is followed. */
	bool has_named_recipient, has_quit;
	char complaint[300]; /* the reply to the last command, if that was an error */
};

COD_DEFINE_CLEANUP(struct curl_slist *, curl_slist_free_all)

static void note_command(struct cod_smtp *smtp, const char *line)
{
	smtp->has_quit = cod_after(line, "QUIT");
	if (smtp->has_quit)
		return;

	*smtp->complaint = '\0';
	smtp->has_named_recipient = cod_after(line, "RCPT ") || cod_after(line, "DATA");
}

static void note_reply(struct cod_smtp *smtp, const char *line)
{
	if (smtp->has_quit || (*line != '4' && *line != '5'))
		return;

	size_t used = strlen(smtp->complaint);
	snprintf(smtp->complaint + used, sizeof(smtp->complaint) - used, "%s%s", used ? " " : "", line);
}

static int on_dialogue(CURL *curl, curl_infotype type, char *data, size_t size, void *context)
{
	(void)curl;
	if (type != CURLINFO_HEADER_OUT && type != CURLINFO_HEADER_IN)
		return 0;

	cod_autofree char *line = cod_trim(cod_printable(cod_must(strndup(data, size))));
	if (type == CURLINFO_HEADER_OUT)
		note_command(context, line);
	else
		note_reply(context, line);
	return 0;
}

static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
	(void)context, (void)a, (void)b, (void)c, (void)d;
	return cod_interrupted();
}

static int port_of(const struct cod_mail *mail)
{
	const char *colon = strchr(mail->relay, ':');
	if (colon)
		return (int)strtol(colon + 1, NULL, 10);
	if (mail->tls == COD_MAIL_NO_TLS)
		return SMTP_PORT;
	return mail->tls == COD_MAIL_IMPLICIT_TLS ? IMPLICIT_TLS_PORT : SUBMISSION_PORT;
}

/* The URL's path is the name that the head greets by. Many relays refuse one that has no domain. */
static void set_relay(struct cod_smtp *smtp)
{
	const struct cod_mail *mail = smtp->spec->mail;
	bool is_implicit = mail->tls == COD_MAIL_IMPLICIT_TLS ||
	                   (mail->tls == COD_MAIL_TLS_AUTO && smtp->port == IMPLICIT_TLS_PORT);
	cod_autofree char *url = cod_format("%s://%.*s:%d/"
	                                    "%s.%s",
	                                    is_implicit ? "smtps" : "smtp", (int)strcspn(mail->relay, ":"), mail->relay,
	                                    smtp->port, smtp->spec->name, strchr(mail->from, '@') + 1);
	curl_easy_setopt(smtp->curl, CURLOPT_URL, url);
	curl_easy_setopt(smtp->curl, CURLOPT_PROTOCOLS_STR, "smtp,smtps");
	curl_easy_setopt(smtp->curl, CURLOPT_PROXY, "");
	curl_easy_setopt(smtp->curl, CURLOPT_USE_SSL,
	                 (long)(mail->tls == COD_MAIL_NO_TLS ? CURLUSESSL_NONE : CURLUSESSL_ALL));
	curl_easy_setopt(smtp->curl, CURLOPT_USERNAME, mail->user);
	curl_easy_setopt(smtp->curl, CURLOPT_PASSWORD, mail->password);
	curl_easy_setopt(smtp->curl, CURLOPT_MAIL_FROM, mail->from);
	if (!mail->ca_file)
		return;

	struct curl_blob authorities = { mail->ca_file->text, strlen(mail->ca_file->text), CURL_BLOB_COPY };
	curl_easy_setopt(smtp->curl, CURLOPT_CAINFO_BLOB, &authorities);
	curl_easy_setopt(smtp->curl, CURLOPT_CAPATH, NULL);
}

struct cod_smtp *cod_smtp_new(const struct cod_spec *spec)
{
	struct cod_smtp *smtp = cod_new(1, sizeof(*smtp));
	*smtp = (struct cod_smtp){ .spec = spec, .curl = cod_must(curl_easy_init()), .port = port_of(spec->mail) };
	set_relay(smtp);

	CURL *curl = smtp->curl;
	curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, smtp->detail);
	curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, on_dialogue);
	curl_easy_setopt(curl, CURLOPT_DEBUGDATA, smtp);
	curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
	return smtp;
}

void cod_smtp_free(struct cod_smtp *smtp)
{
	curl_easy_cleanup(smtp->curl);
	free(smtp);
}

static const char *remedy_for(const struct cod_smtp *smtp, CURLcode result)
{
	if (result == CURLE_PEER_FAILED_VERIFICATION)
		return "; check the relay's name, or give its authority as ca-file";
	if (result == CURLE_USE_SSL_FAILED)
		return "; a relay that has no TLS needs tls = none";
	if (result == CURLE_LOGIN_DENIED)
		return "; check user and password";

	bool is_unreached = result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT;
	return is_unreached && smtp->port == SMTP_PORT ? "; clouds block port 25, so try 587" : "";
}

static enum cod_smtp_outcome explain(struct cod_smtp *smtp, CURLcode result, struct cod_error *err)
{
	const char *relay = smtp->spec->mail->relay;
	const char *remedy = remedy_for(smtp, result);
	if (!*smtp->complaint) {
		const char *detail = *smtp->detail ? cod_printable(smtp->detail) : curl_easy_strerror(result);
		cod_error_set(err, COD_ERROR_UNREACHABLE, "relay %s: %s%s", relay, detail, remedy);
		return COD_SMTP_RELAY_DOWN;
	}

	cod_error_set(err, COD_ERROR_FAILED, "relay %s answers \"%s\"%s", relay, smtp->complaint, remedy);
	long code = strtol(smtp->complaint, NULL, 10);
	if (!smtp->has_named_recipient || code == REPLY_CLOSING || code == REPLY_LOGIN_NEEDED)
		return COD_SMTP_RELAY_DOWN;
	return code >= REPLY_FIRST_PERMANENT ? COD_SMTP_REFUSED : COD_SMTP_DEFERRED;
}

enum cod_smtp_outcome cod_smtp_send(struct cod_smtp *smtp, const struct cod_letter *letter, struct cod_error *err)
{
	cod_autofree char *message = cod_letter_message(letter, smtp->spec->name, smtp->spec->mail->from);
	cod_cleanup(fclosep) FILE *input = cod_must(fmemopen(message, strlen(message), "r"));
	cod_cleanup(curl_slist_free_allp) struct curl_slist *to = cod_must(curl_slist_append(NULL, letter->to));
	curl_easy_setopt(smtp->curl, CURLOPT_READDATA, input);
	curl_easy_setopt(smtp->curl, CURLOPT_MAIL_RCPT, to);

	smtp->has_named_recipient = false;
	smtp->has_quit = false;
	*smtp->complaint = '\0';
	CURLcode result = curl_easy_perform(smtp->curl);
	curl_easy_setopt(smtp->curl, CURLOPT_MAIL_RCPT, NULL);
	return result == CURLE_OK ? COD_SMTP_SENT : explain(smtp, result, err);
}
