/* The option table: one row gives an option's flag, its key in the spec, its default, its check and its help. */
#pragma once

#include "common/cli.h"

#define COD_NODES_MAX 65536
#define COD_AUTOSCALED_MAX 20000 /* while its records are made anew, a group has up to twice as many */
#define COD_NAME_PATTERN "[a-z][a-z0-9-]{0,19}"
#define COD_NAME_RULE "a lower-case letter, then up to 19 lower-case letters, digits or hyphens"

enum cod_option_type {
	COD_OPTION_TEXT,
	COD_OPTION_LIST, /* texts with commas between, kept as an array */
	COD_OPTION_SWITCH,
	COD_OPTION_COUNT,
	COD_OPTION_SIZE,       /* kept as GB */
	COD_OPTION_DURATION,   /* kept as seconds */
	COD_OPTION_TIME_LIMIT, /* a time as Slurm writes it, or with a unit; kept as text */
	COD_OPTION_SHARE,      /* DIR[:PATH], kept with both absolute */
	/* What is kept of these is not what was typed, so a spec from elsewhere never makes cod read a file. */
	COD_OPTION_USER_DATA, /* files, kept as an array of parts */
	COD_OPTION_SSH_KEYS,  /* a file or a key's text, kept as an array of keys */
	COD_OPTION_FILE,      /* a file, kept as its name and text */
	COD_OPTION_PASSWORD,  /* kept as a crypt hash */
};

enum cod_option_scope {
	COD_OF_CLUSTER,
	COD_OF_GROUP,    /* as a flag, it sets the default group */
	COD_OF_LOCATION, /* where on a cloud, and as whom: any command takes it, and a cluster's record keeps it */
	COD_OF_COMMAND,  /* any command takes it, and it is never stored */
};

/* What `cod update` makes of a new value. */
enum cod_option_change {
	COD_FIXED,
	COD_IN_PLACE,
	COD_REPLACES_NODES,
};

struct cod_option {
	struct cod_flag flag;
	enum cod_option_type type;
	enum cod_option_scope scope;
	enum cod_option_change change;
	bool cloud_only, needs_accounting;
	const char *pattern; /* what a text must match */
	const char *rule;    /* the pattern in words */
	int64_t min, max;    /* of a number; or of a text, its greatest length */
	int64_t unit_below;  /* a smaller number of seconds is more likely meant as hours, so it needs a unit */
};

/* Ends with a row that has no name. */
extern const struct cod_option cod_options[];
