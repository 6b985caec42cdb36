#include "head/api/spec.h"

#include "head/api/definition.h"
#include "head/head.h"
#include "head/setup/accounting_database.h"
#include "head/setup/apply.h"
#include "head/setup/definition.h"
#include "head/setup/reload.h"
#include "system/setup_directory.h"

bool cod_head_api_run_apply(const void *request, void *reply, struct cod_error *err)
{
	const struct cod_apply_request *applying = request;
	cod_autoclose int lock = -1;
	if (applying->definition && !cod_head_definition_lock(applying->definition, &lock, err))
		return false;
	if (!cod_apply(applying, err))
		return false;
	if (applying->definition && !cod_head_definition_store(applying->definition, err))
		return false;

	return cod_head_api_run_definition(NULL, reply, err);
}

bool cod_head_api_run_software(const void *request, void *reply, struct cod_error *err)
{
	(void)request;
	(void)err;
	struct cod_software *software = reply;
	software->has_database = cod_accounting_database_need(&(struct cod_error){ 0 });
	software->has_sssd = cod_setup_directory_is_possible();
	return true;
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
	cod_served_setup_set(&head->setup, request->spec, &head->config.keys);
	cod_call_answer(call, &(struct cod_spec_reply){ .restarting = head->restarting });
}
