"""A plain Debian 13 with nothing of cod's becomes a head or a node by its user-data alone.

systemd, cloud-init, apt, sshd, munge and Slurm are real. The machines are namespaces (harness/plain.py), so they have
no NFS and no cgroup limits; AWS and the metadata services are fakes, and the packages come from a folder.
"""
import itertools
import json

import pytest

from harness import clouds, plain
from harness.cod import Cluster, Cod, until

FILE = """[cluster]
name = lab
stock = debian13
accounting = true
user-data = first.sh
slurm-file = cgroup.conf
[group compute]
max-nodes = 1
idle-timeout = 1h
[group mine]
external = true
[user ann]
[mount /home]
type = none
source = /srv/shared/home
options = bind
[mount /apps]
type = none
source = /srv/shared/apps
options = bind
[slurm]
ProctrackType = proctrack/linuxproc
TaskPlugin = task/none
JobAcctGatherType = jobacct_gather/linux
"""
# It leaves both of apt's locks held until the set-up has run into them, as a first boot's upgrades do.
FIRST = """#!/bin/sh
[ -e /usr/sbin/slurmd ] || echo before >/etc/first-ran
systemd-run --quiet python3 -c '
import fcntl, os, time
held = [open(path, "w") for path in ("/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock")]
for lock in held:
    fcntl.lockf(lock, fcntl.LOCK_EX)
for _ in range(1200):
    if os.system("journalctl -u cod-stock | grep -q lock") == 0:
        break
    time.sleep(0.5)'
"""
ORACLES_RULES = "*filter\n-A INPUT -i lo -j ACCEPT\n-A INPUT -m state --state ESTABLISHED -j ACCEPT\n" \
    "-A INPUT -j REJECT --reject-with icmp-host-prohibited\n-A OUTPUT -d 169.254.0.2/32 -j REJECT\nCOMMIT\n"
ADDRESSES = (f"10.77.9.{number}" for number in itertools.count(1))


class Lab:
    def __init__(self, machines, fake, cod):
        self.machines, self.fake, self.cod, self.cluster = machines, fake, cod, Cluster(cod, "lab")

    def user_data(self, cloud, *words):
        path = self.machines.folder / "user-data"
        result = self.cod.json("cod-image", "user-data", "--cluster", "lab", "--role", "compute", "--provider", cloud,
                               "--group", "mine", "--output", path, *words)
        return result, path.read_bytes()

    def boot(self, cloud, user_data, **options):
        instance = self.machines.service.add(cloud, next(ADDRESSES), user_data=user_data)
        self.machines.power_on(instance, **options)
        return instance

    def runs_a_job(self, instance):
        self.machines.await_console(instance, "boot complete")
        name = self.cluster.await_state(instance.id, "idle")["name"]
        assert self.cluster.exec("srun", "-p", "mine", "-w", name, "sh", "-c", "hostname; id -un",
                                 user="ann").split() == [name, "ann"]
        return name


@pytest.fixture(scope="module")
def lab(module_scratch):
    for name, text in {"lab.ini": FILE, "first.sh": FIRST, "cgroup.conf": "CgroupPlugin=disabled\n"}.items():
        (module_scratch / name).write_text(text)
    with plain.Hardware(module_scratch) as machines, \
            clouds.fake_cloud("aws", module_scratch, machines.open()) as (fake, cod):
        cod.timeout = 1800
        cod.env["COD_POLL_MS"] = "200"
        cod.run("cod-launch", "--provider", "aws", "--endpoint", fake.public_url, "--config",
                module_scratch / "lab.ini")
        yield Lab(machines, fake, cod)
        cod.run("cod", "delete", "lab", "--yes")
        assert fake.resources() == [] and fake.images() == []


def test_a_head_gets_its_package_over_ssh_and_a_node_by_the_stub_within_16_kb(lab):
    assert lab.cluster.exec("srun", "hostname", user="ann") == "compute-1\n"  # for which the head starts it
    head, node = lab.fake.machines
    assert lab.cluster.exec("getent", "hosts", "compute-1").split()[0] == node.address
    assert all(len(machine.instance.user_data) <= 16384 for machine in (head, node))
    assert "package over SSH" in lab.cluster.console() and "package from the head" in lab.cluster.console(node.id)
    until(lambda: "ann" in lab.cluster.exec("sacct", "-anXo", "user"))

    for name in ("head", "compute-1"):
        assert "waiting for apt's lock" in lab.cluster.console(name)
        assert lab.cluster.shell("cat /etc/first-ran; id -u cod; test $(id -u debian) -lt 1000", node=name) == \
            "before\n1000\n"
        assert lab.cluster.shell("systemctl is-enabled munge slurmd slurmctld || :", node=name) == "disabled\n" * 3
        assert lab.cluster.shell("set +e; ls /usr/sbin/policy-rc.d; grep -rls cod1: /etc /run/ /var /tmp; "
                                 "curl -m 9 169.254.169.254", node=name, status=7) == ""
    assert lab.cluster.shell("systemctl is-active slurmctld; command -v mariadbd", node="compute-1", status=3) == \
        "inactive\n"


