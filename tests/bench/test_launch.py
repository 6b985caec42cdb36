"""Launch to a finished srun, beside bare Slurm in the same run."""
import pathlib
import re
import time

import pytest

from harness import bench

PSS_AIM_MB = 10


def pss_mb(pid):
    """Of a process and all below it."""
    try:
        own = re.search(r"^Pss: +(\d+)", pathlib.Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
        children = " ".join(path.read_text() for path in pathlib.Path(f"/proc/{pid}/task").glob("*/children"))
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return int(own[1] if own else 0) * 1024 / 1e6 + sum(map(pss_mb, children.split()))


@pytest.mark.parametrize("nodes, runs, aims, limit", [(5, 9, (1.25, 1.5), 1.8), (200, 3, (1.1, 1.1), 1.3)])
def test_launch_to_first_job(cod, bare_slurm, nodes, runs, aims, limit):
    memory = []

    def launch(discovery):
        began = time.monotonic()
        cluster = cod.launch("--discovery", discovery, nodes=nodes)
        assert len(cluster.exec("srun", f"-N{nodes}", "hostname").split()) == nodes
        elapsed = time.monotonic() - began
        memory.append(sum(pss_mb(node["pid"]) for node in cluster.status()["nodes"]) / nodes)
        cluster.run("delete", "--yes")
        return elapsed

    cod.launch(nodes=1).run("delete", "--yes")  # unpacks the image
    # The second is judged against nothing. It shows what it costs that a plain srun can start MPI, as cod's can.
    times = bench.in_turn(runs, bare=lambda: bare_slurm("launch", nodes),
                          bare_with_pmix=lambda: bare_slurm("launch", nodes, "MpiDefault=pmix"),
                          static=lambda: launch("static"), mdns=lambda: launch("mdns"))
    bench.show(f"Launch to a finished srun, {nodes} nodes", times)
    print(f"  PSS a node: at most {max(memory):.1f} MB")
    assert nodes < 200 or max(memory) <= PSS_AIM_MB
    bench.judge(times, *(bench.Row(name, "bare", aim, limit) for name, aim in zip(("static", "mdns"), aims)))
