"""A job on a local machine is held to its memory, leaves no process behind, and finds the tools that people expect."""
import resource

import pytest

from harness.cod import until

GRAB = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep({})'"
# A new session, an orphan with no environment, a name with a space, and one that is forever forking its successor.
DETACH = """cp /bin/sleep "/tmp/left over"
setsid sleep 7001 & (env -i setsid sleep 7001 &); setsid "/tmp/left over" 7001 &
setsid bash -c 'again() { [ $1 = 3000 ] || { sleep 0.01; again $(($1 + 1)) & }; }; again 7; : 7001' &
"""
INNOCENT = """import mmap, os, subprocess, time
reserved = mmap.mmap(-1, 1 << 30)
with open("/tmp/large", "w+b") as file:
    file.truncate(200 << 20)
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
mapped.find(b"y")
shared = b"x" * (60 << 20)
for _ in range(4):
    if os.fork() == 0:
        time.sleep(1)
        os._exit(0)
for _ in range(300):
    subprocess.run("true")
print("unharmed")
"""
USE_MODULE = "#!/bin/bash\nset -euo pipefail\nmodule load tool\necho $TOOL\n"


@pytest.fixture(scope="module")
def cluster(module_cod, module_scratch):
    (module_scratch / "lab.ini").write_text("[slurm]\nProlog = /bin/true\nEpilog = /bin/true\n")
    return module_cod.launch("--config", module_scratch / "lab.ini", nodes=1)


def on_node(cluster, pattern):
    return cluster.exec("pgrep", "-f", pattern, node="compute-1", status=None).split()


def test_detached_processes_end_with_their_job_and_no_other(cluster):
    cluster.shell("setsid sleep 7002 >/dev/null 2>&1 &", node="compute-1")
    job = cluster.submit(f"{DETACH} sleep 7003", "--mem=200")
    until(lambda: on_node(cluster, "sleep 7003"))
    assert len(on_node(cluster, "7001$")) >= 3
    cluster.exec("scancel", job)
    until(lambda: not on_node(cluster, "7001$"), 20)

    job = cluster.submit(f"(setsid sleep 7004 &); srun bash <<'END'\n{DETACH}END\ntouch step-ended; sleep 7003",
                         "--mem=200")
    until(lambda: cluster.shell("ls step-ended || :"), 20)
    until(lambda: not on_node(cluster, "7001$"), 20)
    assert len(on_node(cluster, "^sleep 700[234]")) == 3
    cluster.exec("scancel", job)
    until(lambda: len(on_node(cluster, "^sleep 700[234]")) == 1, 20)


def test_a_step_over_its_memory_is_ended_and_told_why(cluster):
    done = cluster.run("exec", "--", "srun", "--mem=100", "sh", "-c", f"{GRAB.format(600, 1)}; echo survived",
                       status=137)
    assert done.stdout == "" and "Exceeded job memory limit" in done.stderr and "100 MB allowed" in done.stderr


@pytest.mark.parametrize("script", [
    f"for _ in 1 2 3; do {GRAB.format(50, 60)} & done; wait",
    f"(setsid {GRAB.format(200, 60)} &); sleep 60",
    f"srun {GRAB.format(50, 60)} & {GRAB.format(70, 60)}",
], ids=["in sum", "detached", "with its steps"])
def test_a_batch_job_over_its_memory_fails(cluster, script):
    job = cluster.submit(script, "--mem=100")
    cluster.await_job(job, "FAILED", 30)
    assert "Exceeded job memory limit" in cluster.exec("cat", f"slurm-{job}.out")


def test_memory_that_is_only_reserved_mapped_from_a_file_or_shared_ends_no_job(cluster):
    assert cluster.exec("srun", "--mem=100", "python3", input=INNOCENT) == "unharmed\n"


def test_module_works_however_a_job_was_submitted(cluster):
    cluster.shell("mkdir -p /apps/modulefiles/tool; echo 'setenv(\"TOOL\", \"found\")' >/apps/modulefiles/tool/1.lua;"
                  "cat >use.sh", input=USE_MODULE)
    submit = "sbatch --quiet --wait --open-mode=append --output=used"
    jobs = [cluster.cod.spawn("cod", *words) for words in (
        ["exec", "lab", "--", *submit.split(), "use.sh"],
        ["exec", "lab", "--", *submit.split(), "--export=NONE", "use.sh"],
        ["exec", "lab", "--", *submit.split(), "--wrap", "bash use.sh"],
        ["ssh", "lab", "--", *submit.split(), "use.sh"],
        ["exec", "lab", "--", "bash", "-lc", f"{submit} use.sh"])]
    assert cluster.run("ssh", "--", "srun", "bash", "-c", "module load tool; echo $TOOL").stdout == "found\n"
    assert cluster.exec("bash", "-lc", "ml tool; echo $TOOL") == "found\n"
    for job in jobs:
        job.communicate(timeout=90)
    assert cluster.exec("cat", "used").split() == ["found"] * len(jobs)


def test_the_everyday_tools_are_there(cluster):
    cluster.exec("srun", "sh", "-ec", "curl --version; git --version; unzip -v; nano --version; vi --version")
    assert "Submit a batch script to Slurm" in cluster.exec("man", "sbatch")
    assert cluster.exec("srun", "env", "LC_ALL=en_US.UTF-8", "locale", "charmap") == "UTF-8\n"


def test_jobs_and_logins_may_open_many_files(cluster):
    many = min(131072, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    assert int(cluster.shell("ulimit -Sn 1024; sbatch -QW -o limit --wrap 'ulimit -Sn'; cat limit")) >= many
    assert int(cluster.run("ssh", "--", "sh", "-c", "ulimit -Sn").stdout) >= many
    assert int(cluster.shell("ulimit -Sn")) >= many
