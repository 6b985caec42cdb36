#pragma once

#include "cluster/shape.h"

/* Measures what this machine offers to jobs. @root is "" but in tests. */
bool cod_hardware_measure(const char *root, struct cod_shape *ret, struct cod_error *err);
/* Which socket, counted from 0, has all of @cpus, a list such as "0-15,32-47". -1 if no one socket has. */
int cod_hardware_socket_of(const char *root, const char *cpus);
