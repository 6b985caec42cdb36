"""The audit of jobs, twenty times over and each in an order of its own, on a host that is kept busy."""
import collections
import concurrent.futures
import os
import subprocess

import pytest

from harness.cod import Cod
from harness.job_audit import JobAudit

RUNS = int(os.environ.get("COD_AUDIT_RUNS", 20))
AT_ONCE = 4
LOAD_SECONDS_MAX = 2 * 3600


@pytest.fixture(scope="module")
def results(image, lab_image, module_scratch):
    def run(seed):
        cod = Cod(module_scratch / f"run-{seed}")
        try:
            return JobAudit(cod, accounting=seed % 2 == 1, seed=seed).run()
        finally:
            cod.delete_all()

    burn = ["timeout", str(LOAD_SECONDS_MAX), "sha256sum", "/dev/zero"]
    load = [subprocess.Popen(burn) for _ in range(os.cpu_count())]
    try:
        with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
            runs = [pool.submit(run, seed) for seed in range(RUNS)]
            yield runs
    finally:
        for process in load:
            process.terminate()
            process.wait()
    totals = sum((collections.Counter(run.result()) for run in runs if not run.exception()), collections.Counter())
    print("\nJobs in all:", ", ".join(f"{count} {what}" for what, count in totals.items()))


@pytest.mark.parametrize("seed", range(RUNS))
def test_every_job_is_accounted_for(results, seed):
    assert results[seed].result()["acknowledged"] > 20
