/* What a node reads to judge its health and its owner's presence, and the logs that the head keeps. */
#include "common/clock.h"
#include "firstboot/brief_run.h"
#include "firstboot/health/file_systems.h"
#include "firstboot/health/gpus.h"
#include "firstboot/health/owner.h"
#include "head/node_logs.h"
#include "tests/unit/unit.h"

#include <semaphore.h>
#include <sys/statvfs.h>

#define QUIET_MS (10 * COD_MINUTE)

static sem_t server_is_back;
static struct statvfs disk;
static _Atomic int hanging_calls;

/* It takes the place of the C library's, as no test can have a real mount hang. */
int statvfs(const char *path, struct statvfs *ret)
{
	*ret = disk;
	if (cod_equal(path, "/hung")) {
		hanging_calls++;
		sem_wait(&server_is_back);
	}
	errno = cod_equal(path, "/stale") ? ESTALE : EACCES;
	return cod_equal(path, "/stale") || cod_equal(path, "/squashed") ? -1 : 0;
}

static const char *check_one(const char *mount, const char *disk_path)
{
	static struct cod_health health;
	health = (struct cod_health){ 0 };
	cod_cleanup(cod_file_systems_free) struct cod_file_systems systems = { 0 };
	cod_strings_add(&systems.mounts, mount);
	cod_strings_add(&systems.disks, disk_path);
	struct cod_probe *stuck = NULL;
	bool is_sound = cod_file_systems_check(&systems, COD_MINUTE, &stuck, &health);
	assert_int_equal(is_sound, !*health.reason);
	return health.reason;
}

TEST(a_mount_must_be_there_and_answer)
{
	assert_string_equal(check_one("/proc", NULL), "");
	assert_string_equal(check_one("/squashed", NULL), "");
	assert_string_equal(check_one("/stale", NULL), "/stale fails: Stale file handle");
	assert_string_equal(check_one("/proc/self", NULL), "/proc/self is not mounted");
}

TEST(a_hung_mount_holds_one_thread_and_no_check)
{
	sem_init(&server_is_back, 0, 0);
	cod_cleanup(cod_file_systems_free) struct cod_file_systems systems = { 0 };
	cod_strings_add(&systems.folders, "/proc", "/hung");
	struct cod_probe *stuck = NULL;
	struct cod_health health = { 0 };
	assert_false(cod_file_systems_check(&systems, 1000, &stuck, &health));
	while (hanging_calls == 0)
		cod_sleep(10);

	assert_false(cod_file_systems_check(&systems, COD_HOUR, &stuck, &health));
	assert_string_equal(health.reason, "/hung does not answer");
	assert_int_equal(hanging_calls, 1);

	sem_post(&server_is_back);
	sem_post(&server_is_back);
	while (!cod_file_systems_check(&systems, COD_MINUTE, &stuck, &health))
		cod_sleep(10);
	assert_null(stuck);
}

static const char *check_disk(fsblkcnt_t size_mib, fsblkcnt_t free_mib)
{
	disk = (struct statvfs){ .f_frsize = COD_MIB, .f_blocks = size_mib, .f_bavail = free_mib };
	return check_one(NULL, "/tmp");
}

TEST(a_disk_is_full_only_when_little_is_left_by_any_measure)
{
	assert_string_equal(check_disk(500000, 1000), "");
	assert_string_equal(check_disk(64, 32), "");
	assert_string_equal(check_disk(50000, 100), "the disk of /tmp is full");

	disk = (struct statvfs){ .f_files = 100 };
	assert_string_equal(check_one(NULL, "/tmp"), "the disk of /tmp has no inodes left");
	disk = (struct statvfs){ .f_flag = ST_RDONLY };
	assert_string_equal(check_one(NULL, "/tmp"), "/tmp has become read-only");
}

TEST(a_program_is_stopped_at_its_deadline_and_only_the_end_of_its_output_is_kept)
{
	pid_t stuck = 0;
	cod_autofree char *output = NULL;
	struct cod_brief_run run = { COD_ARGV("sh", "-c", "sleep 1000 & wait"), NULL, 100, &stuck };
	assert_int_equal(cod_brief_run(&run, &output), COD_NOT_FINISHED);
	free(output);

	stuck = 0;
	run = (struct cod_brief_run){ COD_ARGV("sh", "-c", "seq 100000; printf 'la\\0st\\r\\n' >&2; exit 3"), NULL,
		                      COD_MINUTE, &stuck };
	assert_int_equal(cod_brief_run(&run, &output), 3);
	assert_true(strlen(output) <= COD_BRIEF_OUTPUT_MAX);
	assert_string_equal(cod_last_lines(output, 2), "100000\nla st");
}

static const char *judge_gpus(int status, const char *errors, const char *remaps)
{
	static struct cod_health health;
	health = (struct cod_health){ 0 };
	struct cod_gpu_watch watch = { .listed = 2 };
	cod_autofree char *first = cod_copy(errors);
	cod_autofree char *second = cod_copy(remaps);
	if (cod_gpus_judge_errors(&watch, status, first, &health))
		cod_gpus_judge_remaps(second, &health);
	return health.reason;
}

