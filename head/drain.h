/*
 * Follows a launcher's request from pass to pass. It marks the chosen members in the roster, and the reconciler then
 * drains them and evicts their jobs.
 */
#pragma once

#include "cluster/resize_api.h"
#include "head/pass.h"

/* One look at a request. */
struct cod_drain {
	const struct cod_spec *spec;
	struct cod_roster *roster;
	const struct cod_outcome *outcome; /* the latest */
	int64_t asked_at;
	bool is_fresh; /* that pass began after the last look that gave COD_DRAIN_NEEDS_PASS; false at the first look */
	bool out_of_time; /* it must give an answer now */
};

enum cod_drain_progress {
	COD_DRAIN_FAILED,
	COD_DRAIN_NEEDS_PASS, /* look again after a pass that has yet to begin */
	COD_DRAIN_WAITING,    /* look again after any pass */
	COD_DRAIN_ANSWERED,   /* *@ret is filled in */
};

/* The machines that it chooses are added to the request's, so that the next look keeps to them. */
enum cod_drain_progress cod_drain_resize(const struct cod_drain *drain, struct cod_resize_request *request,
                                         struct cod_resize_reply *ret, struct cod_error *err);
enum cod_drain_progress cod_drain_evict(const struct cod_drain *drain, const struct cod_evict_request *request,
                                        struct cod_evict_reply *ret, struct cod_error *err);
