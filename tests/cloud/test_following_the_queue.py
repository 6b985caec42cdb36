"""The head resizes its group by its own rights, against a fake whose machines are real."""
import pytest

from harness import clouds
from harness.cod import Cluster, until
from harness.elastic import await_empty, events

CHECKPOINTING = """trap 'hostname >saved; exit' TERM
[ ! -e saved ] || exit 0
touch started; sleep 600 & wait"""


@pytest.fixture
def elastic(name, image, scratch):
    with clouds.hardware(scratch) as machines, clouds.fake_cloud(name, scratch, machines) as (fake, cod):
        fake.grant_pending = True
        cod.run("cod-launch", "--provider", name, "--name", "lab", "--image", fake.add_image(), "--endpoint",
                fake.public_url, "--nodes", 0, "--max-nodes", 8, "--idle-timeout", "2s", *["--spot"] * fake.HAS_SPOT)
        yield fake, Cluster(cod, "lab")
        cod.run("cod", "delete", "lab", "--yes")
        assert fake.resources() == [] and fake.machines == []


def head_says(cluster):
    """Asked on the head, since the launcher's own lists would hurry the fake's lag along."""
    return cluster.exec("cod-head", "status", user="root")


def grows_once_the_grant_works_and_shrinks_again(fake, cluster):
    job = cluster.submit("srun hostname >out", "-N3", "--no-requeue")
    until(lambda: "permission is denied" in head_says(cluster), pause=0.3)
    assert "permission is denied" in cluster.run("status").stdout and len(fake.machines) == 1
    fake.grant_pending = False
    cluster.await_job(job, "COMPLETED")
    assert len(set(cluster.exec("cat", "out").split())) == 3 and fake.head_calls
    await_empty(cluster, 8)
    assert len(fake.machines) == 1


def shows_a_shortage_and_gets_over_it(fake, cluster):
    fake.sold_out.add(fake.TYPES[0])
    job = cluster.submit("true")
    until(lambda: "no capacity" in cluster.exec("sinfo", "-Rho", "%E"), pause=0.3)
    assert "no capacity" in cluster.status()["groups"][0]["problem"]
    until(lambda: "the provider has no capacity" in cluster.exec("cod", "why", job), pause=0.3)
    cluster.run("token", "--rotate", "--revoke")  # so the next machines join only if the template has followed
    fake.sold_out.clear()
    cluster.await_job(job, "COMPLETED")


def moves_a_job_off_a_spot_machine(fake, cluster):
    """Jobs need a signal before a spot machine is taken away."""
    job = cluster.submit(CHECKPOINTING, "--exclusive")
    until(lambda: cluster.run("exec", "--", "test", "-e", "started", status=None).returncode == 0, pause=0.3)
    node = cluster.node(cluster.exec("squeue", "-hj", job, "-o", "%N").strip())
    [machine] = [each for each in fake.machines if each.id == node["instance"]]
    assert not events(cluster, "reclaimed")
    machine.instance.has_notice = True
    cluster.await_job(job, "COMPLETED")
    assert cluster.exec("cat", "saved") == node["name"] + "\n"
    assert "Restarts=1" in cluster.exec("scontrol", "show", "job", job)
    assert machine not in fake.machines and events(cluster, "reclaimed")[0]["subject"] == node["name"]


@clouds.each_cloud
def test_a_group_follows_the_queue(elastic):
    grows_once_the_grant_works_and_shrinks_again(*elastic)
    shows_a_shortage_and_gets_over_it(*elastic)
    if elastic[0].HAS_SPOT:
        moves_a_job_off_a_spot_machine(*elastic)
