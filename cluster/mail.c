#include "cluster/mail.h"

#include "cluster/spec.h"

#define ROW(member, key, ...)                                                                                          \
	.field = COD_FIELD(struct cod_mail, member, key, .read = cod_option_read), .flag = { key, __VA_ARGS__ }

const struct cod_option cod_mail_options[] = {
	{ ROW(relay, "relay", "HOST[:PORT]", "the SMTP server that takes the cluster's mail; this key is required"),
	  .change = COD_IN_PLACE, .pattern = "[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?",
	  .rule = "a server such as smtp.example.org:587" },
	{ ROW(from, "from", "ADDRESS", "the sender's address; this key is required"), .change = COD_IN_PLACE,
	  COD_EMAIL_OPTION },
	{ ROW(user, "user", "NAME", "the name to log in to the relay with"), .change = COD_IN_PLACE, COD_LINE_OPTION },
	{ ROW(password, "password", "PASSWORD", "that user's password", .secret = true), .change = COD_IN_PLACE,
	  COD_LINE_OPTION, .file_only = true },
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

bool cod_mail_check(const struct cod_spec *spec, struct cod_error *err)
{
	const struct cod_mail *mail = spec->mail;
	if (mail && (!mail->relay || !mail->from)) {
		cod_fail_usage(err, "[mail] needs the keys relay and from");
		return cod_fail_at_heading(err, mail);
	}
	return true;
}
