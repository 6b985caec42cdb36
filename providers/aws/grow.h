/* The three primitives of providers/cloud/grow.h, for an Auto Scaling group. */
#pragma once

#include "common/map.h"
#include "providers/aws/groups.h"
#include "providers/cloud/grow.h"

struct cod_aws_growth {
	char *name;
	int64_t size;               /* the growth's, or less if someone has lowered the group's meanwhile */
	struct cod_aws_group group; /* as it was last seen */
	bool is_observed;           /* the last thing that was done is an observation, and it ran to its end */
	int looks;
	struct cod_map earlier_activities; /* the set of the ids of those from before this request */
	char *refusal;                     /* the message of the first later one that failed */
};

void cod_aws_growth_clear(void *state);

bool cod_aws_set_size(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_aws_observe(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
bool cod_aws_withdraw(struct cod_account *account, struct cod_growth *growth, struct cod_error *err);
