/* The qemu provider: virtual machines that boot the real disk, on a supervisor's sealed bridge. */
#include "providers/qemu/provider.h"

#include "cluster/user_data.h"
#include "common/clock.h"
#include "common/process.h"
#include "providers/local/start.h"
#include "providers/qemu/emulation.h"
#include "providers/qemu/homes.h"
#include "providers/qemu/images.h"

#define ACCELERATOR COD_PASSING_DISKS "/.accelerator" /* each supervisor starts by emptying that folder */

/* The trial takes seconds, so its answer stands for as long as the supervisor runs. */
static bool choose_accelerator(const struct cod_cluster *cluster, const char *image, char **ret, struct cod_error *err)
{
	cod_autofree char *path = cod_sandbox_path(cluster, ACCELERATOR);
	*ret = cod_file_text(path);
	if (*ret)
		return true;

	cod_autofree char *folder = cod_sandbox_folder(cluster);
	*ret = cod_copy(cod_qemu_choose_accelerator(folder, image));
	if (!cod_check_interrupt(err))
		return false;

	cod_autofree char *passing = cod_sandbox_path(cluster, COD_PASSING_DISKS);
	if (!cod_folder_make(passing, 0700, err))
		return false;
	return cod_file_put(path, *ret, 0600, err);
}

/* Writes the user-data for @group, or for the head if that is NULL, to @file in the supervisor's folder. */
static bool store_user_data(const struct cod_cluster *cluster, const struct cod_group *group, bool has_home,
                            const char *file, struct cod_error *err)
{
	cod_auto(cod_node_config, config);
	cod_sandbox_node_config(&cod_provider_qemu, cluster, group ? group->name : NULL, &config);
	if (has_home)
		cod_strings_add(&config.home_devices, "/dev/disk/by-id/virtio-" COD_QEMU_HOME_SERIAL);

	cod_cleanup(cod_bytes_free) struct cod_bytes user_data = { 0 };
	if (!cod_user_data_make(&config, &cluster->spec->user_data, cod_provider_qemu.user_data_max,
	                        cod_provider_qemu.name, &user_data, err))
		return false;

	cod_autofree char *folder = cod_sandbox_folder(cluster);
	cod_autofree char *path = cod_format("%s/%s", folder, file);
	return cod_file_store(path, user_data.data, user_data.size, 0600, err);
}

static bool describe(const struct cod_cluster *cluster, const struct cod_group *group,
                     struct cod_guest_template *machine, struct cod_error *err)
{
	bool has_home = !group;
	cod_autofree char *file = group ? cod_format("user-data.%s", group->name) : cod_copy("user-data");
	if (!store_user_data(cluster, group, has_home, file, err))
		return false;

	cod_autofree char *image = cod_qemu_image_file(machine->image);
	cod_autofree char *accelerator = NULL;
	if (!choose_accelerator(cluster, image, &accelerator, err))
		return false;

	cod_autofree char *program = cod_path_beside_program("cod-vm");
	cod_strings_add(&machine->emulator, program, "--image", image);
	if (has_home)
		cod_strings_add(&machine->emulator, "--home");
	if (group && group->scratch)
		cod_strings_add(&machine->emulator, "--scratch");
	cod_strings_add(&machine->emulator, accelerator, file);
	return true;
}

static bool make_folder(const struct cod_cluster *cluster, struct cod_error *err)
{
	cod_autofree char *folder = cod_sandbox_folder(cluster);
	return cod_folder_make(folder, 0700, err);
}

static const struct cod_sandbox_driver driver = {
	.has_emulators = true,
	.storage = &cod_qemu_storage,
	.take_home = cod_qemu_home_take,
	.make_folder = make_folder,
	.make_home = cod_qemu_home_make,
	.adopt_head_disk = cod_qemu_image_adopt,
	.has_image = cod_qemu_image_is_held,
	.hold_image = cod_qemu_image_hold,
	.describe = describe,
};

static bool start(struct cod_cluster *cluster, const struct cod_image_file *image_file, struct cod_error *err)
{
	return cod_sandbox_start(&driver, cluster, image_file, err);
}

