"""A head's state outlives its root disk, and a kept home brings its history to a new cluster."""
import json

from harness.cod import HEAD_ADDRESS, Cluster, until

STORAGE = "/srv/cod-state"
WEBHOOK = "http://127.0.0.1:8065/hooks/secret-91c2"
WAIT_FOR_WORD = "echo started >>$SLURM_JOB_ID.runs; until [ -e go ]; do sleep .1; done"


def as_root(cluster, script, **options):
    return cluster.shell(script, user="root", **options)


def call(cluster, route):
    return as_root(cluster, f"cod-head call {route}")


def has_saved_copy(cluster):
    return "saved" in as_root(cluster, f"ls {STORAGE}").split()


def slurm_is_down(cluster):
    return cluster.pid_of("slurmctld") == cluster.pid_of("cod-head") == ""


def chores_run(cluster):
    return cluster.exec("pgrep", "-f", "^cod-head chores", status=None) != ""


def lose_head(cluster):
    """Its root disk goes with it."""
    until(lambda: cluster.control("remove", instances=["head"])[0]["left"] == 0)
    assert not (cluster.folder / "machines/kept/head").exists()


def boot_head(cluster, **changes):
    """Starts a head as cod does for one that takes another's place."""
    seed = {"version": 1, "cluster": cluster.name, "role": "head", "discovery": "mdns",
            "resumes": cluster.record["pin"], "spec": cluster.record["spec"], **changes}
    cluster.boot("head", seed, group=None, address=HEAD_ADDRESS, keep_disk=True)


def await_slurm(cluster):
    until(lambda: "up" in cluster.shell("sinfo -ho %a", status=None))


def secrets_of(cluster):
    config = json.loads(as_root(cluster, "cat /var/lib/cod/head.json"))
    return {"token": config["token"].split(":")[2], "tls": config["tls_key"].splitlines()[1],
            "ssh": config["ssh_host_key"]["private"].splitlines()[3],
            "munge": as_root(cluster, "sha256sum </etc/munge/munge.key")}


def test_a_head_is_replaced_under_its_jobs(cod):
    cluster = cod.launch(nodes=1)
    secrets, slurmd = secrets_of(cluster), cluster.pid_of("slurmd", "compute-1")
    ended = cluster.submit("true")
    cluster.await_job(ended, "COMPLETED")
    running, waiting = (cluster.submit(WAIT_FOR_WORD, "--exclusive") for _ in range(2))
    cluster.await_job(running, "RUNNING")

    # A checkpoint has a job on the disk that slurmctld would save only seconds later.
    held = cluster.submit("true", "--hold", "--job-name=just-before")
    call(cluster, "checkpoint")
    as_root(cluster, f"grep -q just-before {STORAGE}/current/slurmctld/job_state")

    # A hand-off that is called off leaves no copy to go back to.
    for _ in range(2):
        call(cluster, "hand-off")
        assert slurm_is_down(cluster) and has_saved_copy(cluster) and not chores_run(cluster)
    call(cluster, "carry-on")
    until(lambda: chores_run(cluster))
    assert not has_saved_copy(cluster) and cluster.job_state(running) == "RUNNING"

    running_for_s = json.loads(as_root(cluster, "cod-head status"))["running_for_s"]
    call(cluster, "hand-off")
    lose_head(cluster)
    cluster.run("start")
    until(lambda: "stop-timer.json" not in as_root(cluster, "ls /var/lib/cod"))
    assert json.loads(as_root(cluster, "cod-head status"))["running_for_s"] >= running_for_s
    assert secrets_of(cluster) == secrets and has_saved_copy(cluster)
    assert int(forgotten := cluster.submit("true", "--hold")) == int(held) + 1

    # That head spoils the state, and the next goes back to the copy. /home stays as it is.
    cluster.shell(f"scancel {held}; touch later")
    lose_head(cluster)
    boot_head(cluster, restores_saved_state=True)
    await_slurm(cluster)
    assert not has_saved_copy(cluster) and cluster.job_state(held) == "PENDING"
    assert int(cluster.submit("true", "--hold")) > int(forgotten)
    assert [job["id"] for job in until(lambda: cluster.status().get("lost_jobs"))] == [int(forgotten)]

    cluster.shell("mv later go")
    cluster.await_job(waiting, "COMPLETED")
    assert cluster.shell(f"sacct -nXP -o state -j {ended},{running}; cat {running}.runs {waiting}.runs").split() == [
        "COMPLETED", "COMPLETED", "started", "started"]
    assert cluster.pid_of("slurmd", "compute-1") == slurmd

    # The head that has saved a copy does not go back to it after a reboot, whatever its seed says.
    call(cluster, "hand-off")
    as_root(cluster, f"touch {STORAGE}/saved/cod/from-the-copy; kill -USR1 1", status=None)
    await_slurm(cluster)
    assert not has_saved_copy(cluster) and "from-the-copy" not in as_root(cluster, "ls /var/lib/cod")

    # A head finds only its own cluster's state.
    lose_head(cluster)
    boot_head(cluster, resumes="0" * 64)
    until(lambda: "but its storage holds another cluster's state" in cluster.console())


