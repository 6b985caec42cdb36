"""Machines that boot a plain Debian 13, with its systemd and cloud-init, in namespaces of the sealed network.

They stand in for virtual machines, which take many minutes each to install Slurm when they are emulated. cloud-init
reads no DMI in a container, so it gets an instance's user-data as a NoCloud seed; cod-firstboot asks the fake metadata
service.
"""
import contextlib
import functools
import hashlib
import http.server
import os
import pathlib
import socket
import subprocess
import threading

import pytest

from fakes import metadata
from fakes.cloud import INTERNET
from harness import seal
from harness.cod import CACHE, ROOT, until
from harness.vm import run

GATEWAY = "10.77.255.254"
FILES = f"http://{INTERNET}:8000"
FIRST_UID = 1 << 20  # so that a machine's root is nobody here
PATH = {"PATH": "/usr/sbin:/usr/bin"}
MAKER = ROOT / "tests/harness/plain-debian.sh"
LISTS = ("packages/node.list", "stock/packages.list", "features/accounting/packages.list")

POWER_ON = """read -r _
cd "$1"; mount --bind root root; cd root
mount -t proc proc proc; mount -t sysfs sysfs sys; mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs class sys/class; mkdir -p sys/class/dmi/id sys/class/net; cp -rT ../dmi sys/class/dmi/id
mount -t tmpfs -o mode=755 dev dev; mkdir dev/pts; ln -s pts/ptmx dev/ptmx
for name in null zero full random urandom tty; do touch dev/$name; mount --bind /dev/$name dev/$name; done
mount -t devpts -o ptmxmode=666,gid=5 devpts dev/pts
touch dev/console; mount --bind ../terminal dev/console
mount --mkdir --bind ../../common srv/shared
if [ -e ../has-volume ]; then for name in home state; do mount --mkdir --bind ../../cod-$name srv/cod-$name; done; fi
ip link set lo up; ip link set eth0 up
for address in $2; do ip address add $address dev eth0; done
ip route add default via $3
mkdir -p old; pivot_root . old; umount --lazy old
exec env container=other /sbin/init --show-status=no systemd.mask=console-getty.service </dev/null"""


def fetch():
    """The folder of root.tar and archive.tar."""
    packages = sorted({line for name in LISTS for line in (ROOT / "images" / name).read_text().splitlines()
                       if line[:1].isalpha()})
    folder = CACHE / f"plain-{hashlib.sha256(MAKER.read_bytes() + ' '.join(packages).encode()).hexdigest()[:16]}"
    if not (folder / "root.tar").exists():
        done = seal.fetch_outside([MAKER, folder, *packages])
        assert done.returncode == 0, done.stderr[-3000:]
    return folder


