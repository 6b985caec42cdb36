/* The daemons of a machine. Once started, one that dies is started again. */
#pragma once

#include "common/error.h"

enum cod_service {
	COD_MUNGED,
	COD_SSSD,
	COD_SSHD,
	COD_NFSD, /* never in a container */
	COD_MARIADB,
	COD_SLURMDBD,
	COD_HEAD,
	COD_SLURMCTLD,
	COD_SLURMD,
	COD_SERVICE_COUNT,
};

/* A daemon is failing once it has died this many times in a row, each time sooner than that after its start. */
#define COD_DEATHS_MAX 3
#define COD_SHORT_LIFE_MS 5000

/* Why firstboot has been told to end. */
enum cod_ending {
	COD_ENDING_POWER_OFF,
	COD_ENDING_REBOOT,
	COD_ENDING_FIRSTBOOT, /* the machine runs on */
};

struct cod_services {
	/* Starts @service, in place of any that runs. @options, which may be NULL, go on its command line. */
	bool (*start)(enum cod_service service, const char *const *options, struct cod_error *err);
	/* Returns once it has ended. */
	void (*stop)(enum cod_service service);
	/* Fails, in the daemon's own last words, while @service dies again and again. It is cheap while all is well. */
	bool (*check)(enum cod_service service, struct cod_error *err);
	enum cod_ending (*ending)(void);
	/* If given, it is called last, to end in good order what would not outlive firstboot. */
	void (*finish)(void);
};

/* Supervised children, where firstboot is the machine's init. */
extern const struct cod_services cod_services_children;
/* Units, on a machine that has systemd. */
extern const struct cod_services cod_services_systemd;

/* Checks every service. */
bool cod_services_check(const struct cod_services *services, struct cod_error *err);
/* Fails with what the end of a failing daemon's @log says of the cause. */
bool cod_services_fail_dying(const char *name, const char *log, struct cod_error *err);
/* Runs systemctl, and waits for its job. @unit may be NULL. */
bool cod_services_systemctl(const char *verb, const char *unit, struct cod_error *err);
