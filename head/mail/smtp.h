/* Hands letters to the cluster's relay, with libcurl. */
#pragma once

#include "cluster/spec.h"
#include "head/mail/letter.h"

enum cod_smtp_outcome {
	COD_SMTP_SENT,
	COD_SMTP_REFUSED,    /* for good, and it is about this letter or its recipient */
	COD_SMTP_DEFERRED,   /* the same, but only for now */
	COD_SMTP_RELAY_DOWN, /* no other letter would fare better: the connection, the login or the sender has failed */
};

/* It keeps the connection open between letters. */
struct cod_smtp;

/* It borrows @spec, which must have a relay. */
struct cod_smtp *cod_smtp_new(const struct cod_spec *spec);
void cod_smtp_free(struct cod_smtp *smtp);
COD_DEFINE_CLEANUP(struct cod_smtp *, cod_smtp_free)

/* The letter's recipient must be an address. Unless it was sent, @err says why. */
enum cod_smtp_outcome cod_smtp_send(struct cod_smtp *smtp, const struct cod_letter *letter, struct cod_error *err);
