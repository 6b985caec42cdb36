"""cod against a fake cloud, whose machines may be real local ones."""
import contextlib
import importlib
import os
import pathlib
import re
import signal
import ssl
import subprocess

import pytest

from harness import cloud_machine
from harness.cod import Cluster, Cod, until

NAMES = ("aws", "azure", "gcp", "oci")
CLOUD_VARIABLES = re.compile(r"AWS_|AZURE_|GOOGLE_|GCLOUD_|GCE_|CLOUDSDK_|OCI_|(?i:.*_proxy$)")
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
TLS_ADDRESS = "127.0.0.43"

# A machine's init starts with SIGTERM blocked, so one that waits looks whether that is pending.
PAUSE = "if (( 0x$(sed -n 's/^ShdPnd:\\s*//p' /proc/$$/status) & 0x4000 )); then exit; fi; sleep .05"
ON_THE_VOLUME = f"until [ -L /home/attached ]; do {PAUSE}; done" + """
volume=/home/$(readlink /home/attached); mkdir -p "$volume"/{home,apps,projects}
if [ -n "$is_head" ]; then mkdir -p "$volume/state" /srv/cod-state; mount --bind "$volume/state" /srv/cod-state; fi
mount --mkdir --bind "$volume/projects" /srv/cod-home/projects
mount --bind "$volume/apps" /apps; mount --bind "$volume/home" /home"""

each_cloud = pytest.mark.parametrize("name", NAMES)


def run(*command):
    subprocess.run(command, check=True, capture_output=True, timeout=60, env={"PATH": "/usr/sbin:/usr/bin"})


class Hardware:
    """The bridge of a local cluster that has lost its head. The test reaches only public addresses on it."""

    def __init__(self, cluster, service):
        self.cluster, self.service, self.heads = cluster, service, set()
        self.scene = ""  # a script that each machine runs first
        self.attached = cluster.folder / "machines/home/attached"

    def folder_of(self, volume):
        """Volumes and snapshots are folders in the bridge's own /home, each with home, apps and the head's state."""
        return self.attached.with_name(re.sub(r"\W", "-", volume)[-200:])

    def attach_home(self, volume):
        """A machine waits for a volume as it boots, as a real head does."""
        self.attached.unlink(missing_ok=True)
        self.attached.symlink_to(self.folder_of(volume).name)

    @contextlib.contextmanager
    def heads_frozen(self):
        """Suspends every process of a head but its init."""
        pids = [str(machine["pid"]) for machine in self.cluster.control("list")[0]["machines"]
                if machine["instance"] in self.heads and machine["running"]]

        def signal_all(name):
            for pid in pids:
                run("nsenter", "--target", pid, "--pid", "sh", "-c", f"kill -s {name} -- -1 || true")
        try:
            signal_all("STOP")
            yield
        finally:
            signal_all("CONT")

    def copy_volume(self, source, target):
        """A head stands still meanwhile, so the copy has its state of one moment, as a snapshot has."""
        source, target = self.folder_of(source), self.folder_of(target)
        source.mkdir(exist_ok=True)
        run("rm", "-rf", target)
        with self.heads_frozen():
            run("cp", "--archive", source, target)

    def boot(self, machine):
        scene = "is_head=1" if machine.is_head else ""
        if machine.public_address:
            scene += f"\nip address add {machine.public_address}/24 dev eth0"
        self.heads |= {machine.id} if machine.is_head else set()
        cloud_machine.boot(self.cluster, machine.instance,
                           f"{self.scene}\n{scene}\n{ON_THE_VOLUME}\nexport COD_POLL_MS=100", keep_disk=machine.is_head)

    def shut_down(self, instance):
        os.kill(self.cluster.machine(instance.id)["pid"], signal.SIGTERM)
        until(lambda: not self.cluster.machine(instance.id)["running"], pause=0.02)

    def remove(self, instance):
        until(lambda: not self.cluster.control("remove", instances=[instance.id])[0]["left"], pause=0.02)
        if instance.id in self.heads:
            self.heads.remove(instance.id)
            self.attached.unlink(missing_ok=True)

    def console(self, instance):
        return (self.cluster.folder / "machines/consoles" / instance.id).read_text(errors="replace")


@contextlib.contextmanager
def hardware(folder, image="default"):
    """Whatever image a machine is made from on the cloud, it boots this one."""
    owner = Cod(folder / "hardware")
    cluster = owner.launch("--image", image, nodes=0)
    try:
        until(lambda: not cluster.control("remove", instances=["head"])[0]["left"], pause=0.02)
        run("ip", "link", "add", "internet", "up", "type", "veth", "peer", "name", "gateway", "netns",
            cloud_machine.supervisor_pid(cluster))
        run("ip", "address", "add", "203.0.113.1/24", "dev", "internet")
        cloud_machine.on_bridge(cluster, "ip", "link", "set", "gateway", "up", "master", "br0")
        with cloud_machine.metadata_service(cluster) as service:
            yield Hardware(cluster, service)
    finally:
        subprocess.run(["ip", "link", "delete", "internet"], env={"PATH": "/usr/sbin:/usr/bin"})
        owner.delete_all()


