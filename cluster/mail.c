#include "cluster/mail.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_mail, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

static const char *const tls_names[] = {
	[COD_MAIL_TLS_AUTO] = "auto",
	[COD_MAIL_STARTTLS] = "starttls",
	[COD_MAIL_IMPLICIT_TLS] = "implicit",
	[COD_MAIL_NO_TLS] = "none",
	NULL,
};

static bool check_port(const char *relay, struct cod_error *err)
{
	const char *colon = strchr(relay, ':');
	int64_t port;
	if (colon && !cod_parse_integer(colon + 1, 1, UINT16_MAX, &port))
		return cod_fail_usage(err, "'%s' is not a port: use a number from 1 to 65535", colon + 1);
	return true;
}

const struct cod_option cod_mail_options[] = {
	{ ROW(relay, "relay", "HOST[:PORT]", "the SMTP server that takes the cluster's mail; this key is required"),
	  .change = COD_IN_PLACE, .pattern = "[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?", .max = 260, .check = check_port,
	  .rule = "a server such as smtp.example.org:587" },
	{ ROW(from, "from", "ADDRESS", "the sender's address; this key is required"), .change = COD_IN_PLACE,
	  COD_EMAIL_OPTION },
	{ ROW(user, "user", "NAME", "the name to log in to the relay with"), .change = COD_IN_PLACE, COD_LINE_OPTION },
	{ ROW(password, "password", "PASSWORD", "that user's password", .secret = true), .change = COD_IN_PLACE,
	  COD_LINE_OPTION, .file_only = true },
	{ .field = COD_ENUM(struct cod_mail, tls, "tls", tls_names, .read = cod_option_read),
	  .flag = { "tls", "MODE", "how to encrypt; auto is implicit TLS on port 465, and STARTTLS on any other",
	            "auto" },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_CHOICE,
	  .ignores_case = true,
	  .rule = "auto, starttls, implicit or none" },
	{ .field = COD_POINTER(struct cod_mail, ca_file, "ca-file", &cod_embedded_file_schema, .read = cod_option_read),
	  .flag = { "ca-file", "FILE", "the certificates, in PEM, by which to verify the relay",
	            .implied = "the system's" },
	  .change = COD_IN_PLACE,
	  .type = COD_OPTION_FILE },
	{ ROW(allows_password_in_clear, "password-in-clear", NULL, "allow a login over a connection with no TLS"),
	  .change = COD_IN_PLACE, .type = COD_OPTION_SWITCH },
	{ .flag = { 0 } },
};

static const struct cod_field fields[] = {
	COD_LIST(struct cod_mail, origins, NULL, &cod_origin_schema),
	{ 0 },
};

static const struct cod_field *next_option(const struct cod_field *previous)
{
	return cod_options_next_field(cod_mail_options, COD_OF_CLUSTER, previous);
}

const struct cod_schema cod_mail_schema = {
	.size = sizeof(struct cod_mail),
	.fields = fields,
	.next_field = next_option,
};

static bool check_login(const struct cod_mail *mail, struct cod_error *err)
{
	if (!mail->user != !mail->password) {
		cod_fail_usage(err, "[mail] needs both user and password, or neither");
		return cod_fail_at_heading(err, mail);
	}
	if (mail->password && mail->tls == COD_MAIL_NO_TLS && !mail->allows_password_in_clear) {
		cod_fail_usage(err,
		               "with tls = none, anyone on the way to the relay can read the password; use TLS, or "
		               "add password-in-clear = yes");
		return cod_fail_at(err, mail, tls);
	}
	return true;
}

static bool check_authorities(const struct cod_mail *mail, struct cod_error *err)
{
	if (!mail->ca_file)
		return true;

	const char *text = mail->ca_file->text;
	if (strstr(text, "-----BEGIN CERTIFICATE-----") && !strstr(text, "PRIVATE KEY-----"))
		return true;

	cod_fail_usage(err, "ca-file must hold certificates in PEM, and no private key");
	return cod_fail_at(err, mail, ca_file);
}

bool cod_mail_check(const struct cod_spec *spec, struct cod_error *err)
{
	const struct cod_mail *mail = spec->mail;
	if (!mail && spec->alerts && spec->alerts->emails.count > 0) {
		cod_fail_usage(err, "alerts by mail need a relay; add a [mail] section");
		return cod_fail_at(err, spec->alerts, emails);
	}
	if (!mail)
		return true;

	if (!mail->relay || !mail->from) {
		cod_fail_usage(err, "[mail] needs the keys relay and from");
		return cod_fail_at_heading(err, mail);
	}
	if (!check_login(mail, err))
		return false;
	return check_authorities(mail, err);
}
