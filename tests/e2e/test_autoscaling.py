"""A group that follows its queue, on the local provider."""
import json
import os
import random
import time

from harness.cod import BRIDGE_ADDRESS, until
from harness.elastic import (await_empty, define_machines, events, machine_with, running_nodes, side_by_side,
                             taken_records)

SCENARIOS = []
scenario = SCENARIOS.append


def elastic(cod, *words, max_nodes=4, idle="1s", nodes=0):
    return cod.launch("--max-nodes", max_nodes, "--idle-timeout", idle, *words, nodes=nodes)


def memory_kib(cluster):
    return int(cluster.exec("head", "-1", "/proc/meminfo").split()[1])


@scenario
def it_grows_from_zero_and_shrinks_again_and_again(cod):
    cluster = elastic(cod, max_nodes=8, idle="5s")
    controller = cluster.pid_of("slurmctld")
    job = cluster.submit("srun hostname >out", "-N3")
    cluster.await_job(job, "COMPLETED")
    assert len(set(cluster.exec("cat", "out").split())) == len(running_nodes(cluster)) == 3
    await_empty(cluster, 8)
    assert len(set(cluster.exec("srun", "-N8", "hostname").split())) == 8
    await_empty(cluster, 8)

    cluster.exec("scontrol", "delete", "NodeName=compute-[1-8]", user="root")
    await_empty(cluster, 8)
    assert len(set(cluster.exec("srun", "-N8", "hostname").split())) == 8
    cluster.exec("sbatch", "-N9", "--wrap", "true", status=1)
    assert cluster.pid_of("slurmctld") == controller
    assert [event["text"] for event in events(cluster, "growing")][0] == "to 3 machines, since jobs are waiting"
    said = cluster.run("status").stdout
    assert "autoscales between 0 and 8 nodes" in said and "joined" in said


@scenario
def bigger_machines_serve_a_waiting_srun_and_then_count_whole(cod):
    cluster = elastic(cod, max_nodes=2)
    bigger = 4 * memory_kib(cluster)
    define_machines(cluster, machine_with(bigger))
    whole = f"--mem={bigger // 1024 * 9 // 10}"
    cluster.exec("srun", whole, "true", status=1)
    assert len(cluster.exec("srun", "-N2", "hostname").split()) == 2
    for _ in range(5):  # none is rejected while the records are made anew
        cluster.exec("srun", "-N2", "true")
    for _ in range(2):
        assert len(cluster.exec("srun", "-N2", whole, "hostname").split()) == 2
        await_empty(cluster, 2)


@scenario
def smaller_machines_run_the_job_and_status_says_so(cod):
    cluster = elastic(cod, max_nodes=2)
    define_machines(cluster, machine_with(1_000_000))
    job = cluster.submit("until [ -e done ]; do sleep .1; done", "--no-requeue")
    cluster.await_job(job, "RUNNING")
    assert "smaller than its Slurm node" in cluster.node("compute-1")["reason"]
    assert "732 MiB" in events(cluster, "problem")[0]["text"]
    cluster.exec("touch", "done")
    cluster.await_job(job, "COMPLETED")
    await_empty(cluster, 2)
    assert cluster.exec("sinfo", "-ho", "%m").split() == ["732"]
    assert len(cluster.exec("srun", "-N2", "--exclusive", "hostname").split()) == 2


@scenario
def the_minimum_is_kept_and_machines_added_by_hand_are_welcome(cod):
    cluster = elastic(cod, "--min-nodes", 1, "--lease", "4s", max_nodes=2, idle="4s")
    job = cluster.submit("until [ -e done ]; do sleep .1; done", "-N2")
    cluster.await_job(job, "RUNNING")
    cluster.run("scale", 3)
    assert len(cluster.exec("srun", "-N3", "hostname").split()) == 3
    cluster.exec("touch", "done")
    until(lambda: len(running_nodes(cluster)) == 1 and sorted(cluster.sinfo().values()) == ["idle", "idle~"], pause=0.3)

    [kept] = running_nodes(cluster)
    cluster.cut_power(kept["instance"])
    until(lambda: [node["state"] for node in cluster.status()["nodes"] if node["instance"] != kept["instance"]] ==
          ["idle"] and len(cluster.control("list")[0]["machines"]) == 2, pause=0.3)
    assert "below its minimum" in events(cluster, "growing")[-1]["text"]


@scenario
def jobs_that_race_the_idle_timeout_are_never_cut_short(cod):
    """A job can arrive just as its node is to be removed."""
    cluster = elastic(cod, max_nodes=2)
    chance = random.Random(25)
    for _ in range(8):
        assert cluster.exec("srun", "sh", "-c", "sleep .3; echo whole") == "whole\n"
        time.sleep(chance.uniform(1.5, 3.5))
    assert events(cluster, "removing")


@scenario
def what_an_admin_drained_stays_and_what_slurm_cannot_use_goes(cod):
    cluster = elastic(cod, "--boot-timeout", "6s", idle="1h", nodes=2)
    cluster.exec("scontrol", "update", "NodeName=compute-1", "State=DRAIN", "Reason=bad fan", user="root")
    cluster.exec("scontrol", "update", "NodeName=compute-2", "State=DRAIN", "Reason=Prolog error", user="slurm")
    until(lambda: len(running_nodes(cluster)) == 1 and taken_records(cluster) == {"compute-1": "drained"}, pause=0.3)
    assert [event["subject"] for event in events(cluster, "released")] == ["compute-2"]


