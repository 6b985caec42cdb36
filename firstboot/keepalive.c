#include "firstboot/keepalive.h"

#include "common/clock.h"
#include "common/thread.h"

#include <poll.h>
#include <sys/eventfd.h>

struct cod_keepalive {
	struct cod_registration link;
	enum cod_phase phase;
	int interval_ms, stop_request;
	pthread_t thread;
};

static void *beat(void *context)
{
	struct cod_keepalive *self = context;
	while (poll(&(struct pollfd){ .fd = self->stop_request, .events = POLLIN }, 1, self->interval_ms) == 0) {
		/* A failure here is found by the next ordinary heartbeat. */
		struct cod_heartbeat message = { .phase = self->phase };
		cod_registration_call(&self->link, &cod_route_keepalive, &message, NULL, &(struct cod_error){ 0 });
		cod_registration_hang_up(&self->link);
	}
	return NULL;
}

static void keepalive_free(struct cod_keepalive *self)
{
	cod_registration_free(&self->link);
	cod_closep(&self->stop_request);
	free(self);
}

struct cod_keepalive *cod_keepalive_start(const struct cod_registration *registration, enum cod_phase phase,
                                          int64_t interval_ms)
{
	struct cod_keepalive *self = cod_new(1, sizeof(*self));
	self->link = cod_registration_copy(registration);
	self->phase = phase;
	self->interval_ms = (int)cod_min(cod_max(interval_ms, 100), COD_HOUR);
	self->stop_request = eventfd(0, EFD_CLOEXEC);
	if (self->stop_request >= 0 && cod_thread_start(&self->thread, beat, self))
		return self;

	keepalive_free(self);
	return NULL;
}

void cod_keepalive_stop(struct cod_keepalive *self)
{
	eventfd_write(self->stop_request, 1);
	pthread_join(self->thread, NULL);
	keepalive_free(self);
}
