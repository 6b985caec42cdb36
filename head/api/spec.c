#include "head/api/spec.h"

#include "head/head.h"
#include "head/setup/apply.h"
#include "head/setup/reload.h"

bool cod_head_api_run_uids(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	cod_auto(cod_node_config, config);
	if (!cod_node_config_load(COD_HEAD_CONFIG_PATH, &config, err))
		return false;

	struct cod_uids *uids = reply;
	cod_each (user, config.spec->users)
		if (user->uid)
			*cod_list_add(&uids->users) = (struct cod_named_number){ cod_copy(user->name), user->uid };
	cod_each (former, config.spec->derived.former_users)
		*cod_list_add(&uids->former_users) = (struct cod_named_number){ cod_copy(former->name), former->value };
	return true;
}

bool cod_head_api_run_apply(const void *request, void *reply, struct cod_error *err)
{
	if (!cod_apply(request, err))
		return false;

	return cod_head_api_run_uids(NULL, reply, err);
}

bool cod_head_api_run_reload(const void *request, void *reply, struct cod_error *err)
{
	(void)reply;
	const struct cod_reload_request *reload = request;
	return cod_reload(reload->accounts_only, err);
}

/* The threads hold the groups and their limits, so for a change of those cod-head ends, and is started again. */
void cod_head_api_serve_spec(struct cod_call *call)
{
	struct cod_head *head = call->head;
	const struct cod_spec_request *request = call->request;
	head->restarting = !cod_served_setup_is_all_that_differs(head->config.spec, request->spec);
	cod_served_setup_set(&head->setup, request->spec);
	cod_call_answer(call, &(struct cod_spec_reply){ .restarting = head->restarting });
}