#define A "00000000:3B:00.0"
#define B "00000000:86:00.0"
#define SOUND A ", 0\n" B ", 0"

TEST(gpus_are_judged_by_what_nvidia_smi_prints)
{
	assert_string_equal(judge_gpus(0, SOUND, A ", No, No\n" B ", 0, 0"), "");
	assert_string_equal(judge_gpus(0, A ", [N/A]\n" B ", [Not Supported]", A ", [N/A], [N/A]"), "");
	assert_string_equal(judge_gpus(14, SOUND "\nWARNING: infoROM is corrupted at gpu 0000:86:00.0", ""), "");
	assert_string_equal(judge_gpus(2, "Field is not a valid field to query.", "ERROR: Option is not recognized."),
	                    "");

	assert_string_equal(judge_gpus(0, A ", 0\n" B ", 3", ""), "GPU " B " has uncorrectable ECC errors");
	assert_string_equal(judge_gpus(0, A ", [GPU requires reset]\n" B ", 0", ""), "GPU " A " needs a reset");
	assert_contains(judge_gpus(0, SOUND, A ", No, No\n" B ", Yes, No"), B " needs a reset to remap");
	assert_contains(judge_gpus(0, SOUND, A ", 1, 1"), A " has failed to remap");
	assert_string_equal(judge_gpus(15, "", ""), "a GPU has fallen off the bus");
	assert_string_equal(judge_gpus(0, A ", 0", ""), "nvidia-smi finds only 1 of its 2 GPUs");
	assert_string_equal(judge_gpus(6, "No devices were found", ""),
	                    "nvidia-smi fails with status 6: No devices were found");
	assert_string_equal(judge_gpus(COD_NOT_FINISHED, "", ""), "nvidia-smi does not answer");
}

#define SESSION(seat, type, class, active, idle, locked)                                                               \
	"Id=2\nSeat=" seat "\nRemote=no\nType=" type "\nClass=" class "\nActive=" active "\nIdleHint=" idle            \
								      "\nIdleSinceHint=0\nLockedHint=" locked "\n\n"

TEST(only_a_desktop_that_is_in_use_counts)
{
	static const char nobody[] = SESSION("seat0", "wayland", "greeter", "yes", "no", "no")
		SESSION("seat0", "x11", "user", "no", "no", "no") SESSION("seat0", "x11", "user", "yes", "yes", "no")
			SESSION("", "x11", "user", "yes", "no", "no")
				SESSION("seat0", "x11", "user", "yes", "no", "yes")
					SESSION("seat0", "tty", "user", "yes", "no", "no");
	assert_false(cod_owner_is_at_desktop(""));
	assert_false(cod_owner_is_at_desktop(nobody));

	cod_autofree char *someone = cod_format("%s%s", nobody, SESSION("seat1", "wayland", "user", "yes", "no", "no"));
	assert_true(cod_owner_is_at_desktop(cod_trim(someone)));
}

TEST(recent_input_on_a_console_counts_but_not_its_making)
{
	assert_true(cod_folder_make("dev", 0755, &err) && cod_file_put("dev/tty2", "", 0600, &err));
	int64_t now_s = cod_wall_clock_ms() / COD_SECOND;
	assert_false(cod_owner_is_at_console(".", now_s));

	struct timespec times[] = { { .tv_sec = now_s + 1000 }, { .tv_nsec = UTIME_OMIT } };
	assert_int_equal(utimensat(AT_FDCWD, "dev/tty2", times, 0), 0);
	assert_true(cod_owner_is_at_console(".", now_s + 1010));
	assert_false(cod_owner_is_at_console(".", now_s + 1100));
}

/* It has used @seconds itself, and its ended children as many. */
static void add_process(int pid, const char *name, int parent, int flags, long seconds, const char *cgroup)
{
	long ticks = seconds * sysconf(_SC_CLK_TCK);
	cod_autofree char *folder = cod_format("proc/%d", pid);
	cod_autofree char *stat_path = cod_format("%s/stat", folder);
	cod_autofree char *cgroup_path = cod_format("%s/cgroup", folder);
	cod_autofree char *stat = cod_format("%d (%s) S %d 1 1 0 -1 %d 9 9 9 9 %ld 0 0 %ld 20 0 1\n", pid, name, parent,
	                                     flags, ticks, ticks);
	assert_true(cod_folder_make(folder, 0755, &err) && cod_file_put(stat_path, stat, 0600, &err));
	assert_true(cod_file_put(cgroup_path, cgroup, 0600, &err));
}

