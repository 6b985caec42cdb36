#include "head/setup/nfs_groups.h"

#include "common/file.h"

#define FLUSH_PATH "/proc/net/rpc/auth.unix.gid/flush"

bool cod_nfs_groups_forget(struct cod_error *err)
{
	if (!cod_file_exists(FLUSH_PATH) || access(FLUSH_PATH, W_OK) < 0)
		return true;
	return cod_file_poke(FLUSH_PATH, "1\n", err);
}
