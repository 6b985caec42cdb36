/* Finds what this host lacks to launch a cluster. */
#pragma once

#include "providers/provider.h"

struct cod_finding {
	char *check;
	enum cod_verdict verdict;
	char *detail; /* what was found, and any remedy */
};

struct cod_diagnosis {
	bool ready; /* no finding is a problem */
	struct {
		struct cod_finding *items;
		size_t count;
	} findings;
};

COD_DEFINE_CLEAR(cod_diagnosis)

extern const char *const cod_verdict_names[];

/* Checks for the provider and the number of nodes in @spec. */
bool cod_doctor_examine(const struct cod_spec *spec, struct cod_diagnosis *ret, struct cod_error *err);
