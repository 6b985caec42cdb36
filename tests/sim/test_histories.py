"""The reconciler keeps its promises through random histories, and the simulation would notice if it did not."""
import subprocess

import pytest

from harness.cod import BUILD, ROOT

HISTORIES = 10000
FAULTS = {
    "no busy machine is removed": (
        "size.c", "((record->flags & COD_RECORD_DRAIN) && !(record->flags & COD_RECORD_BUSY))", "true"),
    "the head never grows a group past its maximum": ("size.c", "cod_min(present + lacking, group->max)",
                                                      "present + lacking"),
    "a dead machine's record goes before its address is used again": (
        "members.c", "json_object_set_new(contested, member->address, json_true())", "json_object_clear(contested)"),
    "no job is rejected for a lack of records": ("spares.c", "keep_stand_ins(&self);", "(void)keep_stand_ins;"),
    "no job stays running without a process": ("jobs.c", "return !cod_activity_has_job(&node->activity, job->id);",
                                               "return false;"),
    "no job that runs is requeued": ("jobs.c", "node->heard_at - workload->start_grace_ms", "INT64_MAX"),
    "no job runs twice at once": ("jobs.c", "workload->paused_since && may_resume(self->world)",
                                  "workload->paused_since && (may_resume(self->world) || true)"),
    "the cluster settles": ("size.c", "? \"it has not come back\" : \"it never joined\"", "? NULL : NULL"),
}


def simulate(program, first, count):
    return subprocess.Popen(["timeout", "900", program, str(first), str(count)], stdout=subprocess.PIPE, text=True)


def test_the_promises_hold():
    half = HISTORIES // 2
    for run in [simulate(BUILD / "sim", first, half) for first in (0, half)]:
        said = run.communicate()[0]
        assert run.returncode == 0 and said.startswith(f"{half} histories held"), said


@pytest.mark.parametrize("promise", FAULTS)
def test_a_planted_fault_is_caught(promise, scratch):
    file, right, wrong = FAULTS[promise]
    source = (ROOT / "head/plan" / file).read_text()
    assert source.count(right) == 1
    (scratch / file).write_text(source.replace(right, wrong))
    subprocess.run(["env", "-u", "MAKEFLAGS", "make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"SIM={scratch}/sim",
                    f"PLANTED={scratch / file}", scratch / "sim"], check=True)
    assert f"breaks the promise that {promise}" in simulate(scratch / "sim", 0, HISTORIES).communicate()[0]
