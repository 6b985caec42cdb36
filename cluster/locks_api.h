/* The routes of the head's API that have to do with locking users. */
#pragma once

#include "cluster/route.h"

struct cod_running_jobs {
	char *user;
	int64_t requeueable, others;
};

struct cod_running_jobs_reply {
	struct {
		struct cod_running_jobs *items;
		size_t count;
	} users;
};

COD_DEFINE_CLEAR(cod_running_jobs_reply)

/* Tells what a lock would interrupt, for every user. It takes nothing. */
extern const struct cod_route cod_route_running_jobs;
/* Holds the jobs of the users who are locked, and releases those of the others, without waiting for the chore. */
extern const struct cod_route cod_route_follow_locks;
