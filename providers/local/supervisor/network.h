/* The bridge that joins a cluster's machines, and has no link to the host's network. */
#pragma once

#include "common/error.h"

struct mnl_socket;

/* A socket goes on acting in the network namespace in which it was opened. */
bool cod_netlink_open(struct mnl_socket **ret, struct cod_error *err);

/* Makes the bridge in the current namespace. */
bool cod_network_make_bridge(unsigned *ret_index, struct cod_error *err);
/* Makes a tap device on the bridge, which lasts until *@ret_fd is closed. Programs inherit that descriptor. */
bool cod_network_make_tap(unsigned bridge, int *ret_fd, struct cod_error *err);
/* Gives the current namespace an eth0 with @address, plugged into the bridge in the namespace of @outer. */
bool cod_network_plug_in(struct mnl_socket *outer, unsigned bridge, const char *address, struct cod_error *err);
