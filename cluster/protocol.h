/* The ports, names, paths and limits that the programs on a cluster's machines agree on. */
#pragma once

#include "cluster/shape.h"

#define COD_PROTOCOL_VERSION 1
#define COD_REGISTRAR_PORT 6810
#define COD_SSH_PORT 22
#define COD_SLURMCTLD_PORT 6817
#define COD_SLURMD_PORT 6818
#define COD_MESSAGE_MAX (16 * COD_KIB)

#define COD_HEAD_NAME "head"
#define COD_ADMIN_USER "cod"
#define COD_ADMIN_UID 1000
#define COD_HEAD_USER "slurm" /* whom cod-head runs as */

#define COD_SEED_PATH "/etc/cod/node.json"
/* When the image's packages were fetched, in seconds since 1970. */
#define COD_IMAGE_TIME_PATH "/usr/lib/cod/image-time"
#define COD_MACHINE_STATE "/var/lib/cod"
/* The head's node config. Its seed makes it once; from then on this copy counts. */
#define COD_HEAD_CONFIG_PATH COD_MACHINE_STATE "/head.json"
/* On the head: the cluster's definition, and the log of who changed it. */
#define COD_DEFINITION_PATH COD_MACHINE_STATE "/definition.json"
#define COD_CHANGE_LOG_PATH COD_MACHINE_STATE "/changes.log"
/* The definition that came with a kept home or a backup, without its token. */
#define COD_EARLIER_DEFINITION_PATH COD_MACHINE_STATE "/earlier-definition.json"
/* On a launched head's root disk: what tells it from the heads before and after it. Each boot logs it after these
 * words. */
#define COD_HEAD_SERIAL_PATH "/etc/cod-serial"
#define COD_HEAD_SERIAL_SIZE 8
#define COD_HEAD_BOOTS "the head boots; its serial is "
#define COD_MACHINE_RUN "/run/cod"
/* On a head with lasting storage: the root disk's own COD_MACHINE_STATE, over which the storage's is mounted. */
#define COD_ROOT_DISK_STATE COD_MACHINE_RUN "/root-disk"
/* How far this machine's firstboot has come. */
#define COD_BOOT_REPORT_PATH COD_MACHINE_RUN "/boot.json"
/* On the head: there while one of its daemons dies again and again, with the reason. */
#define COD_DAEMON_FAILURE_PATH COD_MACHINE_RUN "/daemon-failure"
/* cod-head lists the members' addresses here, and firstboot exports /home to them. */
#define COD_ADDRESSES_FOLDER COD_MACHINE_RUN "/members"
#define COD_ADDRESSES_PATH COD_ADDRESSES_FOLDER "/addresses"
/* On the head: when it booted, by cod_now_ms(), and how long after that it is to stop the cluster. */
#define COD_STOP_TIMER_PATH COD_MACHINE_RUN "/curfew.json"
/* Each node lists its GPUs here, for gres.conf to include. */
#define COD_GPUS_PATH COD_MACHINE_RUN "/gres.conf"
/* Where slurmd tells Slurm's commands of the configuration that it has fetched. */
#define COD_SLURM_CONF_LINK "/run/slurm/conf"
/* What slurmd runs for `scontrol reboot`. */
#define COD_REBOOT_PROGRAM COD_MACHINE_STATE "/reboot"
/* Where a virtual machine that is a head mounts its volume. */
#define COD_HOME_VOLUME "/srv/cod-home"
/* What is mounted on /projects, once the cluster has a project. Every container has its provider's folder here. */
#define COD_PROJECTS_STORE COD_HOME_VOLUME "/projects"
/* Among the patterns for the home volume's device, this goes before the name that its NVMe namespace carries. */
#define COD_NVME_NAME_PREFIX "nvme-name:"
#define COD_APPS "/apps"
#define COD_SHARED_FOLDERS COD_ARGV("/home", COD_APPS)
/* Where a head that is a container finds the folder for its state, which outlasts its root disk. */
#define COD_STATE_MOUNT "/srv/cod-state"
/* Off the clouds, a virtio disk is for /scratch if its serial number starts so. */
#define COD_SCRATCH_SERIAL "cod-scratch"
#define COD_MUNGE_KEY_PATH "/etc/munge/munge.key"

#define COD_INSTANCE_MAX 255
#define COD_NODE_NAME_MAX 63
#define COD_GROUP_NAME_MAX 20

/* Statuses with which the registrar turns a machine away. */
enum cod_refusal {
	COD_REFUSED_MESSAGE = 400,
	COD_REFUSED_TOKEN = 403,
	COD_REFUSED_TAKEOVER = 409,
	COD_REFUSED_STRANGER = 410, /* the credential is not, or no longer, a member's: join again */
	COD_REFUSED_GROUP = 422,
	COD_REFUSED_UNFIT = 412, /* its Slurm or its name will not do */
};

/* How far a joined machine has come, by its own report. */
enum cod_phase {
	COD_PHASE_PREPARING,
	COD_PHASE_PREPARED, /* waits for permission to start slurmd */
	COD_PHASE_RUNNING,
	COD_PHASE_FAILED,
	COD_PHASE_REBOOTING,
};

/* By phase. It ends with NULL. */
extern const char *const cod_phase_names[];
