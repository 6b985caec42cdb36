#pragma once

#include "providers/cloud/group_driver.h"

extern const struct cod_group_driver cod_gcp_group_driver;
