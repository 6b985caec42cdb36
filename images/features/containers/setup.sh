#!/bin/sh
# Podman for a user whose home is on NFS and whose jobs have no systemd session.
set -eu

# NFS cannot hold files that belong to a user's subordinate ids.
install -d -m 1777 /var/lib/podman-users
cat >/etc/containers/storage.conf <<'END'
[storage]
driver = "overlay"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
rootless_storage_path = "/var/lib/podman-users/$UID"
END

mkdir -p /etc/containers/containers.conf.d
cat >/etc/containers/containers.conf.d/cod.conf <<'END'
[containers]
# A container stays in its job's cgroup, where Slurm limits it, counts it and ends it.
cgroups = "disabled"
log_driver = "k8s-file"

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
END

cat >/usr/local/bin/podman <<'END'
#!/bin/sh
# A job inherits the names of a session that exists only on the head. So logins and jobs alike get a folder that
# needs no session, under the name that Podman's own tmpfiles.d rules spare.
uid=$(id -u)
if [ "$uid" != 0 ]; then
	export XDG_RUNTIME_DIR="/tmp/podman-run-$uid"
	unset DBUS_SESSION_BUS_ADDRESS
	for folder in "$XDG_RUNTIME_DIR" "/var/lib/podman-users/$uid"; do
		[ -e "$folder" ] || mkdir -m 700 "$folder" 2>/dev/null
		if [ "$(stat -c %u "$folder" 2>/dev/null)" != "$uid" ]; then
			echo "podman: $folder cannot be made, or is not yours; ask an admin to remove it" >&2
			exit 125
		fi
	done
	# A job's /tmp is its user's, and with it go Podman's locks and its record of what runs. So each job keeps its own
	# list of containers, or it would take those of another job for left over from before a reboot. Images are shared.
	[ "$(stat -c %u /tmp)" != "$uid" ] || set -- --transient-store "$@"
fi
exec /usr/bin/podman "$@"
END
chmod 755 /usr/local/bin/podman

# Debian starts root's Podman service and its helpers at every boot.
if command -v systemctl >/dev/null; then
	find /etc/systemd/system -type l \( -name 'podman*' -o -name 'netavark*' -o -name 'cni-dhcp*' \) -delete
fi
