/*
 * Drives the head's real passes, instance cache and roster through random histories. Slurm, the cloud and the machines
 * are models, which take the place of what in head/slurm/ runs commands or keeps files, of head/group_calls.c and of
 * the clock. The group is either autoscaled, or it is fixed, and a model of the launcher then scales and updates it.
 */
#pragma once

#include "head/pass.h"

#define GROUP "g"
#define NODES_MAX 96
#define MACHINES_MAX 256
#define JOBS_MAX 64

struct machine;

struct job {
	enum {
		PENDING,
		CONFIGURING,
		RUNNING,
		DONE
	} state;
	int nodes;
	bool is_dead; /* its machine has rebooted */
	bool is_lost; /* slurmctld had not saved it when it crashed */
	int64_t started_at;
	struct machine *runner;    /* where its script runs, whatever slurmctld believes; or NULL */
	int64_t length_ms, due_at; /* when it ends, or when it may start again */
};

struct machine {
	char instance[16], address[INET_ADDRSTRLEN], name[COD_NODE_NAME_MAX + 1];
	struct cod_shape shape;
	bool exists, powered, in_contact, has_slurmd, has_notice;
	bool is_sick; /* by its health check */
	enum {
		SOUND,
		NEVER_JOINS,
		FAILS_TO_PREPARE
	} health;
	enum cod_phase phase;
	bool joined, just_booted;
	int64_t joined_at;
	bool is_outdated;    /* an update is to replace it */
	int64_t reported_at; /* when it last told the head of its jobs */
	int64_t admission, listed_at, ready_at, cut_off_until, join_asked_at, reclaimed_at;
};

struct node {
	struct cod_slurm_node shown;
	bool exists, is_future, has_feature, unclaimable;
	struct job *job;
	struct machine *machine; /* whose slurmd has it */
	int64_t powering_up_at;
};

struct sim {
	uint64_t seed, random;
	int64_t now, min, max, poll_ms;
	bool calm, tracing;
	bool has_sickness;
	bool had_failed_call; /* since a pass last found nothing to do */

	bool is_fixed;
	struct cod_spec *spec;
	bool head_is_up;
	struct cod_pass_context head;
	struct cod_outcome outcome;

	struct node nodes[NODES_MAX];
	int freed_slots;
	struct job jobs[JOBS_MAX];
	size_t job_count;

	struct job saved_jobs[JOBS_MAX]; /* the queue as slurmctld last saved it */
	struct job *saved_holders[NODES_MAX];
	size_t saved_job_count;
	int64_t saved_at, recovered_at, calm_since;
	bool is_paused;
	uint64_t lost_launches, lost_saves;

	struct machine machines[MACHINES_MAX];
	size_t machine_count;
};

extern struct sim sim;

#define each_node(item)                                                                                                \
	for (struct node * (item) = sim.nodes; (item) < sim.nodes + NODES_MAX; (item)++)                               \
		if ((item)->exists)

int64_t pick(int64_t below);
/* True one time in @odds; never once the history has turned calm. */
bool mishap(int64_t odds);
void trace(const char *format, ...) COD_PRINTF(1);
/* Ends the program unless @holds. */
void expect(bool holds, const char *promise);
/* What may happen between any two of the head's calls. */
void meanwhile(void);

struct node *slurm_find(const char *name);
void slurm_submit(void);
void slurm_register(struct machine *machine);
void slurm_lose_jobs(const struct machine *machine);
void slurm_tick(void);
void slurm_admin_acts(void);
bool slurm_call_arrives(const char *what, const char *names, struct cod_error *err);

/* The queue, and what slurmctld loses of it. */
void queue_release(struct job *job, bool finished);
void queue_launch(struct job *job);
void queue_tick(void);
/* What a machine tells the head of the jobs that run on it. */
void queue_report(const struct machine *machine, const struct cod_member *member);

size_t cloud_count_running(void);
void cloud_start_machine(void);
void cloud_list(struct cod_machines *ret);
/* Whether removing @machine now would end a job. */
bool cloud_is_busy(const struct machine *machine);
void cloud_remove(struct machine *machine);
void cloud_forget_calls(void);
void cloud_tick(void);

/* The launcher, and the person who runs it. */
void launcher_reset(void);
void launcher_tick(void);
/* Lets the head answer the launcher's call, as it can after each pass. */
void launcher_hear_head(void);
bool launcher_is_idle(void);

void machine_boot(struct machine *machine);
void machine_shut_down(struct machine *machine, bool cleanly);
void machine_tick(struct machine *machine);
