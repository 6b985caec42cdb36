/* Tells whether the owner of a workstation needs it. @root is "" but in tests. */
#pragma once

#include "cluster/health.h"

/* What one look leaves for the next. It starts as zeros. */
struct cod_owner_watch {
	enum cod_owner owner; /* the last reason to yield, until the quiet time has passed */
	int64_t seen_at;

	int64_t cpu_ms, measured_at;
	double busy_cpus; /* the average of about the last minute */
	pid_t stuck;
};

/* One look at the machine. */
struct cod_owner_signs {
	int64_t now;
	bool is_present;
	int64_t cpu_ms; /* as cod_owner_cpu_ms() gives it */
	int cpus;
};

enum cod_owner cod_owner_look(struct cod_owner_watch *watch, int64_t quiet_ms);
enum cod_owner cod_owner_judge(struct cod_owner_watch *watch, const struct cod_owner_signs *signs, int64_t quiet_ms);

/* Whether someone works at a desktop, by what `loginctl show-session` has printed. */
bool cod_owner_is_at_desktop(const char *sessions);
/* Whether someone has just typed on a text console. */
bool cod_owner_is_at_console(const char *root, int64_t now_s);
/* The processor time that all but the kernel, Slurm with its jobs, and cod have used. Only its growth means anything.
 */
int64_t cod_owner_cpu_ms(const char *root);
