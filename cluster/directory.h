/* A site's LDAP directory, whose users can use the cluster. */
#pragma once

#include "cluster/embedded_file.h"
#include "cluster/origins.h"

/* The image feature that has sssd. */
#define COD_DIRECTORY_FEATURE "directory"
/* sudo goes by a group's name, so the directory's groups of these names are never seen. */
#define COD_PRIVILEGED_GROUPS COD_ARGV("root", "sudo", "admin", "wheel", "adm")

/* sssd would take what follows @, or precedes a backslash, for the name of a domain. */
#define COD_DIRECTORY_GROUP_OPTION                                                                                     \
	.pattern = "[^[:cntrl:],:@\\]+", .max = 255, .rule = "the name of a group in the directory"

enum cod_directory_tls {
	COD_DIRECTORY_TLS_VERIFIED,
	COD_DIRECTORY_TLS_UNVERIFIED,
	COD_DIRECTORY_TLS_OFF,
};

enum cod_directory_layout {
	COD_DIRECTORY_RFC2307,
	COD_DIRECTORY_RFC2307BIS,
	COD_DIRECTORY_AD,
};

/* As the key `schema` and sssd both write them. */
extern const char *const cod_directory_layout_names[];

struct cod_directory {
	struct cod_strings uris;
	char *base, *user_base, *group_base;
	char *bind_dn, *bind_password;
	enum cod_directory_tls tls;
	struct cod_embedded_file *ca_file;
	enum cod_directory_layout layout;
	char *ssh_key_attribute;
	char *user_filter;
	struct cod_strings allowed_groups;
	bool allows_everyone;
	struct cod_strings sssd_settings; /* NAME = VALUE */
	struct cod_origins origins;
};

COD_DEFINE_CLEAR(cod_directory)

extern const struct cod_option cod_directory_options[];

struct cod_spec;

bool cod_directory_check(const struct cod_spec *spec, struct cod_error *err);

/* @spec's directory, whose allowed groups include those that the accounts name. NULL if it has none. */
struct cod_directory *cod_directory_in_force(const struct cod_spec *spec);
void cod_directory_free(struct cod_directory *directory);
COD_DEFINE_CLEANUP(struct cod_directory *, cod_directory_free)
#define cod_autodirectory cod_cleanup(cod_directory_freep)

/* Sets the further settings of sssd in @settings. */
void cod_directory_add_settings(const struct cod_directory *directory, struct cod_pairs *settings);
/* Whether @groups has @name. A directory ignores the case of names. */
bool cod_directory_groups_have(const struct cod_strings *groups, const char *name);
