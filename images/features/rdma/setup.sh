#!/bin/sh
# RDMA pins its buffers in memory.
set -eu

# A local machine cannot go beyond its host's limit.
command -v systemctl >/dev/null || exit 0

# A job has slurmd's limit, and a login has PAM's.
cat >/etc/security/limits.d/cod-rdma.conf <<END
* - memlock unlimited
root - memlock unlimited
END
mkdir -p /etc/systemd/system/slurmd.service.d
cat >/etc/systemd/system/slurmd.service.d/cod-rdma.conf <<END
[Service]
LimitMEMLOCK=infinity
END
