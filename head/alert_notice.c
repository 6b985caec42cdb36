#include "head/alert_notice.h"

#include "cluster/proxy.h"
#include "common/http.h"

#define SUBJECT_MAX 160
#define LISTED_IN_MAIL 200
#define LISTED_IN_POST 15 /* of 1,000 bytes each, as Mattermost takes 16,383 */

#define HTTP_BAD_REQUEST 400
#define HTTP_TOO_LARGE 413
#define HTTP_UNPROCESSABLE 422

struct post {
	char *text; /* chat services show this, and ignore the rest */
	char *cluster;
	struct cod_alerts alerts;
};

static const struct cod_field post_fields[] = {
	COD_FIELD(struct post, text, "text"),
	COD_FIELD(struct post, cluster, "cluster"),
	COD_LIST(struct post, alerts, "alerts", &cod_alert_schema),
	{ 0 },
};
static const struct cod_schema post_schema = { .size = sizeof(struct post), .fields = post_fields };

void cod_alert_recipients(const struct cod_spec *spec, struct cod_strings *ret)
{
	if (!spec->mail)
		return;

	if (spec->alerts && spec->alerts->emails.count > 0) {
		cod_each (address, spec->alerts->emails)
			cod_strings_add_once(ret, *address);
		return;
	}
	cod_each (user, spec->users)
		if (cod_user_acts_as_admin(user) && user->email)
			cod_strings_add_once(ret, user->email);
}

const char *cod_alert_webhook(const struct cod_spec *spec)
{
	return spec->alerts ? spec->alerts->webhook : NULL;
}

static char *headline(const struct cod_spec *spec, const struct cod_alerts *alerts)
{
	if (alerts->count == 1)
		return cod_format("Cluster %s: %s", spec->name, alerts->items[0].text);
	return cod_format("Cluster %s has %zu new alerts", spec->name, alerts->count);
}

static void add_list(char **text, const struct cod_alerts *alerts, size_t max, bool with_times)
{
	for (size_t i = 0; i < alerts->count && i < max; i++)
		cod_append(text, "%s %s\n", with_times ? alerts->items[i].time : "-", alerts->items[i].text);
	if (alerts->count > max)
		cod_append(text, "There are %zu more.\n", alerts->count - max);
}

struct cod_letter cod_alert_letter(const struct cod_spec *spec, const struct cod_alerts *alerts, const char *to)
{
	cod_autofree char *whole = headline(spec, alerts);
	cod_autofree char *subject = cod_letter_line(whole, SUBJECT_MAX);
	cod_autofree char *body = NULL;
	add_list(&body, alerts, LISTED_IN_MAIL, true);
	cod_append(&body, "\n'cod status %s' shows the alerts that still stand.\n", spec->name);
	return cod_letter_make(to, subject, body);
}

/* Slack would take <...> for a link or a mention, and a node's script has a say in an alert's text. */
static char *escape_markup(const char *text)
{
	struct cod_bytes escaped = { 0 };
	cod_bytes_append(&escaped, "", 0);
	for (; *text; text++) {
		const char *piece = (char[]){ *text, '\0' };
		if (*text == '&')
			piece = "&amp;";
		else if (*text == '<')
			piece = "&lt;";
		else if (*text == '>')
			piece = "&gt;";
		cod_bytes_append(&escaped, piece, strlen(piece));
	}
	return escaped.data;
}

static char *post_body(const struct cod_spec *spec, const struct cod_alerts *alerts)
{
	cod_autofree char *text = headline(spec, alerts);
	if (alerts->count > 1) {
		cod_append(&text, ":\n");
		add_list(&text, alerts, LISTED_IN_POST, false);
	}

	cod_autofree char *escaped = escape_markup(cod_trim(text));
	return cod_schema_dump(&post_schema, &(struct post){ escaped, spec->name, *alerts });
}

/* They are those of every program on the head. */
static char *proxy_exceptions(void)
{
	cod_autostrings struct cod_strings variables = { 0 };
	cod_proxy_read_variables(&variables);
	cod_each (variable, variables)
		if (cod_after(*variable, "no_proxy="))
			return cod_copy(cod_after(*variable, "no_proxy="));
	return cod_copy(COD_NEVER_PROXIED);
}

/* No message has the reply's body, which may repeat the URL. */
bool cod_alert_post(const struct cod_spec *spec, const struct cod_alerts *alerts, struct cod_error *err)
{
	cod_autofree char *body = post_body(spec, alerts);
	cod_autofree char *exceptions = proxy_exceptions();
	struct cod_http_request request = {
		.url = cod_alert_webhook(spec),
		.headers = COD_ARGV("Content-Type: application/json"),
		.body = body,
		.body_size = strlen(body),
		.proxy = spec->proxy,
		.never_proxied = exceptions,
		.direct = !spec->proxy,
	};
	cod_cleanup(cod_http_freep) struct cod_http *http = cod_http_new();
	cod_cleanup(cod_http_reply_free) struct cod_http_reply reply = { 0 };
	if (!cod_http_send(http, &request, &reply, err))
		return cod_fail_within(err, "the webhook");
	if (reply.status / 100 == 2)
		return true;

	bool is_about_post = reply.status == HTTP_BAD_REQUEST || reply.status == HTTP_TOO_LARGE ||
	                     reply.status == HTTP_UNPROCESSABLE;
	return cod_fail(err, is_about_post ? COD_ERROR_INVALID : COD_ERROR_TRANSIENT,
	                "the webhook answers with HTTP status %ld", reply.status);
}
