"""Clusters of release 0.1.0 under `cod upgrade`: what tests/e2e/test_released_cluster.py has no time for."""
import os
import shutil

import pytest

from harness import clouds, first_keys, release, workstations
from harness.cod import BUILD, CACHE, Cluster, Cod, until


@pytest.fixture(scope="module")
def release_cache(image, module_scratch):
    return release.make_cache(module_scratch)


def with_past(cod, release_cache, scratch, *words):
    """Both releases use one cache, as they do on a user's computer."""
    cache = scratch / "cache"
    shutil.copytree(CACHE / "bases", cache / "bases", copy_function=os.link)
    for source in (*CACHE.glob("images/custom"), *release_cache.glob("images/default")):
        shutil.copytree(source, cache / "images" / source.name, copy_function=os.link)
    cod.env["COD_CACHE"] = str(cache)

    old = Cod(cod.home, cache, release.PROGRAM_FOLDER)
    old.env, old.timeout = cod.env, cod.timeout
    return release.Past(old, scratch, *words, accounting=False), Cluster(cod, "lab"), Cluster(old, "lab")


def test_an_upgrade_brings_its_users_its_history_and_its_queue_along(lab_image, release_cache, scratch):
    release.make_cache(scratch, "--name", "with-accounting-mpi", "--with", "accounting,mpi")
    cod = Cod(scratch / "state")
    try:
        past = release.Past(Cod(cod.home, release_cache, release.PROGRAM_FOLDER), scratch, accounting=True)
        cluster = Cluster(cod, "lab")
        cluster.run("upgrade", "--yes")
        past.assert_is_kept_by(cluster)
        cluster.run("delete", "--yes")
        cod.assert_nothing_left()
    finally:
        cod.delete_all()


def test_a_stopped_cluster(cod, release_cache, scratch):
    past, cluster, as_released = with_past(cod, release_cache, scratch)
    as_released.run("stop", "--yes")
    cluster.run("upgrade", "--yes")
    past.assert_is_kept_by(cluster)


def test_a_new_head_that_fails_gives_way_to_the_old_image_and_a_later_attempt_has_what_came_since(
        cod, release_cache, custom_image, scratch):
    past, cluster, _ = with_past(cod, release_cache, scratch)
    cluster.exec("touch", "/apps/break-slurmctld", user="root")
    said = cluster.run("upgrade", "--yes", "--image", custom_image, status=1).stderr
    assert "the planted fault" in said and "has its old image again" in said, said
    cluster.exec("cod-head", "call", user="root", status=2)
    past.assert_runs_on(cluster)

    held = cluster.submit("true", "--hold")
    cluster.run("upgrade", "--yes", "--image", "default")
    assert cluster.job_state(held) == "PENDING" and "tls_key" not in cluster.record


@pytest.mark.parametrize("step", ["fetching-state", "removing-head", "making-head"])
def test_one_that_is_killed_is_finished_by_running_it_again(cod, release_cache, scratch, step):
    past, cluster, _ = with_past(cod, release_cache, scratch)
    with cod.spawn("cod", "upgrade", "--yes") as upgrade:
        until(lambda: cluster.record.get("migration", {}).get("step") == step, timeout=300, pause=0.002)
        upgrade.kill()
    assert "'cod upgrade lab'" in cluster.run("start", status=1).stderr

    cluster.run("upgrade", "--yes")
    past.assert_is_kept_by(cluster)


@clouds.each_cloud
def test_on_a_cloud(name, release_cache, scratch):
    """The old machines have the release's programs on today's root file system."""
    with clouds.hardware(scratch) as machines, clouds.fake_cloud(name, scratch, machines) as (fake, cod):
        for program in ("cod-firstboot", "cod-head"):
            shutil.copy(release.PROGRAM_FOLDER / program, machines.cluster.folder / "machines/apps")
        machines.scene = "cp /apps/cod-firstboot /apps/cod-head /usr/sbin"
        # The release gives up if AWS is slow to see a gateway's attachment, so only a lucky launch made a cluster.
        fake.afterwards = lambda number, action: action == "AttachInternetGateway" and fake.settle()
        past, cluster, _ = with_past(cod, release_cache, scratch, "--provider", name, "--image", fake.add_image(),
                                     "--endpoint", fake.public_url)
        assert "'cod upgrade lab'" in cluster.run("scale", 2, status=1).stderr

        machines.scene, made_by_release = "", len(fake.exchanges)
        cluster.run("upgrade", "--yes", "--image", fake.add_image("new"))
        first_keys.assert_none_is_in_use(fake, cluster, skip=made_by_release)
        past.assert_is_kept_by(cluster)
        assert "secure-boot = no" in cluster.run("config").stdout
        cluster.run("delete", "--yes")
        assert fake.resources() == [] and fake.machines == []


def test_on_qemu(disks, scratch):
    cache = release.make_cache(scratch, "--provider", "qemu")
    cod = Cod(scratch / "state")
    cod.timeout = 2400
    try:
        past, cluster, _ = with_past(cod, cache, scratch, "--provider", "qemu")
        cluster.run("upgrade", "--yes", "--image", "default")
        past.assert_runs_on(cluster)
        assert "tls_key" not in cluster.record
    finally:
        cod.delete_all()


def test_existing_machines_keep_their_queue_and_accounting_when_their_package_is_upgraded(release_cache, scratch):
    debian = workstations.unpack_debian(scratch / "debian", release.PROGRAM_FOLDER)
    (scratch / "homes/new").mkdir(parents=True)
    (scratch / "homes/lab.ini").write_text("[cluster]\naccounting = true\n")
    for program in ("cod-firstboot", "cod-head"):
        shutil.copy(BUILD / "bin" / program, scratch / "homes/new")

    with workstations.room(debian, scratch) as switch_on:
        head, node = switch_on("desk", "ada", homes=scratch / "homes")
        token = head.run("cod-firstboot init --config /home/lab.ini").stdout
        node.run("cod-firstboot join --token-file /dev/stdin", input=token)
        head.run("cd /home; sbatch --wait --job-name before --wrap true")
        held = head.run("cd /home; sbatch --parsable --hold --wrap hostname").stdout.strip()

        # This is what the package's upgrade does.
        for machine in (head, node):
            machine.run("install /home/new/* /usr/sbin; systemctl try-restart cod-firstboot")
        until(lambda: '"slurm_answers":true' in (said := head.run("cod-head call status", status=None).stdout)
              and '"state":"idle"' in said, timeout=120, pause=0.5)

        head.run(f"scontrol release {held}")
        until(lambda: head.run(f"cat /home/slurm-{held}.out", status=None).stdout == "ada\n", pause=0.5)
        # The database starts after the rest.
        assert until(lambda: head.run("sacct -nXP --name before -o state", status=None).stdout) == "COMPLETED\n"
        assert head.run("cod-firstboot init").stdout == token
        for machine in (node, head):
            machine.run("cod-firstboot leave --yes")
