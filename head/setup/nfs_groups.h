/* An NFS request has room for only 16 groups, so the server looks a user's up and keeps them for half an hour. */
#pragma once

#include "common/error.h"

/* Has it look them up again. On a machine that serves no NFS, this does nothing. */
bool cod_nfs_groups_forget(struct cod_error *err);
