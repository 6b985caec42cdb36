"""Usage: bare_slurm.py ROOT NODES. Our own baseline: Slurm in namespaces as an admin would set it up by hand.

The key, names and addresses are put in place beforehand, so there is no discovery, TLS or registration. It runs as
PID 1 of fresh namespaces, and prints the seconds from its start until `srun` has run on every node.
"""
import os
import pathlib
import subprocess
import sys
import time

SLURM_CONF = """\
ClusterName=bare
SlurmctldHost=head
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldParameters=enable_configless
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
MaxNodeCount=1024
PartitionName=all Nodes=ALL Default=YES
"""

BOOT = """\
mkdir "$name" "$name/upper" "$name/work" "$name/root"
mount -t overlay -o "volatile,lowerdir=$image,upperdir=$name/upper,workdir=$name/work" none "$name/root"
mount --rbind /dev "$name/root/dev"
mount -t proc none "$name/root/proc"
mount -t sysfs none "$name/root/sys"
cp -r etc "$name/root"
ip -batch - <<END
link add eth0 type veth peer name $name netns $bridge
link set lo up
link set eth0 up
address add $address/16 dev eth0
END
nsenter --net=$bridge ip link set $name up master br0
exec chroot "$name/root" sh -ec "hostname $name; install -d -o munge /run/munge; chown munge /etc/munge/munge.key
setpriv --reuid munge --regid munge --clear-groups munged; $1"
"""

HEAD = """slurmctld; until grep -q ':1AA1 ' /proc/net/tcp; do sleep .005; done; echo up
until [ "$(sinfo -h -t idle -o %D)" = {0} ]; do sleep .05; done; srun -N{0} hostname | wc -l"""


def boot(name, number, script, **options):
    env = {"PATH": "/usr/sbin:/usr/bin", "name": name, "image": sys.argv[1], "bridge": "/proc/1/ns/net",
           "address": f"10.0.{number // 200}.{number % 200 + 1}"}
    return subprocess.Popen(["unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "sh", "-ec", BOOT,
                             "sh", script], env=env, text=True, stderr=subprocess.DEVNULL, **options)


def main(nodes):
    began = time.monotonic()
    files = {"slurm/slurm.conf": SLURM_CONF, "slurm/cgroup.conf": "CgroupPlugin=disabled\n", "resolv.conf": "",
             "hosts": "127.0.0.1 localhost\n10.0.0.1 head\n", "munge/munge.key": os.urandom(64).hex()}
    for name, text in files.items():
        path = pathlib.Path("etc", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    os.chmod("etc/munge/munge.key", 0o400)
    subprocess.run(["ip", "link", "add", "br0", "up", "type", "bridge"], check=True)
    head = boot("head", 0, HEAD.format(nodes), stdout=subprocess.PIPE)
    assert head.stdout.readline() == "up\n"
    for number in range(1, nodes + 1):
        boot(f"n{number}", number, "exec slurmd -D -Z --conf-server head")
    assert int(head.stdout.readline()) == nodes
    print(time.monotonic() - began)


main(int(sys.argv[2]))
