/* How an operation asks before it ends jobs, erases data or spends money. */
#pragma once

#include "common/error.h"

struct cod_asker {
	/* States @consequence, and fails unless the user agrees to go on. */
	bool (*confirm)(const char *consequence, void *context, struct cod_error *err);
	void *context;
};

static inline bool cod_ask(const struct cod_asker *asker, const char *consequence, struct cod_error *err)
{
	return asker->confirm(consequence, asker->context, err);
}
