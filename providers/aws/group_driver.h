#pragma once

#include "providers/cloud/group_driver.h"

extern const struct cod_group_driver cod_aws_group_driver;
