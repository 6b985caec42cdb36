#include "head/api/resize.h"

#include "head/drain.h"
#include "head/head.h"

#define ANSWER_WITHIN_MS (20 * COD_SECOND)

/* One of the functions of head/drain.h, for the call's own request and reply. */
typedef enum cod_drain_progress look_function(const struct cod_drain *drain, void *request, void *reply,
                                              struct cod_error *err);

/* True once the call has been answered. */
static bool follow(struct cod_call *call, bool out_of_time, look_function *look, void *reply)
{
	struct cod_head *head = call->head;
	const struct cod_outcome *outcome = cod_reconciler_hold(head->reconciler);
	bool is_first = call->awaited_pass == 0;
	struct cod_drain drain = {
		.spec = head->config.spec,
		.roster = head->roster,
		.outcome = outcome,
		.asked_at = call->arrived_at,
		.is_fresh = !is_first && outcome->pass >= call->awaited_pass,
		.out_of_time = out_of_time,
	};
	int64_t next_pass = outcome->pass + 1;

	struct cod_error err;
	enum cod_drain_progress progress = COD_DRAIN_WAITING;
	if (is_first || drain.is_fresh || out_of_time)
		progress = look(&drain, call->request, reply, &err);
	cod_reconciler_release(head->reconciler);

	switch (progress) {
	case COD_DRAIN_NEEDS_PASS:
		call->awaited_pass = cod_reconciler_wake(head->reconciler);
		return false;
	case COD_DRAIN_WAITING:
		call->awaited_pass = cod_max(call->awaited_pass, next_pass);
		return false;
	case COD_DRAIN_ANSWERED:
		cod_call_answer(call, reply);
		return true;
	default:
		cod_call_fail(call, &err);
		return true;
	}
}

static enum cod_drain_progress look_at_resize(const struct cod_drain *drain, void *request, void *reply,
                                              struct cod_error *err)
{
	return cod_drain_resize(drain, request, reply, err);
}

static bool resume_resize(struct cod_call *call, bool out_of_time)
{
	cod_auto(cod_resize_reply, reply);
	return follow(call, out_of_time, look_at_resize, &reply);
}

void cod_head_api_serve_resize(struct cod_call *call)
{
	cod_call_hold(call, resume_resize, ANSWER_WITHIN_MS);
}

static enum cod_drain_progress look_at_eviction(const struct cod_drain *drain, void *request, void *reply,
                                                struct cod_error *err)
{
	return cod_drain_evict(drain, request, reply, err);
}

static bool resume_eviction(struct cod_call *call, bool out_of_time)
{
	cod_auto(cod_evict_reply, reply);
	return follow(call, out_of_time, look_at_eviction, &reply);
}

void cod_head_api_serve_evict(struct cod_call *call)
{
	cod_call_hold(call, resume_eviction, ANSWER_WITHIN_MS);
}
