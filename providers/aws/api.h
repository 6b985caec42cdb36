/* Calls to AWS's services. */
#pragma once

#include "providers/cloud/driver.h"

struct cod_aws_service;
extern const struct cod_aws_service cod_aws_ec2, cod_aws_scaling, cod_aws_iam, cod_aws_ebs, cod_aws_pricing;

/* The first three are those of struct cod_api_request. */
enum cod_aws_manner {
	COD_AWS_ONCE = 1,
	COD_AWS_AWAITS_SIGHT = 2,
	COD_AWS_FAILS_BUSY = 4,
	COD_AWS_MAY_EXIST = 8,    /* "already there" is success */
	COD_AWS_MAY_BE_GONE = 16, /* and so is "not found" */
};

/*
 * An action of EC2, Auto Scaling or IAM. It takes over @parameters, whose objects and arrays become dotted names. @ret,
 * which may be NULL, gets the result as xml.h has it.
 */
bool cod_aws_query(struct cod_account *account, const struct cod_aws_service *service, const char *action,
                   unsigned manner, json_t *parameters, json_t **ret, struct cod_error *err);
/* Like that, for an array of what every page has under @key. */
bool cod_aws_list(struct cod_account *account, const struct cod_aws_service *service, const char *action,
                  const char *key, json_t *parameters, json_t **ret, struct cod_error *err);
/* Like that, but it asks for no further page once it has @enough. */
bool cod_aws_list_first(struct cod_account *account, const struct cod_aws_service *service, const char *action,
                        const char *key, size_t enough, json_t *parameters, json_t **ret, struct cod_error *err);
/* For the services that speak JSON. The request's url is only a path. */
bool cod_aws_json(struct cod_account *account, const struct cod_aws_service *service, struct cod_api_request request,
                  json_t **ret, struct cod_error *err);

enum cod_error_kind cod_aws_classify(const struct cod_http_reply *reply, char **ret_message);
/* A number in a reply, or 0. */
int64_t cod_aws_number(const json_t *value, const char *path);
