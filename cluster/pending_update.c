#include "cluster/pending_update.h"

static const struct cod_field fields[] = {
	COD_LIST(struct cod_pending_update, leaving, "leaving", &cod_group_schema, .always = true),
	COD_FIELD(struct cod_pending_update, resized, "resized", .always = true),
	COD_FIELD(struct cod_pending_update, replaced, "replaced", .always = true),
	COD_FIELD(struct cod_pending_update, outdated, "outdated", .always = true),
	COD_FIELD(struct cod_pending_update, changes_image, "image"),
	COD_FIELD(struct cod_pending_update, has_grown, "grown"),
	{ 0 },
};

const struct cod_schema cod_pending_update_schema = { .size = sizeof(struct cod_pending_update), .fields = fields };
