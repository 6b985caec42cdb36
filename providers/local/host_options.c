#include "providers/local/host_options.h"

#include "cluster/folders.h"
#include "cluster/protocol.h"
#include "cluster/share.h"
#include "common/process.h"
#include "providers/local/control.h"

static bool is_within(const char *path, const char *folder)
{
	const char *rest = cod_after(path, folder);
	return rest && (!*rest || *rest == '/');
}

static bool check_folder(const char *share, struct cod_error *err)
{
	cod_autofree char *given = cod_share_folder(share), *folder = realpath(given, NULL);
	cod_autoclose int opened = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (opened < 0)
		return cod_fail_usage(err, "cannot share %s: %m; name a folder that you can read", given);
	cod_autofree char *clusters = cod_state_path("clusters"), *homes = cod_state_path("homes"),
			  *trees = cod_cache_path("trees");
	for (const char *const *own = COD_ARGV(clusters, homes, trees); *own; own++) {
		cod_autofree char *real = realpath(*own, NULL);
		if (real && is_within(folder, real))
			return cod_fail_usage(err, "cannot share %s, as cod erases what is in %s; move it elsewhere",
			                      given, *own);
	}
	return true;
}

/* The place would be made before the home, which would then be root's and empty. */
static bool check_outside_home(const char *path, const char *user, struct cod_error *err)
{
	cod_autofree char *home = cod_format("/home/%s", user);
	return !is_within(path, home) ||
	       cod_fail_usage(err,
	                      "cannot share a folder at %s, in the home of %s; give another place, as in DIR:/data",
	                      path, user);
}

static bool check_place(const json_t *spec, size_t index, struct cod_error *err)
{
	const json_t *shares = json_object_get(spec, "share");
	const char *path = cod_share_path(json_string_value(json_array_get(shares, index)));
	cod_cleanup(cod_strings_free) struct cod_strings taken = { 0 };
	for (size_t i = 0; i < index; i++)
		cod_strings_add(&taken, cod_share_path(json_string_value(json_array_get(shares, i))));
	cod_json_each (mount, json_object_get(spec, "mounts"))
		cod_strings_add(&taken, cod_json_text(mount, "path"));
	for (size_t i = 0; i < taken.count; i++)
		if (is_within(path, taken.items[i]) || is_within(taken.items[i], path))
			return cod_fail_usage(err,
			                      "the share at %s overlaps %s; give it another place, as in DIR:/data",
			                      path, taken.items[i]);
	cod_json_each (user, json_object_get(spec, "users"))
		if (!check_outside_home(path, cod_json_text(user, "name"), err))
			return false;
	return check_outside_home(path, COD_ADMIN_USER, err);
}

static bool can_go_out(struct cod_error *err)
{
	return (cod_process_need(COD_SLIRP, "slirp4netns", err) &&
	        (access(COD_TUN_DEVICE, R_OK | W_OK) == 0 ||
	         cod_fail_errno(err,
	                  "cannot use " COD_TUN_DEVICE
	                  ": %m; allow it with: sudo modprobe tun && sudo chmod 666 " COD_TUN_DEVICE))) ||
	       cod_fail_within(err, "for --outbound");
}

bool cod_local_check_host_options(const json_t *spec, struct cod_error *err)
{
	if (json_array_size(json_object_get(spec, "share")) > COD_SHARES_MAX)
		return cod_fail_usage(err, "up to %d folders can be shared; share one that holds several",
		                      COD_SHARES_MAX);
	cod_json_each (share, json_object_get(spec, "share"))
		if (!check_folder(json_string_value(share), err) || !check_place(spec, share_index, err))
			return false;
	return !cod_json_flag(spec, "outbound") || can_go_out(err);
}

/* Most clusters do without. */
static enum cod_verdict check_outbound(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	return can_go_out(detail) ? cod_check_conclude(true, "slirp4netns and tap devices are at hand", detail)
	                          : COD_WARNING;
}

const struct cod_check cod_local_outbound_check = { "outbound", check_outbound, false };