TEST(the_owners_load_leaves_out_jobs_and_the_kernel)
{
	add_process(1, "systemd", 0, 0, 1, "0::/init.scope");
	add_process(9000001, "kworker", 0, 0x00200040, 1000, "0::/");
	add_process(9000002, "slurmstepd-wlm", 1, 0, 1000, "0::/");
	add_process(9000003, "bash", 9000002, 0, 1000, "0::/");
	add_process(9000004, "lammps", 9000003, 0, 1000, "0::/");
	add_process(9000005, "daemon", 1, 0, 1000, "0::/system.slice/slurmstepd.scope/job_7");
	add_process(9000006, "Web (Content) 1", 1, 0, 10, "0::/user.slice");
	assert_int_equal(cod_owner_cpu_ms("."), 21 * COD_SECOND);
}

static enum cod_owner pass_time(struct cod_owner_watch *watch, struct cod_owner_signs *signs, int64_t span_ms,
                                int busy_cpus)
{
	enum cod_owner owner = COD_OWNER_AWAY;
	for (int64_t end = signs->now + span_ms; signs->now < end;) {
		signs->now += 5 * COD_SECOND;
		signs->cpu_ms += 5 * COD_SECOND * busy_cpus;
		owner = cod_owner_judge(watch, signs, QUIET_MS);
	}
	return owner;
}

TEST(a_machine_yields_to_lasting_load_and_returns_after_the_quiet_time)
{
	struct cod_owner_watch watch = { 0 };
	struct cod_owner_signs signs = { .now = COD_SECOND, .cpu_ms = 100 * COD_HOUR, .cpus = 8 };
	assert_int_equal(pass_time(&watch, &signs, COD_HOUR, 1), COD_OWNER_AWAY);
	assert_int_equal(pass_time(&watch, &signs, 5 * COD_SECOND, 1000), COD_OWNER_AWAY);
	assert_int_equal(pass_time(&watch, &signs, COD_MINUTE, 4), COD_OWNER_COMPUTING);
	assert_int_equal(pass_time(&watch, &signs, QUIET_MS, 0), COD_OWNER_COMPUTING);
	assert_int_equal(pass_time(&watch, &signs, COD_MINUTE, 0), COD_OWNER_AWAY);

	signs.is_present = true;
	assert_int_equal(pass_time(&watch, &signs, 5 * COD_SECOND, 0), COD_OWNER_PRESENT);
	signs.is_present = false;
	assert_int_equal(pass_time(&watch, &signs, QUIET_MS - 5 * COD_SECOND, 0), COD_OWNER_PRESENT);
	assert_int_equal(pass_time(&watch, &signs, 5 * COD_SECOND, 0), COD_OWNER_AWAY);
}

static struct cod_member store_log(const char *name, const char *instance)
{
	struct cod_member member = { 0 };
	snprintf(member.name, sizeof(member.name), "%s", name);
	snprintf(member.instance, sizeof(member.instance), "%s", instance);
	cod_node_logs_store("logs", &member, (char[]){ "last\x1b words" });
	cod_sleep(20); /* a file's time moves in ticks */
	return member;
}

static void assert_found(const char *node, const char *except, const char *instance)
{
	cod_auto(cod_node_log, log);
	struct cod_node_log_request request = { (char *)node, (char *)except };
	assert_int_equal(cod_node_logs_find("logs", &request, &log, &err), instance != NULL);
	if (!instance)
		return;

	assert_string_equal(log.instance, instance);
	assert_null(strchr(log.text, '\x1b'));
}

TEST(the_head_keeps_the_logs_of_members_and_of_the_last_to_go)
{
	disk = (struct statvfs){ .f_frsize = COD_MIB, .f_bfree = 1000, .f_bavail = 1000 };
	assert_true(cod_folder_make("logs", 0700, &err));
	struct cod_member member = store_log("g-10", "i-0");
	store_log("g-1", "i-1");
	store_log("g-1", "i-2");
	store_log("g-1", "i-3");
	assert_found("g-1", NULL, "i-3");
	assert_found("g-1", "i-3", "i-2");
	assert_found("i-1", NULL, "i-1");
	assert_found("g", NULL, NULL);
	assert_found("../logs/g-1", NULL, NULL);

	cod_node_logs_prune("logs", &(struct cod_members){ &member, 1 }, 2);
	assert_found("i-1", NULL, NULL);
	assert_found("i-2", NULL, "i-2");
	assert_found("g-10", NULL, "i-0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mount_must_be_there_and_answer),
		cmocka_unit_test(a_hung_mount_holds_one_thread_and_no_check),
		cmocka_unit_test(a_disk_is_full_only_when_little_is_left_by_any_measure),
		cmocka_unit_test(a_program_is_stopped_at_its_deadline_and_only_the_end_of_its_output_is_kept),
		cmocka_unit_test(gpus_are_judged_by_what_nvidia_smi_prints),
		cmocka_unit_test(only_a_desktop_that_is_in_use_counts),
		cmocka_unit_test(recent_input_on_a_console_counts_but_not_its_making),
		cmocka_unit_test(the_owners_load_leaves_out_jobs_and_the_kernel),
		cmocka_unit_test(a_machine_yields_to_lasting_load_and_returns_after_the_quiet_time),
		cmocka_unit_test(the_head_keeps_the_logs_of_members_and_of_the_last_to_go),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
