/* The daemons of a machine. Once started, one that dies is started again. */
#pragma once

#include "common/error.h"

enum cod_service {
	COD_MUNGED,
	COD_SSHD,
	COD_HEAD,
	COD_SLURMCTLD,
	COD_SLURMD,
	COD_SERVICE_COUNT,
};

struct cod_services {
	/* Starts @service, in place of any that runs. @options, which may be NULL, go on its command line. */
	bool (*start)(enum cod_service service, const char *const *options, struct cod_error *err);
	/* Returns once it has ended. */
	void (*stop)(enum cod_service service);
	/* Called last: ends whatever would not outlive firstboot in good order. */
	void (*finish)(void);
};

/* Supervised children, where firstboot is the machine's init. */
extern const struct cod_services cod_services_children;