def own_cgroup():
    mounts = [line.split()[1] for line in open("/proc/self/mounts") if line.split()[2] == "cgroup2"]
    [path] = [line[3:].strip() for line in open("/proc/self/cgroup") if line.startswith("0::")] or [""]
    if os.environ["COD_TEST_OUTER_UID"] != "0" or not mounts or not os.access(mounts[0] + path, os.W_OK):
        pytest.skip("systemd needs a cgroup of its own, which only root can be sure to make")
    return pathlib.Path(mounts[0] + path)


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class Hardware(contextlib.ExitStack):
    """For a fake cloud, or by hand. What is in `served` is at FILES, and every machine has /srv/shared."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.served, self.running = folder, folder / "served", {}
        self.cgroup, self.image = own_cgroup() / folder.name, fetch()

    def open(self):
        run("ip", "link", "add", "plain", "up", "address", "02:00:00:00:00:01", "type", "bridge")
        self.callback(run, "ip", "link", "delete", "plain")
        for address in (f"{GATEWAY}/16", f"{INTERNET}/24", metadata.ADDRESS):
            run("ip", "address", "add", address, "dev", "plain")
        self.service = self.enter_context(metadata.Service())
        self.service.serve(socket.create_server((metadata.ADDRESS, 80)))

        self.served.mkdir()
        run("tar", "-xf", self.image / "archive.tar", "--transform=s,^archive,.,", "-C", self.served)
        files = http.server.ThreadingHTTPServer((INTERNET, 8000), functools.partial(Quiet, directory=self.served))
        threading.Thread(target=self.enter_context(files).serve_forever, daemon=True).start()
        self.callback(files.shutdown)

        holder = subprocess.Popen(["unshare", "--user", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE)
        self.enter_context(holder).stdout.readline()
        self.callback(holder.kill)
        for ids in ("uid", "gid"):
            pathlib.Path(f"/proc/{holder.pid}/{ids}_map").write_text(f"0 {FIRST_UID} 65536")
        self.as_root = ["nsenter", "--user", "--target", str(holder.pid)]
        for name in ("common/home", "common/apps", "cod-home", "cod-state"):
            self.make_folder(self.folder / name)

        self.cgroup.mkdir()
        self.callback(self.clear)
        return self

    def make_folder(self, path):
        path.mkdir(parents=True)
        os.chown(path, FIRST_UID, FIRST_UID)

    def clear(self):
        for machine in self.running.values():
            machine.kill()
            machine.wait()
        until(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text())
        for path, _, _ in os.walk(self.cgroup, topdown=False):
            os.rmdir(path)

    def make_disk(self, instance, files):
        place = self.folder / instance.id
        self.make_folder(place / "root")
        with (self.image / "root.tar").open() as tar:
            run(*self.as_root, "tar", "-x", "--exclude=./dev/*", "-C", place / "root", stdin=tar)
        seed = "root/var/lib/cloud/seed/nocloud"
        texts = {"root/etc/apt/sources.list": f"deb [trusted=yes] {FILES} ./\n",
                 "root/etc/cloud/cloud.cfg.d/99-site.cfg": "datasource_list: [NoCloud, None]\n"
                 "network: {config: disabled}\napt: {preserve_sources_list: true}\n",
                 f"{seed}/meta-data": f"instance-id: '{instance.id}'\n",
                 f"{seed}/user-data": instance.user_data or "",
                 **{f"dmi/{name}": text for name, text in instance.dmi.items()},
                 **{f"root{path}": text for path, text in files.items()}}
        self.make_folder(place / "dmi")
        for path, text in texts.items():
            run(*self.as_root, "install", "-D", "-m", "600" if seed in path else "644", "/dev/null", place / path)
            (place / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        master, terminal = os.openpty()
        self.callback(os.close, terminal)
        os.fchown(terminal, FIRST_UID, FIRST_UID)
        (place / "terminal").symlink_to(os.ttyname(terminal))
        with open(master) as screen, open(place / "console", "w") as console:
            self.callback(self.enter_context(subprocess.Popen(["cat"], stdin=screen, stdout=console)).kill)

    def boot(self, machine):
        self.power_on(machine.instance, machine.public_address)

    def power_on(self, instance, public_address=None, files={}):
        """`files` are further ones of the image, by path."""
        place = self.folder / instance.id
        if not place.exists():
            self.make_disk(instance, files)
        if public_address:
            (place / "has-volume").touch()
        number = len([*self.cgroup.glob("machine*")])
        self.make_folder(cgroup := self.cgroup / f"machine{number}")
        os.chown(cgroup / "cgroup.procs", FIRST_UID, FIRST_UID)
        os.chown(cgroup / "cgroup.subtree_control", FIRST_UID, FIRST_UID)
        addresses = f"{instance.address}/16 " + (f"{public_address}/24" if public_address else "")
        with open(os.open(place / "terminal", os.O_WRONLY | os.O_NOCTTY), "w") as console:
            machine = self.running[instance.id] = subprocess.Popen(
                ["sh", "-ec", 'echo $$ >"$0"; exec "$@"', cgroup / "cgroup.procs", *self.as_root, "unshare", "--mount",
                 "--net", "--pid", "--uts", "--ipc", "--cgroup", "--kill-child", "sh", "-ec", POWER_ON, "sh", place,
                 addresses, GATEWAY], stdin=subprocess.PIPE, stdout=console, stderr=console, env=PATH)
        run("ip", "link", "add", f"plain{number}", "up", "master", "plain", "type", "veth", "peer", "name", "eth0",
            "address", instance.mac, "netns", until(lambda: self.init_of(instance)))
        with machine.stdin:
            machine.stdin.write(b"\n")

    def init_of(self, instance):
        pid = self.running[instance.id].pid
        return pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()

    def shell(self, instance, script, status=0):
        """As root at its console would."""
        done = subprocess.run(["nsenter", "--all", "--target", self.init_of(instance), "sh", "-ec", script], env=PATH,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
        assert status is None or done.returncode == status, f"{script}: {done.stdout}{done.stderr}"
        return done.stdout

    def shut_down(self, instance):
        if instance.id in self.running:
            self.shell(instance, "systemctl poweroff", status=None)
            self.running[instance.id].wait(180)
            del self.running[instance.id]

    remove = shut_down

    def attach_home(self, volume):
        """There is no block device to give, so a cloud's head finds two folders mounted in its place."""

    def console(self, instance):
        return (self.folder / instance.id / "console").read_text(errors="replace")

    def await_console(self, instance, text, count=1):
        with contextlib.suppress(AssertionError):
            until(lambda: (now := self.console(instance)).count(text) >= count or ": FAILED" in now, 600, 0.5)
        assert self.console(instance).count(text) >= count, self.console(instance)[-3000:]
