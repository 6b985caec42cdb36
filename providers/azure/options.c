#include "providers/azure/options.h"

#include "providers/azure/state.h"

#define OPTION(...) COD_PROVIDER_OPTION(struct cod_azure_state, __VA_ARGS__)

const struct cod_option cod_azure_options[] = {
	{ OPTION(subscription_id, COD_OF_LOCATION, "azure-subscription-id", "ID", "Azure: the subscription",
	         .heading = "For Azure"),
	  COD_WORD_OPTION },
	{ OPTION(tenant_id, COD_OF_CREDENTIAL, "azure-tenant-id", "ID", "Azure: a service principal's tenant"),
	  COD_WORD_OPTION },
	{ OPTION(client_id, COD_OF_CREDENTIAL, "azure-client-id", "ID", "Azure: its id"), COD_WORD_OPTION },
	{ OPTION(client_secret, COD_OF_CREDENTIAL, "azure-client-secret", "SECRET", "Azure: its secret",
	         .secret = true),
	  COD_LINE_OPTION },
	{ .flag = { 0 } },
};
