"""Submit to output from zero nodes, beside Slurm's own power saving with its timers as they come."""
import time

from harness import bench
from harness.elastic import await_empty

NODES = 3
# From slurmctld's start to the submit: the same for both, spread evenly over Slurm's 30 s timer and its 1 s one.
PAUSES = (3.1, 9.3, 15.5, 21.7, 27.9)


def test_submit_to_output(cod, bare_slurm):
    stock_pauses, cod_pauses = iter(PAUSES), iter(PAUSES)

    def submit():
        cluster = cod.launch("--max-nodes", 8, nodes=0)
        await_empty(cluster, 8)
        time.sleep(next(cod_pauses))
        began = time.monotonic()
        cluster.shell(f"sbatch -N{NODES} -o out --wrap 'srun hostname'; until [ -s out ]; do sleep .02; done")
        elapsed = time.monotonic() - began
        assert cluster.exec("cat", "out").startswith("compute-")
        cluster.run("delete", "--yes")
        return elapsed

    times = bench.in_turn(len(PAUSES), stock=lambda: bare_slurm("resume", NODES, next(stock_pauses)), cod=submit)
    bench.show("Submit to output from zero nodes", times)
    bench.judge(times, bench.Row("cod", "stock", 1 / 8))