@scenario
def repeated_boot_failures_stop_the_launches_and_say_why(cod):
    """Failing nodes must not be replaced without end."""
    cluster = elastic(cod, "--boot-timeout", "4s", max_nodes=8)
    define_machines(cluster, "mkdir /etc/munge/munge.key")
    job = cluster.submit("true", "-N3")
    problem = until(lambda: cluster.status()["groups"][0].get("problem"), pause=0.3)
    assert "3 machines in a row did not come up" in problem and "cannot write /etc/munge/munge.key" in problem
    until(lambda: not running_nodes(cluster) and set(cluster.sinfo().values()) == {"drained~"}, pause=0.3)
    assert "did not come up" in cluster.exec("sinfo", "-Rho", "%E")
    assert "did not come up" in cluster.run("status").stdout
    assert len(events(cluster, "growing")) == 1 and cluster.job_state(job) == "PENDING"
    why = cod.json("cod", "why", job)
    assert why["cause"] == "boot-failure" and "munge.key" in why["detail"]
    cluster.run("start")  # which also restores the template
    cluster.await_job(job, "COMPLETED")


@scenario
def a_machine_that_never_joins_is_removed_and_replaced(cod):
    cluster = elastic(cod, "--boot-timeout", "5s")
    define_machines(cluster, "[ -e /home/spoilt ] || { touch /home/spoilt; trap exit TERM; sleep 600 & wait; }")
    assert cluster.exec("srun", "hostname") == "compute-1\n"
    assert events(cluster, "removing")[0]["text"] == "it never joined"


@scenario
def a_stop_starts_no_machine_and_a_start_serves_the_queue(cod):
    cluster = elastic(cod)
    job = cluster.submit("until [ -e done ]; do sleep .1; done")
    cluster.await_job(job, "RUNNING")
    cluster.run("stop", "--yes")
    assert cluster.status()["state"] == "stopped"
    cluster.run("start")
    assert len(events(cluster, "joined")) <= 2
    cluster.exec("touch", "done")
    cluster.await_job(job, "COMPLETED")


@scenario
def only_the_head_can_resize_and_only_listed_machines_join(cod):
    cluster = elastic(cod, idle="1h")
    ask = "import socket, sys; s = socket.create_connection((sys.argv[1], 6811)); " \
          "s.sendall(sys.argv[2].encode() + bytes(1)); print(s.recv(999)[:-1].decode())"
    request = json.dumps({"version": 1, "do": "grow", "group": "compute", "size": 1, "key": "0" * 64})
    assert "not allowed" in cluster.exec("python3", "-c", ask, BRIDGE_ADDRESS, request)
    cluster.boot("moved", before="ip address flush eth0; ip address add 10.77.9.9/16 dev eth0")
    until(lambda: "the provider lists no machine moved at 10.77.9.9" in cluster.console("moved"), pause=0.5)
    cluster.exec("test", "-e", "/etc/munge/munge.key", node="moved", user="root", status=1)


@scenario
def a_token_is_rotated_with_an_overlap_and_then_refused(cod):
    """A group can grow long after its template was made."""
    cluster = cod.launch("--lease", "3s", nodes=1)
    old = cluster.node_config()
    assert cluster.run("token").stdout == old["token"] + "\n"
    new = cluster.run("token", "--rotate").stdout.strip()
    assert new != old["token"] and new[:69] == old["token"][:69] and cod.json("cod", "token")["token"] == new
    cluster.boot("within", old, keep_disk=True)
    cluster.await_state("within", "idle")

    cluster.run("token", "--revoke")
    cluster.boot("late", old)
    until(lambda: "the token has been revoked" in cluster.console("late"))
    cluster.control("remove", instances=["late"])
    cluster.cut_power("within")
    until(lambda: not cluster.node("within"))
    cluster.boot("within", old, keep_disk=True)  # a rotation evicts nobody
    cluster.await_state("within", "idle")
    cluster.run("scale", 3)
    cluster.run("stop")
    cluster.run("start")
    assert len(cluster.exec("srun", "-N3", "hostname").split()) == 3
    assert new[70:] not in cluster.console()


results, test = side_by_side(SCENARIOS)


def test_sizes_that_contradict_each_other_are_refused(cod):
    for words, said in (("--nodes 5 --max-nodes 3", "above the maximum of 3"), ("--min-nodes 2", "needs max-nodes"),
                        ("--min-nodes 4 --max-nodes 3", "min-nodes is above"), ("--max-nodes 0", "from 1 to")):
        assert said in cod.run("cod-launch", *words.split(), status=2).stderr
    cod.assert_nothing_left()


def test_max_cores_counts_whole_machines(cod):
    cores = 3 * os.cpu_count()
    [_, nodes] = cod.json("cod-launch", "--max-cores", cores, "--dry-run")["machines"]
    assert (nodes["count"], nodes["max_count"]) == (0, 3)
