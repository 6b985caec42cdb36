#include "common/file.h"
#include "discovery/gpus.h"
#include "discovery/hardware.h"
#include "tests/unit/unit.h"

/* Each of @cpus is "package siblings". */
static struct cod_shape measure(const char *root, const char *const *cpus, long memory_kib)
{
	for (int i = 0; cpus[i]; i++) {
		cod_autofree char *folder = cod_format("%s/sys/devices/system/cpu/cpu%d/topology", root, i);
		cod_autofree char *package = cod_format("%s/physical_package_id", folder);
		cod_autofree char *siblings = cod_format("%s/thread_siblings_list", folder);
		assert_true(cod_folder_make(folder, 0700, &err) && cod_file_store(package, cpus[i], 1, 0600, &err) &&
		            cod_file_put(siblings, cpus[i] + 2, 0600, &err));
	}
	cod_autofree char *proc = cod_format("%s/proc", root), *meminfo = cod_format("%s/meminfo", proc);
	cod_autofree char *text = cod_format("MemTotal:   %ld kB\nMemFree: 1 kB\n", memory_kib);
	struct cod_shape shape;
	assert_true(cod_folder_make(proc, 0700, &err) && cod_file_put(meminfo, text, 0600, &err) &&
	            cod_hardware_measure(root, &shape, &err));
	return shape;
}

TEST(sockets_cores_and_threads_are_counted)
{
	struct cod_shape shape = measure("even", COD_ARGV("0 0,2", "1 1,3", "0 0,2", "1 1,3"), 1024L * 1024 * 1024);
	assert_true(cod_shape_compare(&shape, &(struct cod_shape){ 2, 1, 2, 1024 * 1024 - 4096, 0, "" }) == 0);
}

TEST(a_mix_of_core_sizes_counts_each_cpu_as_a_core)
{
	struct cod_shape shape = measure("mixed", COD_ARGV("0 0-1", "0 0-1", "0 2"), 512L * 1024);
	assert_true(cod_shape_compare(&shape, &(struct cod_shape){ 1, 3, 1, 512 - 128, 0, "" }) == 0);
}

TEST(a_small_machine_keeps_512_mib_for_itself)
{
	static const int64_t offered_by_total[][2] = {
		{ 1024, 768 }, { 2048, 1536 }, { 8192, 7680 }, { 20480, 19456 }
	};
	for (size_t i = 0; i < COD_COUNT(offered_by_total); i++)
		assert_int_equal(measure("small", COD_ARGV("0 0"), offered_by_total[i][0] * 1024).memory_mib,
		                 offered_by_total[i][1]);
}

static void put_file(const char *folder, const char *name, const char *text)
{
	cod_autofree char *path = cod_format("%s/%s", folder, name);
	assert_true(cod_folder_make(folder, 0755, &err) && cod_file_put(path, text, 0644, &err));
}

static int socket_of_gpu(const char *path)
{
	cod_autofree char *cpus = cod_gpu_near_cpus("two", path);
	return cpus ? cod_hardware_socket_of("two", cpus) : -1;
}

TEST(a_gpu_is_beside_the_socket_that_has_all_its_cpus)
{
	measure("two", COD_ARGV("3 0,4", "3 1,5", "1 2,6", "1 3,7", "3 0,4", "3 1,5", "1 2,6", "1 3,7"), 1024L * 1024);
	put_file("two/proc/driver/nvidia/gpus/0000:10:00.0", "information", "Model: A\nDevice Minor: \t 10\nIRQ: 1\n");
	put_file("two/proc/driver/nvidia/gpus/0000:90:00.0", "information", "Model: A\nDevice Minor: \t 1\nIRQ: 2\n");
	put_file("two/sys/bus/pci/devices/0000:10:00.0", "local_cpulist", "0-1,4-5\n");
	put_file("two/sys/bus/pci/devices/0000:90:00.0", "local_cpulist", "3,7\n");
	put_file("two/sys/class/drm/renderD128/device", "local_cpulist", "2-3,6-7\n");
	put_file("two/sys/class/drm/renderD129/device", "local_cpulist", "0-7\n");
	assert_int_equal(socket_of_gpu("/dev/nvidia10"), 0);
	assert_int_equal(socket_of_gpu("/dev/nvidia1"), 1);
	assert_int_equal(socket_of_gpu("/dev/nvidia2"), -1);
	assert_int_equal(socket_of_gpu("/dev/dri/renderD128"), 1);
	assert_int_equal(socket_of_gpu("/dev/dri/renderD129"), -1);
}

static void put_device(const char *folder, const char *vendor, const char *class)
{
	cod_autofree char *vendor_path = cod_format("%s/vendor", folder), *class_path = cod_format("%s/class", folder);
	assert_true(cod_folder_make(folder, 0755, &err) && cod_file_put(vendor_path, vendor, 0644, &err) &&
	            cod_file_put(class_path, class, 0644, &err));
}

TEST(gpus_are_told_from_other_devices)
{
	assert_true(cod_folder_make("gpus/dev/dri", 0755, &err) && cod_file_put("gpus/dev/nvidia3", "", 0644, &err));
	for (const char *const *name = COD_ARGV("nvidia10", "nvidia2", "nvidiactl", "nvidia-uvm", "kfd",
	                                        "dri/renderD128", "dri/renderD129");
	     *name; name++) {
		cod_autofree char *path = cod_format("gpus/dev/%s", *name);
		assert_int_equal(symlink("/dev/null", path), 0);
	}
	put_device("gpus/sys/class/drm/renderD128/device", "0x8086\n", "0x030000\n");
	put_device("gpus/sys/class/drm/renderD129/device", "0x1002\n", "0x120000\n");
	put_device("gpus/sys/bus/pci/devices/card", "0x10de\n", "0x030200\n");
	put_device("gpus/sys/bus/pci/devices/switch", "0x10de\n", "0x068000\n");
	cod_cleanup(cod_gpus_free) struct cod_gpus gpus = { 0 };
	cod_gpus_find("gpus", &gpus);
	assert_int_equal(gpus.count, 3);
	assert_string_equal(gpus.items[0].path, "/dev/dri/renderD129");
	assert_int_equal(gpus.items[0].vendor, COD_GPU_AMD);
	assert_string_equal(gpus.items[2].path, "/dev/nvidia10");
	assert_int_equal(cod_gpus_on_bus("gpus"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gpus_are_told_from_other_devices),
		cmocka_unit_test(a_small_machine_keeps_512_mib_for_itself),
		cmocka_unit_test(a_gpu_is_beside_the_socket_that_has_all_its_cpus),
		cmocka_unit_test(sockets_cores_and_threads_are_counted),
		cmocka_unit_test(a_mix_of_core_sizes_counts_each_cpu_as_a_core),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
