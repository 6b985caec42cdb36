#include "providers/cloud/faults.h"

enum cod_error_kind cod_fault_of_status(long status, long exists_status)
{
	if (status == exists_status)
		return COD_ERROR_EXISTS;
	switch (status) {
	case 401:
		return COD_ERROR_BAD_CREDENTIALS;
	case 403:
		return COD_ERROR_PERMISSION;
	case 404:
		return COD_ERROR_NOT_FOUND;
	case 429:
		return COD_ERROR_THROTTLED;
	default:
		return status == 408 || status >= 500 ? COD_ERROR_TRANSIENT : COD_ERROR_INVALID;
	}
}
