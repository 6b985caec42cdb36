#include "providers/local/overlay.h"

#include "common/file.h"

#include <sys/mount.h>

bool cod_overlay_mount(const char *image, const char *folder, bool kept, struct cod_error *err)
{
	cod_autofree char *upper = cod_format("%s/upper", folder);
	cod_autofree char *work = cod_format("%s/work", folder);
	cod_autofree char *root = cod_format("%s/root", folder);
	for (const char *const *path = COD_ARGV(upper, work, root); *path; path++)
		if (!cod_folder_make(*path, 0755, err))
			return false;

	cod_autofree char *options = cod_format("lowerdir=%s,upperdir=%s,workdir=%s,userxattr%s", image, upper, work,
	                                        kept ? "" : ",volatile");
	if (mount("overlay", root, "overlay", 0, options) < 0)
		return cod_fail_errno(err,
		                      "cannot mount an overlay: %m. That takes Linux 5.11 or later, and COD_HOME on "
		                      "a local disk, not on NFS or another overlay");
	return true;
}
