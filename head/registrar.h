/* What the registrar's two files share: head/registrar_join.c lets machines in, and head/registrar.c serves members. */
#pragma once

#include "head/head.h"

void cod_registrar_join(struct cod_call *call);
/* Lets an existing machine find out what joining would mean. It changes nothing. */
void cod_registrar_survey(struct cod_call *call);

/* Refuses the call, logs that, and returns false. */
bool cod_registrar_refuse(struct cod_call *call, int status, const char *reason);
/*
 * Reads the member whom @sender names, whose state is COD_MEMBER_GONE if there is none. *@ret_proven is whether @sender
 * holds that member's credential. If this fails, the call has been refused.
 */
bool cod_registrar_look_up(struct cod_call *call, const struct cod_sender *sender, struct cod_member *ret,
                           bool *ret_proven);
