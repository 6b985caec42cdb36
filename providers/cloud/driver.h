/*
 * A driver is all that is particular to one cloud's API. providers/cloud/ makes a provider of it: retries, waits, the
 * order of creation and deletion, alternatives of type, uploads and the dry run are shared.
 *
 * Whatever a driver creates carries the tags of cod_account_tags(), from the call that creates it, and it finds things
 * by the cluster's id alone. No cloud resource's id is stored, so a cluster whose record is lost can still be removed.
 */
#pragma once

#include "providers/cloud/account.h"
#include "providers/cloud/api.h"
#include "providers/cloud/types.h"

/* One kind of resource. Steps are created in order, and removed in reverse. */
struct cod_step {
	const char *what; /* for progress and the dry run, such as "a network"; NULL for a mere adjustment */
	bool per_group;   /* it runs once for each node group; otherwise @group is NULL */
	bool (*wanted)(const struct cod_account *account); /* NULL is always; remove() runs regardless */
	bool (*wanted_for)(const struct cod_account *account, const json_t *group); /* likewise, with per_group */
	/*
	 * Says whether it exists, and if so notes in account->facts what later steps need. This may be NULL where
	 * create() does no harm the second time.
	 */
	bool (*find)(struct cod_account *account, const json_t *group, bool *ret_found, struct cod_error *err);
	/* Notes the same facts. After a lost reply (ECOMM) or EEXIST, find() is asked again before anything is
	 * repeated. */
	bool (*create)(struct cod_account *account, const json_t *group, struct cod_error *err);
	/*
	 * Starts to remove all of this kind that the cluster has, for every group, knowing nothing but the account's id
	 * and name. *@ret_found is whether there was any left; it is called until there is none. EBUSY is "not yet".
	 * May be NULL.
	 */
	bool (*remove)(struct cod_account *account, bool *ret_found, struct cod_error *err);
};

/* The fast network that the nodes of a group with "interconnect" get. */
struct cod_interconnect {
	const char *name;      /* "EFA" */
	const char *why_not;   /* instead of all the rest, where groups cannot have one */
	bool needs_rdma;       /* the image feature */
	const char *no_driver; /* the reason and the remedy, where no image of cod's can drive it */
	int64_t nodes_max;     /* in one group; 0 where cod knows no limit */
};

struct cod_cloud_driver {
	const char *title;                 /* "AWS" */
	const char *head_type, *node_type; /* the defaults */
	const char *image_id_pattern;      /* tells the cloud's own image ids from the names of cod's images */
	const char *why_no_spot;           /* NULL where there are spot machines */
	int64_t poll_ms;                   /* how often the cloud may be asked about one thing */
	struct cod_interconnect interconnect;
	const struct cod_stock_image *stock_images; /* ends with a row that has no name */

	/*
	 * Fills in account->settings where the user left it open (region, zone, project and the like), from the
	 * environment, the cloud's own files or a default, and refuses values that cannot go into a URL. It uses no
	 * network and needs no credentials.
	 */
	bool (*locate)(struct cod_account *account, struct cod_error *err);
	/*
	 * Finds credentials and keeps them in account->session; it is called again when they have expired. With none to
	 * be found it fails with ENOKEY, saying where it looked.
	 */
	bool (*log_in)(struct cod_account *account, struct cod_error *err);
	/* Adds the headers that authorise one attempt at @request. */
	bool (*authorise)(struct cod_account *account, const struct cod_api_request *request,
	                  struct cod_strings *headers, struct cod_error *err);
	/* Reads a reply whose status is 400 or more: what kind of fault it is, and the cloud's own code and words. */
	enum cod_error_kind (*classify)(const struct cod_http_reply *reply, char **ret_message);

	/*
	 * Ends with a step whose create is NULL. They leave a running head, also one that was stopped, and the groups,
	 * which start empty. A step before the head's and the groups' sets the fact "head_address", which is private
	 * and lasts.
	 */
	const struct cod_step *steps;

	/* The head calls the next three too, from several threads that each have an account, with the least rights. */

