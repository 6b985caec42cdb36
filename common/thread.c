#include "common/thread.h"

#include <signal.h>

bool cod_thread_start(pthread_t *ret, void *(*run)(void *context), void *context)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	bool started = pthread_create(ret, &attributes, run, context) == 0;
	pthread_attr_destroy(&attributes);
	return started;
}
