/* Specs for tests, made the way that the product makes them. */
#pragma once

#include "cluster/layers.h"
#include "common/file.h"
#include "tests/unit/unit.h"

static inline bool spec_of_flags(const struct cod_pairs *flags, struct cod_spec **ret)
{
	cod_auto(cod_access, access);
	return cod_spec_from_flags(flags, NULL, ret, &access, &err);
}

/* The test fails if the cluster file with this @text is refused. */
static inline struct cod_spec *spec_of_file(const char *text)
{
	cod_autopairs struct cod_pairs flags = { 0 };
	cod_pairs_add(&flags, "config", "lab.ini");
	struct cod_spec *spec = NULL;
	if (!cod_file_put("lab.ini", text, 0600, &err) || !spec_of_flags(&flags, &spec)) {
		fail_msg("%s", err.message);
		abort();
	}
	return spec;
}

/* NULL if it is refused. */
static inline struct cod_spec *spec_of_json(const char *text)
{
	cod_autospec struct cod_spec *spec = cod_new(1, sizeof(*spec));
	return cod_schema_parse(&cod_spec_schema, text, strlen(text), spec, &err) ? cod_take(spec) : NULL;
}
