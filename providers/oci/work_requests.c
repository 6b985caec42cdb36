#include "providers/oci/work_requests.h"

#include "providers/oci/faults.h"
#include "providers/oci/resources.h"

bool cod_oci_list_work(struct cod_account *account, const char *resource, json_t **ret, struct cod_error *err)
{
	cod_autofree char *id = cod_url_escape(resource);
	cod_autofree char *filter = cod_format("&resourceId=%s", id);
	json_auto_t *requests = NULL;
	if (!cod_oci_list(account, "workRequests", filter, &requests, err))
		return false;

	cod_json_each (request, requests) {
		const char *text;
		if (!cod_api_need_text(account, "list workRequests", request, "id", &text, err))
			return false;
		if (!cod_api_need_text(account, "list workRequests", request, "status", &text, err))
			return false;
	}

	*ret = cod_take(requests);
	return true;
}

bool cod_oci_check_work(struct cod_account *account, const char *id, const char *what, struct cod_error *err)
{
	struct cod_oci_call call = { "read a work request", .collection = "workRequests", .id = id, .rest = "/errors" };
	json_auto_t *errors = NULL;
	if (!cod_oci_pages(account, &call, &errors, err))
		return false;
	if (json_array_size(errors) == 0)
		return true;

	cod_autofault struct cod_fault fault = { 0 };
	cod_oci_classify_work_error(json_array_get(errors, 0), &fault);
	return cod_fault_fail(account, &fault, what, err);
}

bool cod_oci_explain(struct cod_account *account, const char *resource, const char *what, struct cod_error *err)
{
	json_auto_t *requests = NULL;
	if (!cod_oci_list_work(account, resource, &requests, err))
		return false;

	cod_json_each (request, requests)
		if (!cod_oci_check_work(account, cod_json_text(request, "id"), what, err))
			return false;

	return cod_api_fail(account, COD_ERROR_INVALID, what,
	                    "it is gone, with no reason given; see the audit log in OCI's console", err);
}
