/* One mail for one recipient, and its form as an Internet message. */
#pragma once

#include "common/schema.h"

struct cod_letter {
	char *to; /* an address, or the name of a user; it is not checked until it is sent */
	char *subject, *body;
	int64_t time_s; /* since 1970 */
	char *id;       /* in hex. A mail that is sent twice has the same, so its reader's program can tell */
};

COD_DEFINE_CLEAR(cod_letter)

/* Copies the texts, which must be UTF-8, and gives the letter an id and the time. */
struct cod_letter cod_letter_make(const char *to, const char *subject, const char *body);
/* A copy of anyone's @text as one line of UTF-8, with no control characters and of at most @max bytes. */
char *cod_letter_line(const char *text, size_t max);
bool cod_letter_is_address(const char *text);

/* The message is ASCII, and its lines end in CRLF. @from and the letter's recipient must be addresses. */
char *cod_letter_message(const struct cod_letter *letter, const char *cluster, const char *from);
