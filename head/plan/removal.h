/*
 * Plans a resize that the launcher carries out: which machines go, and which of those can go now. These are pure
 * functions, and need only the spec, the members, the view and the times of the world.
 */
#pragma once

#include "cluster/resize_api.h"
#include "head/world.h"

/*
 * Gives every machine that is to go. If that is refused, it gives none, and returns how many nodes of the group run
 * jobs; else it returns 0.
 */
int64_t cod_removal_choose(const struct cod_world *world, const struct cod_resize_request *request,
                           struct cod_strings *ret_leaving);

/* The state in which a member is drained for @request. */
enum cod_member_state cod_removal_state(const struct cod_resize_request *request);
/* Whether @member, which is to go, has yet to be given that state for a request that was made at @asked_at. */
bool cod_removal_must_mark(const struct cod_resize_request *request, const struct cod_member *member, int64_t asked_at);

/* Whether the only jobs on the leaving machines have ended, so that a short wait spares the user a refusal. */
bool cod_removal_awaits_ended_jobs(const struct cod_world *world, const struct cod_resize_request *request);
/*
 * Lists what the launcher is to do about the request's leaving machines. @is_drained says that a pass has seen them
 * marked, and has found nothing left to do.
 */
void cod_removal_list_actions(const struct cod_world *world, const struct cod_resize_request *request, bool is_drained,
                              struct cod_resize_reply *ret);