def test_a_machine_of_ones_own_joins_by_the_embedded_program_and_returns_after_a_power_cut(lab):
    result, user_data = lab.user_data("gcp", "--stock", "debian13")
    assert result["embedded"] and result["script_key"] == "startup-script"
    # As on Google's image: no cloud-init, and a service that runs the script at every boot.
    instance = lab.boot("gcp", None, files={
        "/etc/cloud/cloud-init.disabled": "", "/root/startup-script": user_data,
        "/etc/systemd/system/multi-user.target.d/script.conf": "[Unit]\nWants=script.service\n",
        "/etc/systemd/system/script.service": "[Service]\nExecStart=bash /root/startup-script\n"})
    name = lab.runs_a_job(instance)
    assert lab.machines.shell(instance, "cat /etc/first-ran; ls /usr/sbin/cod-*").split() == \
        ["before", "/usr/sbin/cod-firstboot"]

    lab.machines.running[instance.id].kill()
    lab.machines.power_on(instance)
    lab.machines.await_console(instance, "boot complete", 2)
    assert lab.runs_a_job(instance) == name and lab.machines.console(instance).count("installing cod") == 1
    lab.machines.shut_down(instance)


def test_cloud_init_runs_the_embedded_program_behind_a_firewall_like_oracles(lab, scratch):
    (rules := scratch / "rules.sh").write_text("#!/bin/sh\niptables-restore /etc/iptables/rules.v4\n")
    result, user_data = lab.user_data("qemu", "--user-data", rules)
    assert result["embedded"]
    instance = lab.boot("oci", user_data, files={"/etc/iptables/rules.v4": ORACLES_RULES})
    lab.runs_a_job(instance)
    for listing in ("iptables -S", "cat /etc/iptables/rules.v4"):
        now = lab.machines.shell(instance, listing)
        assert now.index("-s 10.0.0.0/8 -j ACCEPT") < now.index("-A INPUT -j REJECT") and "169.254.0.2" in now
    lab.machines.shut_down(instance)


def test_a_tampered_download_is_refused_and_the_true_one_then_taken(lab):
    served = lab.machines.served / "cod.tar.xz"
    lab.cod.run("cod-image", "package", "--output", served)
    true = served.read_bytes()
    served.write_bytes(true + bytes(4))  # which xz takes as padding, so only the hash tells
    instance = lab.boot("aws", lab.user_data("aws", "--package-url", f"{plain.FILES}/cod.tar.xz")[1])
    lab.machines.await_console(instance, "FAILED: refused the package from --package-url: its SHA-256 is")
    assert lab.machines.shell(instance, "find /usr/sbin /var/lib/cod -name 'cod-*' -o -name setup.sh -o "
                              "-name 'package.*' -o -name slurmd") == ""

    served.write_bytes(true)
    lab.machines.shell(instance, "systemctl restart cod-stock")
    until(lambda: "boot complete" in lab.machines.console(instance), 600, 0.5)
    lab.runs_a_job(instance)
    lab.machines.shut_down(instance)


def test_a_head_with_no_launcher_takes_its_package_as_the_command_says(lab, scratch):
    words = ["user-data", "--cluster", "solo", "--role", "head", "--provider", "aws", "--stock", "debian13"]
    done = Cod(scratch).run("cod-image", *words, input=b"")
    instance = lab.boot("aws", done.stdout)
    lab.machines.await_console(instance, "package over SSH")
    record = json.loads((scratch / "clusters/solo/cluster.json").read_text())
    (known := lab.machines.folder / "known").write_text(f"{instance.address} {record['ssh_host_key']['public']}\n")
    [command] = [line for line in done.stderr.decode().splitlines() if line.startswith("  ssh ")]
    plain.run("sh", "-c", command.replace("ssh", f"ssh -Fnone -oBatchMode=yes -oUserKnownHostsFile={known}", 1)
              .replace("HEAD", instance.address))
    lab.machines.await_console(instance, "boot complete")
    until(lambda: "compute*" in lab.machines.shell(instance, "sinfo", status=None))
    lab.machines.shut_down(instance)


def test_a_node_refuses_what_its_head_has_tampered_with_and_the_launcher_says_so(lab):
    lab.cluster.exec("truncate", "-s", "+4", "/var/lib/cod/package.tar.xz", user="root")
    config = lab.machines.folder / "more.ini"
    config.write_text(FILE + "[group more]\nnodes = 1\n")
    said = lab.cluster.run("update", "--config", config, "--yes", status=1).stderr
    assert "could not set itself up" in said and "refused the package from the head" in said
    # The update has gone back, and removed that machine.
    [removed] = [path for path in lab.machines.folder.glob("*/console")
                 if "FAILED: refused the package from the head" in path.read_text(errors="replace")]
    assert removed.parent.name not in [machine.id for machine in lab.fake.machines]


def test_an_upgrade_makes_a_head_that_takes_the_package_from_the_volume(lab):
    held = lab.cluster.submit("true", "--hold")
    old = lab.fake.head_machine().id
    lab.cluster.run("upgrade", "--yes", "--no-wait")
    assert lab.fake.head_machine().id != old and "package from the home volume" in lab.cluster.console()
    assert lab.cluster.job_state(held) == "PENDING" and "ann" in lab.cluster.exec("sacct", "-anXo", "user")
    assert lab.cluster.shell("systemctl is-active cod-security-updates.timer apt-daily-upgrade.timer").split() == \
        ["active", "active"]
