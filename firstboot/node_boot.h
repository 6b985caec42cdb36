/* A node's boot: it finds the head, joins, sets itself up, and starts slurmd when it is told to. */
#pragma once

#include "firstboot/boot.h"
#include "firstboot/log_tail.h"
#include "firstboot/node_setup.h"
#include "firstboot/registration.h"

/* Why a node is in the phase COD_PHASE_FAILED. */
enum cod_node_trouble {
	COD_TROUBLE_BOOTING,  /* it joins again, and starts over */
	COD_TROUBLE_CHANGING, /* it tries the change again, while slurmd and the jobs run on */
	COD_TROUBLE_DAEMON,   /* it waits for the daemon to stay alive */
};

struct cod_node {
	struct cod_registration link;
	struct cod_join join;
	struct cod_join_reply welcome; /* without its setup, which has moved to the next member */
	struct cod_node_setup setup;
	int expected_gpus;
	struct cod_shape shape;    /* as it is once the node is prepared */
	struct cod_pairs accounts; /* what its hook and cloud-config have made, whose ids the head must not give out */

	enum cod_phase phase;
	int64_t admission; /* the one for which slurmd was started; 0 if it was not */
	int64_t activity_reported_at;
	struct cod_health health; /* as the last heartbeat told it */
	struct cod_log_tail log;

	enum cod_node_trouble trouble;
	struct cod_error failure;
	int64_t failed_at;
	char complaint[sizeof(((struct cod_error *)0)->message)];
};

extern const struct cod_boot_step cod_node_boot_steps[];

/* A running node repeats these steps when the head has moved, or the setup has changed. */
bool cod_node_boot_set_names(struct cod_boot *boot, struct cod_error *err);
void cod_node_boot_list_accounts(struct cod_boot *boot);

/* Logs why a call will be tried again. A wait can be long, so the console gets each reason only once. */
void cod_node_boot_complain(struct cod_node *node, const struct cod_error *failure);
