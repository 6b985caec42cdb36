/* What an existing machine was like before cod came, so that leaving can put it back. */
#pragma once

#include "cluster/mounts.h"

bool cod_undo_log_exists(void);
/* Keeps a copy of each of @paths, or the fact that it is missing, and the names of the daemons that are @running. */
bool cod_undo_log_open(const char *const *paths, const struct cod_strings *running, struct cod_error *err);
/* Call this before a file is written at @path, where there is none now. */
bool cod_undo_log_note_new_file(const char *path, struct cod_error *err);
/* Call this before these are mounted. */
bool cod_undo_log_note_mounts(const struct cod_mounts *mounts, struct cod_error *err);

/* Unmounts, and puts the paths back as they were. It can be repeated until the log is closed. */
bool cod_undo_log_restore(struct cod_strings *ret_running, struct cod_error *err);
/* Removes it, with all else that cod has stored on this machine. */
bool cod_undo_log_close(struct cod_error *err);
