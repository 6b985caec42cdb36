/*
 * The option tables. One row gives a setting's member, its key in a cluster file and in JSON, its flag, its default,
 * its check, its help, and what an update makes of a change.
 */
#pragma once

#include "common/cli.h"
#include "common/schema.h"

#define COD_NODES_MAX 65536
#define COD_AUTOSCALED_MAX 20000 /* while its Slurm nodes are made anew, a group has up to twice as many */
#define COD_NAME_PATTERN "[a-z][a-z0-9-]{0,19}"
#define COD_NAME_RULE "a lower-case letter, then up to 19 lower-case letters, digits or hyphens"
#define COD_NAME_OR_ID_RULE "a name, or the cloud's id for it"
#define COD_BACKUP_ID_PATTERN COD_NAME_PATTERN "-[0-9]{8}-[0-9]{6}-[0-9a-f]{4}"

/* How a value is typed, and the kind of member that holds it. */
enum cod_option_type {
	COD_OPTION_TEXT,       /* char *, or strings if the flag repeats */
	COD_OPTION_LIST,       /* texts with commas between; strings */
	COD_OPTION_CHOICE,     /* an enum */
	COD_OPTION_SWITCH,     /* bool */
	COD_OPTION_COUNT,      /* int64_t, or an optional number if 0 is allowed and is not the default */
	COD_OPTION_SIZE,       /* int64_t, in GB */
	COD_OPTION_DURATION,   /* int64_t, in seconds */
	COD_OPTION_TIME_LIMIT, /* a time as Slurm writes it, or with a unit; char * */
	COD_OPTION_SHARE,      /* DIR[:PATH]; strings, with both paths absolute */
	/* What is kept of these is not what was typed, so a spec from elsewhere never makes cod read a file. */
	COD_OPTION_USER_DATA, /* files; a list of embedded files */
	COD_OPTION_SSH_KEYS,  /* a file or a key's text; strings, a key each */
	COD_OPTION_FILE,      /* a pointer to an embedded file, or a list of them if the flag repeats */
	COD_OPTION_PASSWORD,  /* char *, a crypt hash */
};

/* Which struct has the member. */
enum cod_option_scope {
	COD_OF_CLUSTER,    /* struct cod_spec; in the table of another kind of section, its own struct */
	COD_OF_GROUP,      /* struct cod_group; as a flag, it sets the default group */
	COD_OF_LOCATION,   /* where on a cloud: any command takes it, and a cluster's record keeps it */
	COD_OF_CREDENTIAL, /* any command takes it, and it is never stored */
};

/* What `cod update` makes of a new value. */
enum cod_option_change {
	COD_FIXED,
	COD_IN_PLACE,
	COD_REPLACES_NODES,
	COD_REPLACES_HEAD,
};

struct cod_option {
	struct cod_field field;
	struct cod_flag flag;
	enum cod_option_type type;
	enum cod_option_scope scope;
	enum cod_option_change change;
	/* It is in a provider's table. Its member is in a struct of that provider's; see cod_access_read(). */
	bool of_provider;
	bool cloud_only, needs_accounting;
	bool launcher_only;    /* the head's copy of the spec leaves it out */
	bool file_only;        /* a secret of a section, for which there is no flag and no variable */
	bool sticky;           /* it can change, but an update whose file does not name it leaves it as it is */
	bool ignores_case;     /* in a file, as its values are cod's own words */
	const char *pattern;   /* what a text must match */
	const char *rule;      /* the pattern, or the choices, in words */
	int64_t min, max;      /* of a number; or of a text, its greatest length */
	int64_t unit_below;    /* a smaller number of seconds is more likely meant as hours, so it needs a unit */
	const char *ambiguous; /* why it cannot stand in [cluster]; NULL if it can */
	const char *unshared;  /* why it cannot stand in a file of defaults; NULL if it can */
	/* A further check of a text that matches the pattern. */
	bool (*check)(const char *text, struct cod_error *err);
};

/* A table ends with a row that has no name. */
#define cod_each_option(option, table) for (const struct cod_option *option = (table); (option)->flag.name; (option)++)

/* The settings of a cluster, of its groups and of its location, in the order of the help. */
extern const struct cod_option cod_options[];

/* What is shown in the place of a secret. */
#define COD_HIDDEN "(hidden)"

/* For a provider's table. Whatever may enter a URL or a header is a word. */
#define COD_WORD_OPTION .pattern = "[A-Za-z0-9][A-Za-z0-9_.:-]*", .max = 255, .rule = "letters, digits and . _ : -"
#define COD_LINE_OPTION .pattern = "[^[:cntrl:]]+", .rule = "one line of text"
#define COD_DISK_QUOTA_OPTION .type = COD_OPTION_SIZE, .min = 1, .max = 1048576, .change = COD_IN_PLACE
/* Starts a row of a provider's table. @member is a `char *` of its struct @owner; the rest goes into the flag. */
#define COD_PROVIDER_OPTION(owner, member, its_scope, key, ...)                                                        \
	.field = COD_FIELD(owner, member, key), .flag = { key, __VA_ARGS__ }, .scope = (its_scope),                    \
	.of_provider = true, .cloud_only = true

/* Whether each line of a file, or each flag, adds to the value. */
bool cod_option_gathers(const struct cod_option *option);
/* Checks @text, and sets @option's member of @section to it, or adds it if the option gathers. */
bool cod_option_set(const struct cod_option *option, const char *text, void *section, struct cod_error *err);
/* Adds the value as it would be typed: one text, or one for each item if the option gathers. A file gives its name. */
void cod_option_format(const struct cod_option *option, const void *section, struct cod_strings *ret);

/* Sets the members of @section, which is of @scope, that have a default in @table. */
void cod_options_set_defaults(const struct cod_option *table, enum cod_option_scope scope, void *section);
/* For a schema's next_field(). */
const struct cod_field *cod_options_next_field(const struct cod_option *table, enum cod_option_scope scope,
                                               const struct cod_field *previous);

/* For a row's field. A stored value is read as if it had been typed, so that one set of rules covers every source. */
cod_field_reader cod_option_read;
/* The head is not told how many nodes a group starts with. These read and write that as a key that is absent. */
#define COD_NODES_UNSET (-1)
cod_field_reader cod_option_read_nodes;
cod_field_writer cod_option_write_nodes;
/* Checks a value of an option whose type is a text. */
bool cod_option_check_text(const struct cod_option *option, const char *text, struct cod_error *err);

/* The rule for the names of clusters, groups and images. @what says which this is. */
bool cod_name_check(const char *what, const char *name, struct cod_error *err);
