#!/bin/sh
# Runs inside the image, after its packages and before the user's scripts.
set -eu

# The home is made at the head's first boot, as /home is shared. "*" allows SSH keys and no password.
useradd --uid 1000 --user-group --no-create-home --shell /bin/bash --password '*' --comment 'cod admin' cod
echo LANG=C.UTF-8 >/etc/default/locale
: >/etc/motd

# SSH clients pass their own locale on, and this is the commonest.
echo 'en_US.UTF-8 UTF-8' >>/etc/locale.gen
locale-gen

# cod-firstboot starts these when their time has come, and only on the machines that need them.
if command -v systemctl >/dev/null; then
	systemctl --quiet disable munge slurmctld slurmd ssh nfs-server
	systemctl --quiet enable systemd-networkd
fi
