"""Launch to a finished srun, beside bare Slurm in the same run."""
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

NODES, RUNS = 5, 5
LIMITS = {"static": 2.0, "mdns": 2.5}


def time_bare_slurm(root, scratch):
    script = pathlib.Path(__file__).with_name("bare_slurm.py")
    done = subprocess.run(["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
                           sys.executable, script, root, str(NODES)],
                          cwd=tempfile.mkdtemp(dir=scratch), stdout=subprocess.PIPE, check=True, timeout=300)
    return float(done.stdout)


def time_cod(cod, discovery):
    began = time.monotonic()
    cluster = cod.launch("--discovery", discovery, nodes=NODES)
    assert len(cluster.exec("srun", f"-N{NODES}", "hostname").split()) == NODES
    elapsed = time.monotonic() - began
    cluster.run("delete", "--yes")
    return elapsed


def test_launch_to_first_job(cod, image, scratch):
    root = scratch / "root"
    root.mkdir()
    subprocess.run(["tar", "--numeric-owner", "-xf", image["files"][0]["path"], "-C", root], check=True)
    subprocess.run(["sync"], check=True)
    time_cod(cod, "static")  # unpacks the image

    times = {name: [] for name in ("bare Slurm", *LIMITS)}
    for _ in range(RUNS):
        for name, runs in times.items():
            runs.append(time_cod(cod, name) if name in LIMITS else time_bare_slurm(root, scratch))
    ratios = {name: statistics.median(runs) / statistics.median(times["bare Slurm"]) for name, runs in times.items()}
    for name, runs in times.items():
        print(f"\n{name:12} {statistics.median(runs):.2f} s ({min(runs):.2f} to {max(runs):.2f})",
              f"{ratios[name]:.2f} times", end="")
    assert all(ratios[name] <= limit for name, limit in LIMITS.items())
