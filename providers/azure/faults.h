/* What Azure's refusals mean. */
#pragma once

#include "common/json.h"
#include "providers/cloud/faults.h"

/* The code with which Azure says that the subscription has never used a service. */
#define COD_AZURE_UNREGISTERED "MissingSubscriptionRegistration"

void cod_azure_classify(const struct cod_http_reply *reply, struct cod_fault *ret);
/* Adds to @fault what the object @error says. Its kind stays unless the error tells a better one. */
void cod_azure_read_error(const json_t *error, struct cod_fault *fault);