@contextlib.contextmanager
def fake_cloud(name, folder, machines=None, account="established"):
    """Gives the fake, and a user whose environment leads there and holds nothing of this host's."""
    (folder / "user").mkdir(exist_ok=True)
    kind = {} if account == "established" else {"account": account}
    with contextlib.closing(importlib.import_module(f"fakes.{name}").Cloud(folder, machines, **kind)) as fake:
        cod = Cod(folder / "state, 100% \"it's\":here")
        cod.env = {key: value for key, value in cod.env.items() if not CLOUD_VARIABLES.match(key)}
        # No cloud's own CLI is to be found, should this host have one.
        (folder / "bin").mkdir(exist_ok=True)
        for program in ("ssh", "scp", "ssh-keygen", "sh", "qemu-img"):
            with contextlib.suppress(FileExistsError):
                (folder / "bin" / program).symlink_to(f"/usr/bin/{program}")
        cod.env.update(HOME=str(folder / "user"), PATH=str(folder / "bin"), COD_POLL_MS="20" if machines else "4")
        cod.bare_env = dict(cod.env)
        cod.env.update({**fake.environment(), **fake.overrides()})
        yield fake, cod


@contextlib.contextmanager
def under_real_names(fake, cod):
    """Has the cloud's real host names lead to the fake, with a certificate that only the sealed network trusts."""
    key, certificate, hosts = (fake.folder / name for name in ("tls.key", "tls.crt", "hosts"))
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=fake", "-keyout", key, "-out",
        certificate, "-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in fake.HOSTS))
    hosts.write_text(pathlib.Path("/etc/hosts").read_text() + f"\n{TLS_ADDRESS} {' '.join(fake.HOSTS)}\n")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    fake.serve((TLS_ADDRESS, 443), tls)
    cod.env = {**cod.bare_env, **fake.environment()}
    with contextlib.ExitStack() as mounts:
        for source, target in ((hosts, "/etc/hosts"), (certificate, CA_BUNDLE)):
            run("mount", "--bind", source, target)
            mounts.callback(run, "umount", target)
        yield


def launch_words(fake, image, *words, name="lab", nodes=2):
    """For a cloud whose machines do not boot."""
    return ["--provider", fake.name, "--name", name, "--image", image, "--nodes", nodes, "--no-wait", *words]


def stock_words(fake, distribution, *words, nodes=1):
    return launch_words(fake, "default", "--stock", distribution, *words, nodes=nodes)


def rotate_token(fake, cod):
    """Gives the new one. A head that has not booted cannot be told of it, so a stand-in for ssh agrees."""
    (stand_in := fake.folder / "agreeing/ssh").parent.mkdir(exist_ok=True)
    stand_in.write_text("""#!/bin/sh\necho; echo '{"cod_api":1,"reply":{}}'\n""")
    stand_in.chmod(0o755)
    return cod.run("cod", "token", "--rotate", env={"PATH": f"{stand_in.parent}:{cod.env['PATH']}"}).stdout.strip()


def tour(fake, cod):
    """Has cod make every kind of call that it has, but for those that only a fault causes."""
    provider = ["--provider", fake.name]
    image = cod.json("cod-image", "publish", *provider)["id"]
    cod.run("cod", "types", *provider)
    cod.run("cod-launch", *launch_words(fake, image, "--dry-run"))
    fake.sold_out.add(fake.TYPES[0])
    rich = ["--close-placement", "--tag", "team=hpc", "--ssh-from", "198.51.100.0/24", *["--spot"] * fake.HAS_SPOT,
            "--node-type", ",".join(fake.TYPES), "--head-node-type", fake.TYPES[1]]
    for options in (rich, ["--no-outbound"], ["--subnet", fake.add_subnet()]):
        cod.run("cod-launch", *launch_words(fake, image, *options, nodes=3))
        fake.sold_out.clear()
        fake.settle()
        cod.run("cod", "logs", "lab")
        cod.run("cod", "logs", "lab", "--node", fake.machines[-1].id)
        cod.run("cod", "scale", "lab", 4, "--no-wait")
        fake.machines[-1].stop()
        cod.run("cod", "scale", "lab", 3, status=None)  # removes that one; there is no head to tell
        cod.run("cod", "list", *provider)
        cod.run("cod", "stop", "lab", "--yes")
        starting = cod.spawn("cod", "start", "lab")
        until(lambda: "head" in Cluster(cod, "lab").record)
        starting.terminate()
        starting.communicate(timeout=60)
        cod.run("cod", "delete", "lab", "--yes")
    for distribution in fake.STOCK:
        cod.run("cod-launch", *stock_words(fake, distribution, "--package-url", "https://example.org/cod.tar.xz"))
        fake.settle()
        cod.run("cod", "delete", "lab", "--yes")
    cod.run("cod-image", "delete", "default", *provider, "--yes")
    assert fake.resources() == [] and fake.images() == []
