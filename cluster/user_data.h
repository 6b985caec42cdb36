/*
 * User-data is cloud-config with a JSON body, which writes the node config, so both cloud-init and cod can read it.
 * A user's own files ride along as further MIME parts.
 */
#pragma once

#include "cluster/node_config.h"
#include "common/file.h"

#define COD_USER_DATA_PART_MAX COD_MIB

/* Text if that fits in @limit bytes, else gzip, else an error that names the largest part. @extra_parts may be NULL. */
bool cod_user_data_make(const struct cod_node_config *config, const struct cod_embedded_files *extra_parts,
                        size_t limit, const char *provider_name, struct cod_bytes *ret, struct cod_error *err);
/* The same around another part of cod's @own: a script that cod_user_data_begin_script() began. */
bool cod_user_data_pack(const char *own, const struct cod_embedded_files *extra_parts, size_t limit,
                        const char *provider_name, struct cod_bytes *ret, struct cod_error *err);
/* The first lines of a shell script, in which the function config prints @config. */
char *cod_user_data_begin_script(const struct cod_node_config *config);
/*
 * Takes the node config's JSON, unchecked, out of anyone's user-data; fails with COD_ERROR_NOT_FOUND if there is none.
 * Either way *@ret_has_foreign says whether it holds anything else.
 */
bool cod_user_data_read(const struct cod_bytes *user_data, char **ret_config_text, bool *ret_has_foreign,
                        struct cod_error *err);

/* Reads a user's cloud-config or script, and refuses a file that cloud-init would not recognise. */
bool cod_user_data_read_part(const char *path, struct cod_embedded_file *ret_part, struct cod_error *err);
/* Checks parts that came from elsewhere. */
bool cod_user_data_check_parts(const struct cod_embedded_files *parts, struct cod_error *err);
