"""The reconciler keeps its promises through random histories, and the simulation would notice if it did not."""
import subprocess

import pytest

from harness.cod import BUILD, ROOT

HISTORIES = {"autoscaled": 10000, "fixed": 2000}
SHORT_RUN = 200
# By the promise that it breaks: the file in head/plan/, the right code, the wrong code and the kind of group.
FAULTS = {
    "no busy machine is removed": (
        "size.c", "((node->flags & COD_SLURM_NODE_DRAIN) && !(node->flags & COD_SLURM_NODE_BUSY))", "true",
        "autoscaled"),
    "the head never grows a group past its maximum": (
        "size.c", "cod_min(present + lacking, group->max)", "present + lacking", "autoscaled"),
    "a dead machine's node goes before its address is used again": (
        "members.c", "cod_map_put(&contested, member->address, member)", "cod_map_free(&contested)", "autoscaled"),
    "no job is rejected for a lack of nodes": (
        "spares.c", "keep_stand_ins(&self);", "(void)keep_stand_ins;", "autoscaled"),
    "no job stays running without a process": (
        "jobs.c", "return !cod_activity_has_job(&node->activity, job->id);", "return false;", "autoscaled"),
    "no job that runs is requeued": ("jobs.c", "node->heard_at - workload->start_grace_ms", "INT64_MAX", "autoscaled"),
    "no job runs twice at once": (
        "jobs.c", "workload->paused_since && may_resume(self->world)",
        "workload->paused_since && (may_resume(self->world) || true)", "autoscaled"),
    "the cluster settles": ("size.c", '? "it has not come back" : "it never joined"', "? NULL : NULL", "autoscaled"),
    "no busy node is removed unforced": ("removal.c", "if (is_drained && !has_jobs)", "if (is_drained)", "fixed"),
    "an update replaces every outdated machine": (
        "removal.c", "is_marked || cod_map_get(&named, machine->instance)", "is_marked", "fixed"),
}


def simulate(program, first, count, kind):
    words = [str(first), str(count), *(["fixed"] if kind == "fixed" else [])]
    return subprocess.Popen(["timeout", "900", program, *words], stdout=subprocess.PIPE, text=True)


def assert_histories_hold(count, kind):
    half = count // 2
    for run in [simulate(BUILD / "sim", first, half, kind) for first in (0, half)]:
        said = run.communicate()[0]
        assert run.returncode == 0 and said.startswith(f"{half} histories held"), said


@pytest.mark.parametrize("kind", HISTORIES)
def test_a_short_run_holds(kind):
    """`make check` runs only this one."""
    assert_histories_hold(SHORT_RUN, kind)


@pytest.mark.parametrize("kind", HISTORIES)
def test_the_promises_hold(kind):
    assert_histories_hold(HISTORIES[kind], kind)


@pytest.mark.parametrize("promise", FAULTS)
def test_a_planted_fault_is_caught(promise, scratch):
    file, right, wrong, kind = FAULTS[promise]
    source = (ROOT / "head/plan" / file).read_text()
    assert source.count(right) == 1
    (scratch / file).write_text(source.replace(right, wrong))
    subprocess.run(["env", "-u", "MAKEFLAGS", "make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"SIM={scratch}/sim",
                    f"PLANTED={scratch / file}", scratch / "sim"], check=True)
    said = simulate(scratch / "sim", 0, HISTORIES[kind], kind).communicate()[0]
    assert f"breaks the promise that {promise}" in said
