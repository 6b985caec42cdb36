/* Each program runs in an empty folder of its own. */
#pragma once

#include "common/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define assert_contains(text, part) assert_non_null(strstr(text, part))

static __attribute__((unused)) struct cod_error err;
