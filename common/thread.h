#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes no signal: those are for the main thread, whose waits they cut short. */
bool cod_thread_start(pthread_t *ret, void *(*run)(void *context), void *context);
