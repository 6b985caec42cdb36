"""Partitions and `cod why`, on one cluster whose file the tests change in turn."""
import pytest

from harness import updates
from harness.cod import Cluster, until
from harness.elastic import events, running_nodes
from harness.why import await_cause, submit

BASE = """[cluster]
accounting = yes
[account lab]
[account class]
user-max-jobs = 1
[user ada]
account = lab
[user sam]
account = class
[group main]
nodes = 1
time-limit = 2h
{main}
[group gpu]
max-nodes = 1
idle-timeout = 1h
allow-accounts = {allowed}
"""
FURTHER = """[partition spare]
groups = main
priority = 0
preemptible = yes
maxmempercpu = 100
[partition wide]
groups = main, gpu
time-limit = 10m
[partition debug]
groups = gpu
"""
FIRST = BASE.format(main="default-time = 30m\nMaxNodes = 1\nOverTimeLimit = 5", allowed="lab") + FURTHER


@pytest.fixture(scope="module")
def cluster(module_cod, lab_image):
    module_cod.home.mkdir(exist_ok=True)
    module_cod.run("cod-launch", "--name", "lab", "--config", updates.write(module_cod, FIRST))
    return Cluster(module_cod, "lab")


def partitions(cluster):
    lines = cluster.exec("scontrol", "-ao", "show", "partition").splitlines()
    shown = [dict(word.split("=", 1) for word in line.split()) for line in lines]
    return {partition["PartitionName"]: partition for partition in shown}


def end_jobs(cluster):
    cluster.shell("squeue -aho %F | xargs -r scancel", user="root")
    until(lambda: not cluster.exec("squeue", "-ah", user="root"), pause=0.5)


def test_slurm_has_the_files_settings(cluster):
    until(lambda: all("DefMemPerCPU" in partition for partition in partitions(cluster).values()))
    shown = partitions(cluster)
    assert [shown["main"][key] for key in ("DefaultTime", "MaxNodes", "PreemptMode")] == ["00:30:00", "1", "OFF"]
    assert [shown["spare"][key] for key in ("PriorityTier", "PreemptMode", "DefMemPerCPU")] == ["0", "REQUEUE", "100"]
    assert [shown["wide"][key] for key in ("Nodes", "AllowAccounts")] == ["gpu-1,main-1", "lab"]
    assert int(shown["wide"]["DefMemPerCPU"]) == min(int(shown[name]["DefMemPerCPU"]) for name in ("main", "gpu"))


def test_a_forbidden_account_is_refused_and_starts_no_machine(cluster):
    for names in ("gpu", "main,gpu", "debug", "wide"):
        said = cluster.run("exec", "--user", "sam", "--", "sbatch", "-p", names, "--wrap", "true", status=1).stderr
        assert "Invalid account or account/partition" in said
    cluster.exec("sbatch", "-p", "gpu", "-A", "lab", "--wrap", "true", user="sam", status=1)
    job = submit(cluster, "sam", "--hold")
    cluster.exec("scontrol", "update", f"job={job}", "partition=gpu", user="sam", status=1)
    assert len(running_nodes(cluster)) == 1 and events(cluster, "growing") == []
    end_jobs(cluster)


def test_a_job_of_a_further_partition_starts_a_machine_and_keeps_its_group(cluster):
    job = submit(cluster, "ada", "-p", "debug", "--exclusive")
    assert await_cause(cluster, job, "running", user="ada") == f"Job {job} is running on gpu-1."
    second = submit(cluster, "ada", "-p", "wide", "-C", "gpu")
    assert "group gpu is at its maximum of 1 node" in await_cause(cluster, second, "max-nodes", user="ada")

    def refusal(text):
        return updates.apply(cluster, text, status=1).stderr

    assert "partition debug has jobs" in refusal(FIRST.partition("[partition debug]")[0])
    assert "partition wide would lose what queued jobs ask for" in refusal(FIRST.replace("main, gpu", "main"))
    cluster.exec("scancel", second, user="ada")
    without_gpu = FIRST.partition("[group gpu]")[0] + "[partition debug]\ngroups = main\n"
    assert "jobs of other partitions are on the nodes of group gpu" in refusal(without_gpu)
    assert cluster.job_state(job) == "RUNNING"
    end_jobs(cluster)


