/* What AWS's refusals mean. */
#pragma once

#include "providers/cloud/faults.h"

void cod_aws_classify(const struct cod_http_reply *reply, struct cod_fault *ret);
/* For the message of a scaling activity that has failed, which comes with no code. */
enum cod_error_kind cod_aws_classify_activity(const char *words);
