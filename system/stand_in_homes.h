/*
 * Root cannot write to a node's /home and /apps, which are the head's, yet a cloud-config makes homes, keys and files
 * there. The head runs the same one and makes them for all. So a node's cloud-init gets folders of its own to write to.
 */
#pragma once

#include "common/error.h"

/* Covers the shared folders, until cloud-init comes to the user's commands and scripts. No job may be running. */
bool cod_stand_in_homes_mount(struct cod_error *err);
/* Uncovers them, unless that has been done. */
bool cod_stand_in_homes_unmount(struct cod_error *err);
