"""An update is killed after each of its calls to the cloud in turn."""
import signal
import threading

import pytest

from harness import clouds, updates
from harness.cod import until


def run_until_call(fake, cod, words, turn):
    """Whether the update ended before that call. Of like calls in a row, such as polls, only two have a turn."""
    actions, counted, started = [], [], threading.Event()

    def afterwards(number, action):
        if actions[-4:].count(action) < 2:
            counted.append(action)
        actions.append(action)
        if len(counted) > turn and started.wait():
            update.kill()

    before, fake.afterwards = fake.afterwards, afterwards
    update = cod.spawn("cod", *words)
    started.set()
    update.communicate(timeout=120)
    fake.afterwards = before
    assert update.returncode in (0, -signal.SIGKILL)
    return update.returncode == 0


@clouds.each_cloud
def test_a_second_run_finishes_an_update_killed_at_any_call(booting):
    """It goes to and fro between two files, and each turn is killed one call later."""
    fake, cod, launch = booting
    texts = [updates.AFTER.format(*fake.TYPES), updates.BEFORE.format(*fake.TYPES)]
    cluster = launch("--config", updates.write(cod, texts[1]))
    for turn in range(500):
        texts.reverse()
        words = ["update", "--config", updates.write(cod, texts[1]), "--yes", "--no-wait"]
        ended = run_until_call(fake, cod, words, turn)
        fake.settle()
        cod.run("cod", *words)
        fake.settle()
        wanted = {"main": fake.TYPES["added" in texts[1]], "added" if "added" in texts[1] else "old": fake.TYPES[0]}
        nodes = until(lambda: (now := cluster.status()["nodes"]) and all(n["state"] == "idle" for n in now) and now)
        types = {machine.id: machine.type for machine in fake.machines}
        assert {node["group"]: types[node["instance"]] for node in nodes} == wanted, f"after call {turn}"
        assert len(fake.machines) == 3 and "update" not in cluster.record
        if ended:
            return
    pytest.fail("the update makes calls without end")
