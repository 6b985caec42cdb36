/* The homes that were kept from deleted clusters, wherever they are. */
#pragma once

#include "launcher/remote.h"

/* Notes the place of @remote's cluster, so that its home is found there after the cluster's record has gone. */
bool cod_homes_note(const struct cod_remote *remote, struct cod_error *err);
/*
 * Adds those in the places noted, and on the provider @only if that is not NULL, in which case no other counts. Each
 * gains its "provider" and "place". A noted place that cannot be asked is a warning.
 */
bool cod_homes_list(const char *only, json_t *kept, struct cod_error *err);
/* Drops the note for the cluster whose id is @owner. */
void cod_homes_forget(const char *owner);
/* @home is as that gave it. */
bool cod_homes_remove(const json_t *home, struct cod_error *err);

/* Notes that a launch with home-from is under way, or that it has succeeded. */
bool cod_homes_mark_borrowed(const struct cod_remote *remote, bool is_borrowed, struct cod_error *err);
/* Whether @cluster took a kept home over in a launch that failed or was killed. Deleting it keeps that home again. */
bool cod_homes_is_borrowed(const struct cod_cluster *cluster);
