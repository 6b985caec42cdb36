"""What is asked alike of a cluster on the local provider and on each cloud."""
from harness.cod import until

BEFORE = """[group main]
nodes = 1
node-type = {0}
time-limit = 1:00:00
[group old]
nodes = 1
"""
AFTER = """[group main]
nodes = 1
node-type = {1}
time-limit = 2:00:00
[group added]
nodes = 1
[user ada]
"""


def write(cod, text):
    path = cod.home.parent / f"{cod.home.name}.ini"
    path.write_text(text)
    return path


def updates_under_load(cluster, types):
    """`cluster` was launched from BEFORE."""
    running, queued = (cluster.submit("until [ -e done ]; do sleep .1; done", "--exclusive", "--no-requeue")
                       for _ in range(2))
    cluster.await_job(running, "RUNNING")
    path = write(cluster.cod, AFTER.format(*types))
    shown = cluster.run("update", "--config", path, "--dry-run").stdout
    for change in ("user ada is added", "group added is added", "group old is removed", "from 1:00:00 to 2:00:00"):
        assert change in shown
    assert "--yes" in cluster.run("update", "--config", path, status=2).stderr

    update = cluster.cod.spawn("cod", "update", cluster.name, "--config", path, "--yes")
    until(lambda: cluster.sinfo().get("added-1") == "idle" or update.poll(), pause=0.3)
    assert not update.poll(), update.communicate()
    assert cluster.exec("srun", "-p", "added", "whoami", user="ada") == "ada\n"
    assert cluster.job_state(running) == "RUNNING"
    cluster.exec("touch", "done")
    said = update.communicate(timeout=120)
    assert update.returncode == 0, said
    for job in (running, queued):
        cluster.await_job(job, "COMPLETED")
    assert cluster.exec("sinfo", "-ho", "%P %l %D").split() == ["main*", "2:00:00", "1", "added", "infinite", "1"]
    assert "[user ada]" in cluster.run("config").stdout
    assert cluster.cod.json("cod", "update", "--config", path)["changes"] == []
