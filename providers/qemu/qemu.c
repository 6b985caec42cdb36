/* The qemu provider: virtual machines that boot the real disk, on a supervisor's sealed bridge. */
#include "providers/qemu/qemu.h"

#include "cluster/node_config.h"
#include "cluster/spec.h"
#include "cluster/user_data.h"
#include "common/clock.h"
#include "common/process.h"
#include "providers/local/control.h"
#include "providers/local/sandbox.h"
#include "providers/qemu/emulation.h"
#include "providers/qemu/homes.h"

static char *image_path(const struct cod_cluster *cluster)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return cod_format("%s/" COD_QEMU_IMAGE, folder);
}

static bool keeps_image(const struct cod_cluster *cluster)
{
	cod_autofree char *path = image_path(cluster);
	return cod_file_exists(path);
}

/* The machines' disks hold only their differences from it, so the cluster needs its own, whatever the store does. */
static bool keep_image(const struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err)
{
	cod_autofree char *path = image_path(cluster);
	const char *source = cod_json_text(image_file, "path");
	return cod_file_exists(path) || link(source, path) == 0 || cod_file_copy(source, path, 0600, err);
}

/* Describes the machines of @group, or the head for NULL. */
static bool describe(const struct cod_cluster *cluster, const char *group, const char *accelerator, json_t **ret,
                     struct cod_error *err)
{
	json_auto_t *config = cod_sandbox_node_config(&cod_provider_qemu, cluster, group);
	cod_cleanup(cod_bytes_free) struct cod_bytes user_data = { 0 };
	cod_autofree char *folder = cod_sandbox_folder(cluster), *program = cod_path_beside_program("cod-vm");
	cod_autofree char *file = cod_format("user-data%s%s", group ? "." : "", group ?: ""),
			  *path = cod_format("%s/%s", folder, file);
	bool has_home = !group && cod_qemu_home_exists(cluster);
	bool has_scratch = group && cod_json_flag(cod_spec_group(cluster->spec, group), "scratch");
	if (has_home)
		json_object_set_new(config, COD_HOME_DEVICES,
		                    json_pack("[s]", "/dev/disk/by-id/virtio-" COD_QEMU_HOME_SERIAL));
	if (!cod_user_data_make(config, json_object_get(cluster->spec, "user-data"), cod_provider_qemu.user_data_max,
	                        cod_provider_qemu.name, &user_data, err) ||
	    !cod_file_store(path, user_data.data, user_data.size, 0600, err))
		return false;
	*ret = json_pack("{s:[s, s*, s*, s, s]}", "emulator", program, has_home ? "--home" : NULL,
	                 has_scratch ? "--scratch" : NULL, accelerator, file);
	return true;
}

static bool define_groups(const struct cod_cluster *cluster, const char *accelerator, struct cod_error *err)
{
	json_t *machine;
	json_auto_t *groups = cod_spec_own_groups(cluster->spec);
	cod_json_each (group, groups)
		if (!describe(cluster, cod_json_text(group, "name"), accelerator, &machine, err) ||
		    !cod_sandbox_define(cluster, cod_json_text(group, "name"), machine, err))
			return false;
	return true;
}

static bool update_templates(struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return define_groups(cluster, cod_qemu_choose_accelerator(folder), err);
}

static bool start(struct cod_cluster *cluster, const json_t *image_file, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	/* A cluster that has run with no disk for its home has that on the head's, where a new disk would hide it. */
	if (!cod_sandbox_open(cluster, NULL, err) || !(keeps_image(cluster) || cod_qemu_home_provide(cluster, err)) ||
	    !keep_image(cluster, image_file, err))
		return false;
	const char *accelerator = cod_qemu_choose_accelerator(folder);
	json_t *machine;
	return define_groups(cluster, accelerator, err) && describe(cluster, NULL, accelerator, &machine, err) &&
	       cod_sandbox_start_head(cluster, machine, err);
}

static bool destroy(struct cod_cluster *cluster, struct cod_error *err)
{
	return (!cluster->keeps_home || (cod_sandbox_stop(cluster, err) && cod_qemu_home_keep(cluster, err))) &&
	       cod_sandbox_destroy(cluster, err);
}

static bool recognises(struct cod_cluster *cluster)
{
	return keeps_image(cluster) || cod_qemu_home_exists(cluster);
}

static int node_cpus(void)
{
	return COD_QEMU_CPUS_MAX;
}

static enum cod_verdict check_qemu(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	return cod_check_conclude(cod_process_need(COD_QEMU_PROGRAM, "qemu-system-x86", detail) &&
	                                  cod_process_need("qemu-img", "qemu-utils", detail),
	                          "installed", detail);
}

static enum cod_verdict check_tun(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	return cod_check_conclude(access(COD_TUN_DEVICE, R_OK | W_OK) == 0 ||
	                                  cod_fail_errno(detail,
	                                           "cannot use " COD_TUN_DEVICE
	                                           ": %m; allow it with: sudo modprobe tun && "
	                                           "sudo chmod 666 " COD_TUN_DEVICE),
	                          "can be made", detail);
}

static enum cod_verdict check_memory(int64_t nodes, struct cod_error *detail)
{
	long long host_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (long)COD_MIB;
	long long needed_mib = (nodes + 1) * COD_QEMU_MEMORY_MIB;
	cod_error_set(detail, COD_ERROR_NONE, "the machines need %lld MiB of memory, and this host has %lld", needed_mib,
	              host_mib);
	if (needed_mib <= host_mib)
		return COD_FINE;
	cod_error_append(detail, "; ask for fewer nodes");
	return COD_PROBLEM;
}

static const struct cod_check *const checks[] = {
	&(const struct cod_check){ "QEMU", check_qemu, true },
	&(const struct cod_check){ "tap devices", check_tun, true },
	&(const struct cod_check){ "memory", check_memory, true },
	&cod_sandbox_namespace_check,
	NULL,
};

const struct cod_provider cod_provider_qemu = {
	.name = "qemu",
	.discovery = "mdns",
	.image = { COD_FORMAT_QCOW2, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "qemu") },
	.user_data_max = COD_MIB,
	.boot_timeout_ms = COD_EMULATOR_BOOT_MS,
	.boot_timeout_per_node_ms = 3 * COD_MINUTE,
	.checks = checks,
	.groups = &cod_sandbox_groups,
	.homes = &cod_qemu_homes,
	.start = start,
	.stop = cod_sandbox_stop,
	.destroy = destroy,
	.update_templates = update_templates,
	.node_cpus = node_cpus,
	.console = cod_sandbox_console,
	.keeps_image = keeps_image,
	.recognises = recognises,
	.dial = cod_sandbox_dial,
};