def test_a_higher_priority_requeues_only_a_preemptible_job(cluster):
    low = submit(cluster, "sam", "-p", "spare", "--exclusive")
    cluster.await_job(low, "RUNNING")
    high = submit(cluster, "ada", "--exclusive")
    cluster.await_job(high, "RUNNING")
    assert "has been requeued, and may start again in" in await_cause(cluster, low, "begin-time")

    cluster.exec("scontrol", "create", "PartitionName=own", "Nodes=main-1", "PriorityTier=9", user="root")
    higher = submit(cluster, "ada", "-p", "own")
    assert "waits for other jobs to end" in await_cause(cluster, higher, "resources", user="ada")
    assert cluster.job_state(high) == "RUNNING"
    end_jobs(cluster)


def test_why_names_what_a_job_waits_for(cluster):
    first = submit(cluster, "sam")
    cluster.await_job(first, "RUNNING")
    capped, held = submit(cluster, "sam", "--array=1-3"), submit(cluster, "sam", "--hold")
    later, after = submit(cluster, "ada", "--begin=now+5hours"), submit(cluster, "ada", f"--dependency=afterok:{first}")
    assert await_cause(cluster, capped, "cap") == (
        f"Job {capped}_[1-3] waits because user sam has reached the cap of 1 job running at once.")
    assert f"scontrol release {held}" in await_cause(cluster, held, "held")
    assert "is to begin, in " in await_cause(cluster, later, "begin-time")
    assert f"afterok:{first}" in await_cause(cluster, after, "dependency")
    assert cluster.cod.run("cod", "why", f"{capped}_2").stdout.startswith(f"Job {capped}_2 waits because user sam")
    assert "shows you no job 9999" in cluster.run("why", 9999, status=1).stderr
    assert "not a job's id" in cluster.run("why", "1;id", status=2).stderr

    cluster.exec("scontrol", "update", "NodeName=main-1", "State=DRAIN", "Reason=new fan", user="root")
    drained = submit(cluster, "ada")
    assert "waits because main-1 is out of service (new fan)." in await_cause(cluster, drained, "nodes-out")
    end_jobs(cluster)
    cluster.exec("scontrol", "update", "NodeName=main-1", "State=RESUME", user="root")
    assert await_cause(cluster, first, "ended") == f"Job {first} was cancelled."


def test_an_update_changes_and_removes_settings_and_keeps_an_admins(cluster):
    cluster.shell("scontrol update PartitionName=wide MaxNodes=2 MaxTime=20", user="root")
    gate = submit(cluster, "ada", "--hold")
    shut_out = submit(cluster, "ada", "-p", "gpu", f"--dependency=afterany:{gate}")
    second = BASE.format(main="preemptible = yes", allowed="guests") + (
        "[account guests]\n[slurm]\nPrivateData = jobs\n"
        "[partition wide]\ngroups = main\ntime-limit = 10m\ndefault = yes\nDefMemPerNode = 50\nDefCpuPerGPU = 2\n")
    assert "group main: preemptible has no effect" in updates.apply(cluster, second).stderr

    def assert_changed():
        shown = partitions(cluster)
        assert sorted(shown) == ["gpu", "main", "own", "wide"]
        assert [shown["main"][key] for key in ("DefaultTime", "MaxNodes", "OverTimeLimit", "PreemptMode")] == [
            "NONE", "UNLIMITED", "NONE", "REQUEUE"]
        keys = ("Nodes", "AllowAccounts", "Default", "MaxNodes", "MaxTime", "DefMemPerNode", "JobDefaults")
        assert [shown["wide"][key] for key in keys] == ["main-1", "ALL", "YES", "2", "00:20:00", "50", "DefCpuPerGPU=2"]
        assert shown["own"]["PreemptMode"] == "OFF"
        cluster.exec("sbatch", "-p", "gpu", "--wrap", "true", user="ada", status=1)

    assert_changed()
    cluster.exec("scancel", gate, user="ada")
    assert "account lab may not use partition gpu" in await_cause(cluster, shut_out, "partition", user="ada")
    assert "shows you no job" in cluster.run("exec", "--user", "sam", "--", "cod", "why", shut_out, status=1).stderr

    cluster.run("stop", "--yes")
    cluster.run("start")
    assert_changed()
    assert cluster.job_state(shut_out) != "RUNNING" and len(running_nodes(cluster)) == 1