	/*
	 * The cluster's machines as providers/provider.h has them, but for those that are being removed. One that is
	 * starting counts as running; its address may be "". The head also has "public_address". A node's "instance" is
	 * the id that it reads from its metadata service. Other fields, such as "type", are the driver's own.
	 */
	bool (*list_machines)(struct cod_account *account, json_t *machines, struct cod_error *err);
	/*
	 * Raises @group to @size with machines of @type, and waits until the cloud has granted them; they need not have
	 * booted. It never removes one. If the cloud will not grant them, it leaves the group asking for no more than
	 * it has.
	 */
	bool (*grow)(struct cod_account *account, const json_t *group, int64_t size, const char *type,
	             struct cod_error *err);
	/* Removes @machines, which list_machines() gave, and lowers their groups' sizes to match. */
	bool (*remove_machines)(struct cod_account *account, const json_t *machines, struct cod_error *err);

	/*
	 * Has the machines that @group starts from now on, of any of its types, take the user-data, image and disk that
	 * the account now gives. Those that run are not touched. It may be repeated.
	 */
	bool (*update_template)(struct cod_account *account, const json_t *group, struct cod_error *err);
	/* Removes @group, which is empty, with its templates and whatever else is only its own. It may be repeated. */
	bool (*remove_group)(struct cod_account *account, const json_t *group, struct cod_error *err);
	/*
	 * Sets every group's size to 0, stops the head so that it is no longer billed, and waits for that. With
	 * stop-after, the head calls this itself, so all that stops the nodes must have been asked for before the head
	 * is touched.
	 */
	bool (*stop)(struct cod_account *account, struct cod_error *err);
	bool (*console)(struct cod_account *account, const json_t *machine, char **ret_text, struct cod_error *err);
	/* Adds {"id", "name"} for each cluster of which anything at all is left. Repeats do no harm. */
	bool (*find_clusters)(struct cod_account *account, json_t *clusters, struct cod_error *err);

	/*
	 * Adds {"id", "name", "owner", "size_gb", "zone", "devices"} for each home volume here, whatever its cluster;
	 * see providers/cloud/homes.h. "devices" are glob patterns for its path on the head, on any type of machine.
	 * A driver that lists those of other regions too adds "region".
	 */
	bool (*list_homes)(struct cod_account *account, json_t *homes, struct cod_error *err);
	/* Makes one of the setting home-size, with cod_home_tags(), which no machine's removal takes along. */
	bool (*create_home)(struct cod_account *account, json_t **ret_home, struct cod_error *err);
	/* Gives a kept one those tags. */
	bool (*claim_home)(struct cod_account *account, const json_t *home, struct cod_error *err);
	/* Starts to remove it, with whatever was made only to hold it. EBUSY is "not yet". */
	bool (*delete_home)(struct cod_account *account, const json_t *home, struct cod_error *err);

	/*
	 * Calls cod_types_add() for each x86-64 type that is offered here. The array @wanted, unless it is NULL, names
	 * the only ones that matter.
	 */
	bool (*list_types)(struct cod_account *account, const json_t *wanted, json_t *types, struct cod_error *err);
	/* US dollars an hour, on demand. NULL where the cloud does not tell. */
	bool (*price)(struct cod_account *account, const char *type, double *ret_dollars, struct cod_error *err);

	/*
	 * Adds {"id", "name", "digest"} for each image that cod has published here and that can be booted; the last two
	 * are the tags of cod_image_tags().
	 */
	bool (*list_images)(struct cod_account *account, json_t *images, struct cod_error *err);
	/*
	 * Uploads and registers the file at @path with @tags, and waits until it can be booted. Whether it succeeds or
	 * not, it leaves nothing else that is billed, and it takes over or removes what an interrupted attempt left.
	 */
	bool (*publish)(struct cod_account *account, const char *path, const json_t *tags, char **ret_id,
	                struct cod_error *err);
	/* @image is as list_images() gave it. */
	bool (*delete_image)(struct cod_account *account, const json_t *image, struct cod_error *err);
	/* The id of the newest release of @image; it leaves *@ret_id NULL if there is none. NULL where names are ids.
	 */
	bool (*find_stock_image)(struct cod_account *account, const struct cod_stock_image *image, char **ret_id,
	                         struct cod_error *err);
};
