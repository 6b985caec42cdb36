"""The clusters of docs/examples, as their guides use them."""
import json
import re
import shutil

from harness.cod import ROOT, Cluster, until
from harness.elastic import side_by_side

EXAMPLES = ROOT / "docs/examples"
WAIT = "--wrap=until [ -e done ]; do sleep .1; done"
SCENARIOS = []
scenario = SCENARIOS.append


def launch(cod, example):
    return Cluster(cod, cod.json("cod-launch", "--config", EXAMPLES / example / "cluster.ini")["name"])


def queue(cluster, *words):
    return sorted(cluster.exec("squeue", "-h", "-o", "%T %r", *words).splitlines())


def students_run_their_exercise(cluster):
    cluster.cod.run("cod", "cp", EXAMPLES / "teaching/sweep.py", "class:/apps/")
    cluster.exec("python3", "-m", "venv", "venv", user="student1")
    cluster.exec("sbatch", "--array=1-10", "--wrap", "venv/bin/python /apps/sweep.py", user="student1")
    until(lambda: not queue(cluster), timeout=120, pause=0.5)
    results = dict(line.split() for line in cluster.shell("cat slurm-*.out", user="student1").splitlines())
    assert len(results) == 10 and all(2.9 < float(estimate) < 3.4 for estimate in results.values())
    cluster.exec("sbatch", "--wait", "--array=1", "--output=plain.out", "/apps/sweep.py")
    assert cluster.exec("cat", "plain.out").split() == ["1", results["1"]]
    for where in ([], ["srun"]):
        denied = cluster.run("exec", "--user", "student2", "--", *where, "ls", "/home/student1", status=2)
        assert "Permission denied" in denied.stderr

    for _ in range(3):
        cluster.exec("sbatch", WAIT, user="student2")
    until(lambda: queue(cluster) == ["PENDING AssocMaxJobsLimit", "RUNNING None", "RUNNING None"], pause=0.5)
    refused = cluster.run("exec", "--user", "student1", "--", "sbatch", "--time=2:00:00", WAIT, status=1)
    assert "time limit is invalid" in refused.stderr
    assert "has jobs" in cluster.cod.run("cod", "user", "remove", "student2", status=1).stderr
    cluster.exec("touch", "done", user="student2")
    until(lambda: not queue(cluster), pause=0.5)
    cluster.exec("srun", "sleep", "2", user="student2")


def the_lab_shares_its_gpus(cluster):
    report = "echo $CUDA_VISIBLE_DEVICES >>devices; until [ $(wc -l <devices) = 2 ]; do sleep .1; done"
    for _ in range(2):
        cluster.exec("sbatch", "-p", "gpu", "--gres=gpu:1", "--wrap", report, user="researcher1")
    until(lambda: not queue(cluster), pause=0.5)
    assert sorted(cluster.exec("cat", "devices", user="researcher1").split()) == ["0", "1"]


def the_policy_holds(cluster, held_job, word):
    """Each call adds `word` to the project's file, once from each of two nodes."""
    refused = cluster.run("exec", "--user", "student1", "--", "sbatch", "-p", "gpu", "--gres=gpu:1", WAIT, status=1)
    assert "account" in refused.stderr

    nodes = sorted(node["name"] for node in cluster.status()["nodes"] if node["group"] == "teaching")
    for user, node in zip(("researcher1", "researcher2"), nodes):
        script = f"umask 077; echo {word} $SLURMD_NODENAME >>/projects/imaging/notes"
        cluster.exec("srun", "-w", node, "sh", "-c", script, user=user)
    notes = cluster.exec("srun", "-p", "gpu", "cat", "/projects/imaging/notes", user="researcher2")
    assert notes.endswith(f"{word} {nodes[0]}\n{word} {nodes[1]}\n") and notes.startswith("updated")
    denied = cluster.run("exec", "--user", "student1", "--", "cat", "/projects/imaging/notes", status=1)
    assert "Permission denied" in denied.stderr

    until(lambda: "budget" in cluster.run("why", held_job).stdout, pause=1)
    assert cluster.job_state(held_job) == "PENDING"