static bool stage_image(struct cod_cluster *cluster, const struct cod_image_file *image_file, char **ret_id,
                        struct cod_error *err)
{
	return cod_sandbox_stage_image(&driver, cluster, image_file, ret_id, err);
}

static bool start_head(struct cod_cluster *cluster, struct cod_error *err)
{
	return cod_sandbox_start_head(&driver, cluster, err);
}

static bool update_templates(struct cod_cluster *cluster, struct cod_error *err)
{
	return cod_sandbox_update_templates(&driver, cluster, err);
}

static bool keeps_image(const struct cod_cluster *cluster)
{
	return cod_qemu_has_unnamed_image(cluster) || cod_sandbox_keeps_image(&driver, cluster);
}

static bool destroy(struct cod_cluster *cluster, struct cod_error *err)
{
	if (!cod_sandbox_close(driver.storage, cluster, err))
		return false;

	if (cluster->keeps_home && !cod_qemu_home_keep(cluster, err))
		return false;

	return cod_sandbox_erase(cluster, err);
}

static bool recognises(struct cod_cluster *cluster)
{
	if (!cod_qemu_has_unnamed_image(cluster) && !cod_qemu_home_exists(cluster))
		return false;

	cod_sandbox_recover_id(cluster);
	return true;
}

static bool preview_launch(const struct cod_provider *provider, const struct cod_access *access, struct cod_spec *spec,
                           enum cod_preview_purpose purpose, struct cod_preview *preview, struct cod_error *err)
{
	(void)preview;
	return cod_sandbox_preview(provider, &cod_qemu_storage, access, spec, purpose, COD_QEMU_CPUS_MAX, err);
}

static bool check_host_options(const struct cod_spec *spec, struct cod_strings *warnings, struct cod_error *err)
{
	(void)warnings;
	if (spec->shares.count > 0)
		return cod_fail_usage(err,
		                      "provider qemu cannot share this computer's folders; copy files with 'cod cp'");
	if (spec->outbound)
		return cod_fail_usage(err,
		                      "provider qemu cannot give its machines internet access; leave out outbound");
	return true;
}

static enum cod_verdict check_qemu(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	if (!cod_process_need(COD_QEMU_PROGRAM, "qemu-system-x86", detail))
		return COD_PROBLEM;

	return cod_check_conclude(cod_process_need("qemu-img", "qemu-utils", detail), "installed", detail);
}

static enum cod_verdict check_tun(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	return cod_check_conclude(cod_sandbox_check_tun(detail), "can be made", detail);
}

static enum cod_verdict check_memory(int64_t nodes, struct cod_error *detail)
{
	long long host_mib = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / (long)COD_MIB;
	long long needed_mib = (nodes + 1) * COD_QEMU_MEMORY_MIB;
	cod_error_set(detail, COD_ERROR_NONE, "the machines need %lld MiB of memory, and this computer has %lld",
	              needed_mib, host_mib);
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
	.can = { .has_home_volume = true },
	.discovery = COD_DISCOVERY_MDNS,
	.image = { COD_FORMAT_QCOW2, COD_ARGV("node", "boot"), COD_ARGV("common", "systemd", "disk", "qemu") },
	.user_data_max = COD_MIB,
	.boot_timeout_per_node_ms = 3 * COD_MINUTE,
	.checks = checks,
	.groups = &cod_qemu_groups,
	.homes = &cod_qemu_homes,
	.preview = preview_launch,
	.check_host_options = check_host_options,
	.start = start,
	.stage_image = stage_image,
	.start_head = start_head,
	.remove_head = cod_sandbox_remove_head,
	.stop = cod_sandbox_stop,
	.destroy = destroy,
	.update_templates = update_templates,
	.console = cod_sandbox_console,
	.can_replace_head = cod_sandbox_can_replace_head,
	.keeps_image = keeps_image,
	.release_images = cod_qemu_images_release_unneeded,
	.recognises = recognises,
	.dial = cod_sandbox_dial,
};
