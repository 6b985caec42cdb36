"""The clusters of docs/examples, as their guides use them."""
import json
import re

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


@scenario
def teaching(cod):
    cluster = launch(cod, "teaching")
    assert cluster.exec("sinfo", "-ho", "%P %l %D %G").split() == ["teaching*", "1:00:00", "2", "gpu:2"]
    cod.run("cod", "cp", EXAMPLES / "teaching/sweep.py", "class:/apps/")
    cluster.exec("python3", "-m", "venv", "venv", user="student1")
    cluster.exec("sbatch", "--array=1-10", "--wrap", "venv/bin/python /apps/sweep.py", user="student1")
    until(lambda: not queue(cluster), pause=0.5)
    results = dict(line.split() for line in cluster.shell("cat slurm-*.out", user="student1").splitlines())
    assert len(results) == 10 and all(2.9 < float(estimate) < 3.4 for estimate in results.values())
    cluster.exec("sbatch", "--wait", "--array=1", "--output=plain.out", "/apps/sweep.py")
    assert cluster.exec("cat", "plain.out").split() == ["1", results["1"]]
    for where in ([], ["srun"]):
        denied = cluster.run("exec", "--user", "student2", "--", *where, "ls", "/home/student1", status=2)
        assert "Permission denied" in denied.stderr

    report = "echo $CUDA_VISIBLE_DEVICES >>devices; until [ $(wc -l <devices) = 2 ]; do sleep .1; done"
    for _ in range(2):
        cluster.exec("sbatch", "--gres=gpu:1", "-w", "teaching-1", "--wrap", report, user="student1")
    until(lambda: not queue(cluster), pause=0.5)
    assert sorted(cluster.exec("cat", "devices", user="student1").split()) == ["0", "1"]

    for _ in range(3):
        cluster.exec("sbatch", WAIT, user="student2")
    until(lambda: queue(cluster) == ["PENDING AssocMaxJobsLimit", "RUNNING None", "RUNNING None"], pause=0.5)
    refused = cluster.run("exec", "--user", "student1", "--", "sbatch", "--time=2:00:00", WAIT, status=1)
    assert "time limit is invalid" in refused.stderr
    assert "has jobs" in cod.run("cod", "user", "remove", "student2", status=1).stderr
    cluster.exec("touch", "done", user="student2")
    until(lambda: not queue(cluster), pause=0.5)

    cod.run("cod", "user", "add", "student3", "--max-jobs", 1, "--account", "guests")
    cod.run("cod", "user", "add", "student1", "--max-jobs", 5)
    cod.run("cod", "user", "remove", "student2")
    caps = cluster.exec("sacctmgr", "-nP", "list", "associations", "format=user,account,maxjobs").split()
    assert [cap for cap in caps if cap.startswith("student")] == ["student3|guests|1", "student1|users|5"]
    until(lambda: cluster.exec("id", "-u", "student3", node="teaching-1", status=None) == "2003\n")
    assert cluster.exec("srun", "-w", "teaching-1", "whoami", user="student3") == "student3\n"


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
