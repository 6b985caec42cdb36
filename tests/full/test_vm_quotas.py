"""Disk quotas and projects on a real volume and over NFS. The tests share a cluster, and build on each other."""
import os
import re
import shlex

import pytest

from harness import vm
from harness.cod import Cluster, Cod, until

GB = 1 << 30
MANY = [f"p{number}" for number in range(20)]
FIRST = "[cluster]\nuser-disk-quota = 2\n[user ada]\ndisk-quota = 1\n[user bob]\n"
PROJECTS = "".join(f"[project {name}]\n" for name in MANY)
USERS = f"[user ada]\nprojects = lab\n[user bob]\nprojects = {', '.join(MANY)}, lab\n"
WITH_PROJECTS = f"[cluster]\nuser-disk-quota = 4\n{PROJECTS}[project lab]\ndisk-quota = 1\n{USERS}"


def write(cod, text):
    (cod.home / "cluster.ini").write_text(text)
    return cod.home / "cluster.ini"


def update(cluster, text, *words):
    return cluster.run("update", "--config", write(cluster.cod, text), "--yes", *words).stderr


def keep_old_home(cod):
    """As an earlier release left one, with no quotas. Its disk has been enlarged since."""
    (folder := cod.home / "homes/qemu" / ("a" * 12)).mkdir(parents=True)
    (folder / "name").write_text("old")
    (folder / "disk.raw").touch()
    os.truncate(folder / "disk.raw", 12 * GB)
    vm.run("mke2fs", "-q", "-t", "ext4", "-m", "0", "-L", "cod-home", folder / "disk.raw", "8G")


@pytest.fixture(scope="module")
def cluster(module_scratch):
    cod = Cod(module_scratch / "home")
    cod.timeout = 1800
    cod.build("--provider", "qemu")
    keep_old_home(cod)
    try:
        said = cod.run("cod-launch", "--name", "lab", "--provider", "qemu", "--nodes", 1, "--home-from", "old",
                       "--discovery", "static", "--config", write(cod, FIRST)).stderr
        assert "not enforced" not in said
        yield Cluster(cod, "lab")
    finally:
        cod.delete_all()


def login(cluster, user, script):
    return cluster.exec("sudo", "-Hu", user, "bash", input=f"exec 2>&1; cd\n{script}\ntrue\n")


def job(cluster, user, script):
    return login(cluster, user, f"srun --quiet bash -c {shlex.quote(script)} </dev/null")


def look(cluster):
    cluster.exec("sudo", "cod-head", "chores", "disks")
    status = cluster.status()
    assert "disk_quotas_not_enforced" not in status
    return {use.get("name", use["kind"]): use for use in status["disks"]}


def alerts(cluster):
    texts = cluster.exec("sudo", "sh", "-c", "cat /var/lib/cod/alerts/standing/* || true")
    return sorted(re.findall(r'"subject": *"(.*?)"', texts))


def test_a_user_at_their_quota_gets_an_error_and_others_write_on(cluster):
    assert login(cluster, "ada", "fallocate -l 1000M big") == ""
    assert "Disk quota exceeded" in job(cluster, "ada", "fallocate -l 100M more; rm more")
    assert job(cluster, "bob", "fallocate -l 1500M big && echo written") == "written\n"
    assert "Disk quota exceeded" in login(cluster, "bob", "fallocate -l 1G more; rm more big")

    uses = look(cluster)
    assert [uses[name]["limit_bytes"] for name in ("ada", "bob")] == [GB, 2 * GB]
    assert 1000 << 20 <= uses["ada"]["used_bytes"] < GB and uses["home"]["limit_bytes"] > 10 * GB
    assert set(uses) == {"ada", "bob", "home", "head"} and alerts(cluster) == ["user ada"]

    sentence = "User ada has used 1.0 GB of a disk quota of 1 GB (97%)."
    assert sentence in cluster.run("status").stdout
    assert sentence in login(cluster, "ada", "disk-quota")
    assert f"Warning: {sentence}" in login(cluster, "ada", "bash -lic true </dev/null")
    said = login(cluster, "bob", "bash -lic disk-quota </dev/null; cat /run/cod/disks.json /run/cod/disks/all.json")
    assert "User bob" in said and "ada" not in said and "Warning" not in said


def test_a_running_cluster_gains_projects_with_quotas(cluster):
    boot_id = job(cluster, "bob", "cat /proc/sys/kernel/random/boot_id")
    update(cluster, WITH_PROJECTS)
    assert job(cluster, "bob", "cat /proc/sys/kernel/random/boot_id") == boot_id

    assert job(cluster, "ada", "umask 077; fallocate -l 100M more; cd /projects/lab; mkdir a; echo ada >a/note") == ""
    # The project is the last of more groups than a request of NFS has room for.
    assert job(cluster, "bob", "cd /projects/lab/a; echo bob >>note; cat note") == "ada\nbob\n"
    assert "Permission denied" in job(cluster, "ada", "ls /projects/p0")

    said = job(cluster, "bob", "cd /projects; fallocate -l 1100M p0/big && echo written; fallocate -l 1100M lab/a/big")
    assert said.startswith("written\n") and "Disk quota exceeded" in said
    uses = look(cluster)
    assert uses["lab"]["limit_bytes"] == GB and uses["bob"]["used_bytes"] > 2 * GB
    assert alerts(cluster) == ["project lab"]
    assert "Project lab has used" in login(cluster, "ada", "disk-quota; rm /projects/lab/a/big")


def test_a_change_of_members_reaches_the_nfs_server_at_once(cluster):
    cluster.cod.run("cod", "user", "add", "lab", "ada", "--projects", "p0")
    said = job(cluster, "ada", "touch /projects/p0/mine && echo written; cat /projects/lab/a/note")
    assert said.startswith("written\n") and "Permission denied" in said


def test_quotas_are_lifted_and_a_full_volume_raises_an_alert(cluster):
    # What is in a folder before it is a project's counts too.
    cluster.shell("sudo mkdir -p /projects/late/a; sudo fallocate -l 300M /projects/late/a/big")
    update(cluster, f"{PROJECTS}[project lab]\n[project late]\ndisk-quota = 1\n{USERS}")
    assert login(cluster, "bob", "fallocate -l 7700M /projects/lab/big") == ""

    uses = look(cluster)
    assert set(uses) == {"late", "home", "head"} and uses["late"]["used_bytes"] >= 300 << 20
    assert alerts(cluster) == ["home"]


def test_a_kernel_without_the_module_mounts_the_volume_and_says_so(cluster):
    cluster.shell("echo 'install quota_v2 /bin/false' | sudo tee /etc/modprobe.d/no-quota.conf")
    cluster.run("exec", "--root", "--", "systemctl", "reboot", status=None)
    until(lambda: cluster.console().count("boot complete") == 2, vm.BOOT_TIMEOUT, 5)

    status = cluster.status()
    assert "quota_v2" in status["disk_quotas_not_enforced"]
    assert {use["kind"] for use in status["disks"]} == {"home", "head"}
    # The node has kept its mount.
    assert job(cluster, "bob", "cat /projects/lab/a/note") == "ada\nbob\n"
    assert "quota_v2" in update(cluster, WITH_PROJECTS, "--dry-run")
