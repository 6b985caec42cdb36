"""A project's folder outlasts the head and the cluster, on each cloud and for an ordinary user."""
import pytest

from harness import clouds
from harness.cod import Cluster

USERS = "[project lab]\n[user ada]\nprojects = lab\n[user bob]\nprojects = lab\n[user eve]\n"


@pytest.fixture
def config(scratch):
    (scratch / "cluster.ini").write_text(f"[cluster]\nnodes = 1\n{USERS}")
    return scratch / "cluster.ini"


def job(cluster, user, script):
    return cluster.exec("sudo", "-u", user, "srun", "--chdir=/", "sh", "-ec", script)


def begin_note(cluster):
    job(cluster, "ada", "umask 077; mkdir /projects/lab/a; echo ada >/projects/lab/a/note")


def check_note(cluster):
    assert job(cluster, "bob", "cd /projects/lab/a; echo bob >>note; cat note") == "ada\nbob\n"
    assert job(cluster, "eve", "ls /projects/lab 2>/dev/null || echo refused") == "refused\n"


@clouds.each_cloud
def test_a_kept_volume_has_the_projects(booting, config):
    fake, _, launch = booting
    cluster = launch("--config", config)
    begin_note(cluster)
    cluster.run("delete", "--keep-home", "--yes")
    fake.settle()
    check_note(launch("--config", config, "--home-from", "lab"))


def test_an_ordinary_users_projects_last_through_an_upgrade_and_a_restore(rootless, config):
    old = rootless.launch("--config", config, name="old", nodes=1)
    begin_note(old)
    backup = rootless.json("cod", "backup", "create", "old")["id"]
    old.run("upgrade", "--image", "default", "--yes")
    check_note(old)
    old.run("delete", "--yes")

    rootless.run("cod-launch", "--name", "new", "--config", config, "--from-backup", backup)
    check_note(Cluster(rootless, "new"))
    rootless.run("cod", "delete", "new", "--yes")
    rootless.run("cod", "backup", "delete", backup, "--yes")
