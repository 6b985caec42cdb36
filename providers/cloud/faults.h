/* What an HTTP status means, where a cloud's own error code says nothing more. */
#pragma once

#include "providers/cloud/api.h"

/* @exists_status is the one with which this cloud says that a thing exists already. */
enum cod_error_kind cod_fault_of_status(long status, long exists_status);