@scenario
def teaching(cod):
    cluster = launch(cod, "teaching")
    cod.run("cod", "user", "import", EXAMPLES / "teaching/roster.csv", "--account", "class", "--yes")
    partitions = cluster.exec("sinfo", "-ho", "%P %l %D").splitlines()
    assert sorted(partitions) == ["debug 10:00 2", "gpu 8:00:00 1", "teaching* 1:00:00 2"]
    students_run_their_exercise(cluster)
    the_lab_shares_its_gpus(cluster)
    denied = cluster.run("exec", "--user", "student1", "--", "srun", "ls", "/projects/imaging", status=2)
    assert "Permission denied" in denied.stderr

    # The class has used more than this already.
    smaller = shutil.copytree(EXAMPLES / "teaching", cod.home / "teaching") / "cluster.ini"
    smaller.write_text(smaller.read_text().replace("500 CPU-hours", "0.0003 CPU-hours"))
    cluster.run("update", "--config", smaller, "--yes")
    until(lambda: any(use["used"] >= use["amount"] for use in cluster.status()["budgets"]), pause=1)
    held = cluster.exec("sbatch", "--parsable", "--wrap", "touch released", user="student1").strip()
    the_policy_holds(cluster, held, "updated")
    cluster.run("stop", "--yes")
    cluster.run("start")
    the_policy_holds(cluster, held, "restarted")
    cluster.run("upgrade", "--yes")
    the_policy_holds(cluster, held, "upgraded")

    cluster.run("update", "--config", EXAMPLES / "teaching/cluster.ini", "--yes")
    cluster.await_job(held, "COMPLETED")

    cod.run("cod", "user", "add", "student3", "--max-jobs", 1, "--account", "guests")
    cod.run("cod", "user", "add", "student1", "--max-jobs", 5)
    cod.run("cod", "user", "remove", "student2")
    caps = cluster.exec("sacctmgr", "-nP", "list", "associations", "format=user,account,maxjobs").split()
    assert sorted(cap for cap in caps if cap.startswith("student")) == ["student1|class|5", "student3|guests|1"]
    uid = cluster.exec("id", "-u", "student3")
    node = next(node["name"] for node in cluster.status()["nodes"] if node["group"] == "teaching")
    until(lambda: cluster.exec("id", "-u", "student3", node=node, status=None) == uid)
    assert cluster.exec("srun", "-w", node, "whoami", user="student3") == "student3\n"


@scenario
def elastic_mpi(cod):
    cluster = launch(cod, "mpi")
    assert cluster.status()["nodes"] == []
    cod.run("cod", "cp", EXAMPLES / "mpi/allreduce.c", "mpi:")
    cluster.exec("mpicc", "-o", "allreduce", "allreduce.c")
    assert cluster.exec("srun", "-N4", "./allreduce") == "4 ranks sum to 10\n"
    said = cluster.exec("salloc", "-N4", "-Jsecond", "mpirun", "--map-by", "ppr:1:node", "./allreduce")
    assert said == "4 ranks sum to 10\n"

    def history():
        return cluster.exec("sacct", "-XnP", "--format=jobname,nnodes,state").split()
    until(lambda: history() == ["allreduce|4|COMPLETED", "second|4|COMPLETED"], pause=0.5)
    cluster.run("stop")
    cluster.run("start")
    assert [job["name"] for job in json.loads(cluster.exec("sacct", "--json"))["jobs"]] == ["allreduce", "second"]
    assert "Utilization" in cluster.exec("sreport", "cluster", "utilization")
    assert "cod" in cluster.exec("sshare", "-n", "-o", "user")

    assert cluster.exec("srun", "sacct", "-XnP", "--name=second", "--format=state") == "COMPLETED\n"
    work = "import time\nheld = b'x' * 200 * 2**20\nwhile time.process_time() < 2: pass\ntime.sleep(1.5)"
    job = cluster.submit(f'python3 -c "{work}"', "--wait", "--mem=400M", "--acctg-freq=1")
    said = until(lambda: "Memory Utilized: 2" in (text := cluster.exec("seff", job)) and text, pause=0.5)
    report = dict(line.split(": ") for line in said.splitlines())
    assert (report["State"], report["CPU Utilized"]) == ("COMPLETED (exit code 0)", "00:00:02")
    assert re.fullmatch(r"5\d\.\d\d% of 400.00 MB", report["Memory Efficiency"])


@scenario
def accelerators(cod):
    cluster = launch(cod, "accelerators")
    for _ in range(2):
        cluster.exec("sbatch", "-p", "ipu", "--gres=vipu:pod64:64", WAIT)
    until(lambda: queue(cluster, "-w", "ipu-1") == ["RUNNING None"] * 2, pause=0.3)
    assert sorted(cluster.exec("srun", "-N2", "hostname").split()) == ["cpu-1", "cpu-2"]
    cluster.exec("srun", "--gres=vipu:pod64:1", "true", status=1)
    assert "PropagateResourceLimitsExcept = MEMLOCK,NOFILE,NPROC\n" in cluster.exec("scontrol", "show", "config")


results, test = side_by_side(SCENARIOS, needs="lab_image")
