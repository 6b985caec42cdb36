#pragma once

#include "common/cli.h"

extern const struct cod_verb cod_head_disk_quota_verb;
