/*
 * The supervisor's control socket: one JSON request and one answer for each connection.
 */
#pragma once

#include "cluster/machine.h"
#include "common/clock.h"
#include "providers/backups.h"

#define COD_SUPERVISOR "cod-supervisor"
#define COD_CONTROL_VERSION 1
#define COD_CONTROL_SOCKET "control"
#define COD_CONTROL_PORT 6811
#define COD_CONSOLES_FOLDER "consoles"
#define COD_KEPT_DISKS "kept"
#define COD_PASSING_DISKS "passing"
#define COD_IMAGES_FOLDER "images"
#define COD_IMAGE_ID_PATTERN "[0-9a-f]{64}"
#define COD_IMAGE_ROOT "root" /* in an image's folder, where containers find its files */
#define COD_HOME_FOLDER "home"
#define COD_HOST_PROJECTS_FOLDER "projects"
#define COD_STATE_FOLDER "state"
#define COD_STATE_LOCK "state.lock" /* keeps a head from starting while the state is being copied */
#define COD_BACKUP_TIMEOUT_MS (12 * COD_HOUR)
/* The lasting storage, in the supervisor's folder and in the order in which it is copied. Emulators have only a home.
 */
#define COD_STORAGE_FOLDERS COD_ARGV(COD_STATE_FOLDER, "apps", COD_HOST_PROJECTS_FOLDER, COD_HOME_FOLDER)

#define COD_TUN_DEVICE "/dev/net/tun"
#define COD_SLIRP "slirp4netns"

#define COD_LOCAL_NETWORK 0x0a4d0000U /* 10.77.0.0/16 */
#define COD_LOCAL_PREFIX 16
#define COD_LOCAL_HEAD_ADDRESS "10.77.0.1"
#define COD_LOCAL_BRIDGE_ADDRESS "10.77.255.254"
#define COD_LOCAL_MACHINES_MAX 1001 /* a bridge has 1024 ports */

/* How a machine boots. */
struct cod_guest_template {
	char *group;                 /* NULL for the head */
	char *instance, *address;    /* if NULL, the supervisor chooses */
	char *image;                 /* its id; if NULL, that of the last machine which named one */
	bool keep_disk;              /* it is a head: its disk outlasts the supervisor, and it has the state */
	char *seed;                  /* a container's node config, as JSON that only the machine checks; may be NULL */
	struct cod_strings init;     /* a container's PID 1, if that is not firstboot */
	struct cod_strings emulator; /* the command that runs a virtual machine; empty for a container */
};

COD_DEFINE_CLEAR(cod_guest_template)

enum cod_control_action {
	COD_CONTROL_UNKNOWN,          /* one of a later release */
	COD_CONTROL_LIST,             /* the machines, and the images that they and the templates have */
	COD_CONTROL_GROW,             /* starts machines from a group's template until so many run */
	COD_CONTROL_REMOVE,           /* shuts machines down and removes their disks */
	COD_CONTROL_HALT,             /* shuts every machine down, and ends the supervisor */
	COD_CONTROL_START,            /* powers a machine on, unless it runs */
	COD_CONTROL_DEFINE,           /* makes a machine the template of its group */
	COD_CONTROL_TRUST,            /* lets the head with this key resize, halt and back up, at COD_CONTROL_PORT */
	COD_CONTROL_HOLD,             /* passes a pidfd of a machine, or of the supervisor */
	COD_CONTROL_SOCKET_ON_BRIDGE, /* passes a TCP socket */
	COD_CONTROL_BACK_UP,          /* a child does it, so that other requests do not wait */
	COD_CONTROL_LIST_BACKUPS,
	COD_CONTROL_REMOVE_BACKUP, /* the head may remove only scheduled ones */
};

struct cod_control_request {
	enum cod_control_action action;
	char *key; /* the one to trust, which may be "" for none, or that of the head which asks */
	struct cod_guest_template *machine; /* to start or define */
	char *group;                        /* to grow */
	int64_t size;
	struct cod_strings instances; /* to remove */
	char *instance;               /* to hold; NULL for the supervisor itself */
	struct cod_backup *backup;    /* to make or remove */
};

COD_DEFINE_CLEAR(cod_control_request)

struct cod_control_answer {
	char *error; /* NULL for a success */
	enum cod_error_kind error_kind;
	bool is_full;                 /* the error is that the host can run no more machines */
	struct cod_machines machines; /* that were listed */
	struct cod_strings images;    /* that those machines and the groups' templates have */
	bool keeps_state; /* comes with a list, unless the supervisor is of a release that had no lasting storage */
	char *instance;   /* that was started */
	struct cod_backups backups;
	struct cod_optional left; /* how many of those to remove have not gone yet */
};

COD_DEFINE_CLEAR(cod_control_answer)

/*
 * Sends @request to the supervisor of @folder. Either result may be NULL. It fails with COD_ERROR_NO_PROCESS if no
 * supervisor runs there.
 */
bool cod_control_call(const char *folder, const struct cod_control_request *request,
                      struct cod_control_answer *ret_answer, int *ret_fd, struct cod_error *err);
/* The same from the head, over the bridge, where a request needs its key, and only some actions are allowed. */
bool cod_control_call_from_head(const struct cod_control_request *request, struct cod_control_answer *ret_answer,
                                struct cod_error *err);
/* The seed of @machine with its instance id in it, as the machine is to find it. */
char *cod_guest_template_seed(const struct cod_guest_template *machine);
