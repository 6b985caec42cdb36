/*
 * A command that drains nodes or pauses growth leaves a guard on the head. It undoes both as soon as the command ends
 * unfinished, even by a kill or a lost connection.
 */
#pragma once

#include "launcher/ops/remote.h"

struct cod_guard {
	pid_t pid; /* 0 if there is none */
	int line;  /* the guard's input */
};

#define cod_autoguard cod_cleanup(cod_guard_end)

/* A head that cannot be reached gets none; it calls such things off by itself after ten minutes. */
void cod_guard_start(const struct cod_remote *remote, struct cod_guard *ret);
/* The command has done what it set out to, so the guard is to undo nothing. */
void cod_guard_dismiss(struct cod_guard *guard);
/* Drops the guard of a head that does not answer, without waiting for it. */
void cod_guard_abandon(struct cod_guard *guard);
/* Lets the guard act, unless it has been dismissed, and waits for that. */
void cod_guard_end(struct cod_guard *guard);