def test_a_kept_home_brings_the_history_and_holds_the_queue(cod, lab_image, scratch):
    (scratch / "old.ini").write_text("[cluster]\naccounting = yes\n[user ada]\n[user bob]\n"
                                     "[group old]\nnodes = 1\nfeatures = big\ngres = dongle:1\n"
                                     f"[alerts]\nwebhook = {WEBHOOK}\n")
    cod.run("cod-launch", "--name", "first", "--config", scratch / "old.ini")
    first = Cluster(cod, "first")

    def submit(script, *options):
        return first.exec("sbatch", "--parsable", *options, "--wrap", script, user="ada").strip()

    first.await_job(ended := submit("true"), "COMPLETED")
    running = submit(WAIT_FOR_WORD, "--exclusive")
    first.await_job(running, "RUNNING")
    array = submit("true", "--array=1-3")
    pinned = submit("true", "--nodelist=old-1", "-Cbig", "--gres=dongle")
    first.exec("scrontab", "-", user="ada", input="0 0 1 1 * true\n")
    as_root(first, "sacctmgr -i modify user ada set fairshare=7")
    secrets, uids = secrets_of(first), first.shell("id -u ada; id -u bob").split()
    roster_hashes = as_root(first, "grep -aohE '[0-9a-f]{64}' /var/lib/cod/roster/* | sort -u")
    hours = first.status()["usage"]["node_hours"]

    # This is how a backup finds it: with a job that runs, and with no shutdown.
    call(first, "checkpoint")
    for machine in first.control("list")[0]["machines"]:
        first.cut_power(machine["instance"])
    first.run("delete", "--keep-home", "--yes")

    # A cluster without accounting passes the database on, even if its launch fails.
    (scratch / "hook").write_text("#!/bin/sh\nexit 1\n")
    cod.run("cod-launch", "--name", "failed", "--nodes", 1, "--home-from", "first", "--hook", scratch / "hook",
            status=1)
    [kept] = cod.json("cod", "list")

    (scratch / "new.ini").write_text("[cluster]\naccounting = yes\n[group new]\nnodes = 1\n[user eve]\n")
    cod.run("cod-launch", "--name", "heir", "--config", scratch / "new.ini", "--home-from", kept["name"])
    heir = Cluster(cod, "heir")
    assert heir.shell(f"sacct -anXP -o state,user,cluster -j {ended}") == "COMPLETED|ada|heir\n"
    assert heir.shell("sacctmgr -nP show association user=ada format=share") == "7\n"
    assert sorted(heir.shell("squeue -aho '%F %P %T %r'").splitlines()) == sorted(
        f"{job} old PENDING JobHeldUser" for job in (running, array, pinned))
    assert heir.shell("id -u eve").strip() not in uids
    assert heir.status()["usage"]["node_hours"] >= hours

    assert not set(secrets_of(heir).values()) & set(secrets.values())
    wanted = "\n".join([secrets["token"], secrets["tls"], secrets["ssh"], WEBHOOK, roster_hashes.strip()])
    assert as_root(heir, f"grep -rlaFf - {STORAGE}/current/cod || true", input=wanted) == ""
    assert '"ada"' in as_root(heir, "cat /var/lib/cod/earlier-definition.json")

    # Once its user is back, a held job runs where it is sent.
    heir.cod.run("cod", "user", "add", "heir", "ada")
    assert int(heir.submit("true")) > int(pinned) + 1
    heir.shell(f"touch go; scontrol update job={running} partition=new starttime=now; scontrol release {running}",
               user="ada")
    heir.await_job(running, "COMPLETED")
    assert heir.shell(f"cat {running}.runs", user="ada").split() == ["started"] * 2
