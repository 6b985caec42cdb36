#pragma once

#include "common/base.h"

#include <event2/http.h>

/*
 * Answers @request if it asks for cod's package, and else is false. Anyone may have the package: it holds no secret,
 * and a stock machine checks it by a hash of its own.
 */
bool cod_package_serve(struct evhttp_request *request);
