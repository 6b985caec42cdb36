/* What the local provider needs of its host. */
#include "cluster/folders.h"
#include "common/process.h"
#include "common/userns.h"
#include "providers/local/control.h"
#include "providers/local/host_options.h"
#include "providers/local/overlay.h"
#include "providers/local/provider.h"
#include "providers/local/sandbox.h"

#define HEAD_DISK (16 * COD_MIB)
#define NODE_DISK COD_MIB
#define NEIGHBOUR_LIMIT "net.ipv4.neigh.default.gc_thresh"
/* Entries for each node when it talks only to the head and along Slurm's tree. */
#define NEIGHBOURS_AT_LEAST 4

static enum cod_verdict check_id_range(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	if (geteuid() == 0)
		return cod_check_conclude(true, "root needs none", detail);

	if (!cod_process_need("newuidmap", "uidmap", detail))
		return COD_PROBLEM;

	cod_autofree char *mapping = NULL;
	return cod_check_conclude(cod_userns_describe(&mapping, detail), "found in /etc/subuid and /etc/subgid",
	                          detail);
}

static bool try_overlay(void *context, struct cod_error *err)
{
	(void)context;
	if (!cod_folder_make("image", 0755, err))
		return false;

	return cod_overlay_mount("image", "disk", false, err);
}

static bool try_overlay_in(const char *folder, struct cod_error *err)
{
	if (!cod_userns_make_folder(folder, err))
		return false;

	return cod_userns_run(&(struct cod_userns_task){ .folder = folder, .run = try_overlay }, err);
}

static enum cod_verdict check_overlay(int64_t nodes, struct cod_error *detail)
{
	(void)nodes;
	if (!cod_userns_check(detail)) {
		cod_error_set(detail, COD_ERROR_NONE, "cannot be tried until user namespaces work");
		return COD_WARNING;
	}

	cod_autofree char *state = cod_state_path("");
	if (!cod_folder_make(state, 0700, detail))
		return COD_PROBLEM;

	cod_autofree char *trial = cod_format("%strial-%d", state, getpid());
	bool fine = try_overlay_in(trial, detail);
	cod_userns_remove(trial, &(struct cod_error){ 0 });
	return cod_check_conclude(fine, "can be mounted", detail);
}

static enum cod_verdict check_disk(int64_t nodes, struct cod_error *detail)
{
	cod_autofree char *state = cod_state_path("");
	long long free_mib = cod_path_free_space(state) / (int64_t)COD_MIB;
	long long needed_mib = (long long)((HEAD_DISK + (size_t)nodes * NODE_DISK) / COD_MIB);
	cod_error_set(detail, COD_ERROR_NONE, "%s has %lld MiB of disk space free", state, free_mib);
	if (free_mib >= needed_mib)
		return COD_FINE;

	cod_error_append(detail, " and the cluster needs %lld; free some, or set COD_HOME to another disk", needed_mib);
	return COD_PROBLEM;
}

static enum cod_verdict check_size(int64_t nodes, struct cod_error *detail)
{
	cod_error_set(detail, COD_ERROR_NONE, "one host can run up to %d nodes", COD_LOCAL_MACHINES_MAX - 1);
	return nodes < COD_LOCAL_MACHINES_MAX ? COD_FINE : COD_PROBLEM;
}

/* The kernel has one neighbour (ARP) table for all namespaces, and drops packets once it is full. */
static enum cod_verdict check_neighbours(int64_t nodes, struct cod_error *detail)
{
	cod_autofree char *text = cod_file_text("/proc/sys/net/ipv4/neigh/default/gc_thresh3");
	int64_t limit;
	if (!text || !cod_parse_integer(text, 1, INT32_MAX, &limit))
		return cod_check_conclude(true, "its limit cannot be read from this network namespace", detail);

	int64_t fits = 1;
	while ((fits + 1) * (fits + 1) <= limit)
		fits++;
	cod_error_set(detail, COD_ERROR_NONE,
	              "the host's neighbour table lets about %lld machines all talk to each other", (long long)fits);

	int64_t machines = nodes + 1;
	if (machines <= fits)
		return COD_FINE;

	long long wanted = machines * machines;
	cod_error_append(detail,
	                 "; for %lld nodes, raise it with: sudo sysctl " NEIGHBOUR_LIMIT "2=%lld " NEIGHBOUR_LIMIT
	                 "3=%lld",
	                 (long long)nodes, wanted, 2 * wanted);
	return machines * NEIGHBOURS_AT_LEAST > limit ? COD_PROBLEM : COD_WARNING;
}

const struct cod_check *const cod_local_checks[] = {
	&(const struct cod_check){ "size", check_size, true },
	&(const struct cod_check){ "subordinate ids", check_id_range, true },
	&cod_sandbox_namespace_check,
	&(const struct cod_check){ "overlays", check_overlay, false },
	&(const struct cod_check){ "disk", check_disk, true },
	&(const struct cod_check){ "neighbour table", check_neighbours, true },
	&cod_local_outbound_check,
	NULL,
};
