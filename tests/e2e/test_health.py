"""Sick nodes are drained, return or are replaced, and their logs outlive them."""
import json

from harness.cod import Cluster, until
from harness.elastic import events, side_by_side

SCENARIOS = []
scenario = SCENARIOS.append
# It has Windows' line ends, and no #! line.
CHECK = "echo checking\r\n[ ! -e /tmp/hang ] || sleep 1000\r\n[ ! -e /tmp/bad ] || { cat /tmp/bad; exit 1; }\r\n"
SMI = """#!/bin/sh
case $1 in --query-gpu=*) echo "00000000:3B:00.0, $(cat /tmp/ecc 2>/dev/null || echo 0)" ;; esac
"""


def write_file(cod, text):
    cod.home.mkdir(parents=True, exist_ok=True)
    (cod.home / "check.sh").write_bytes(CHECK.encode())
    (path := cod.home / "lab.ini").write_text("[cluster]\nname = lab\n" + text)
    return path


def launch(cod, text):
    said = cod.run("cod-launch", "--config", write_file(cod, text)).stderr
    return Cluster(cod, "lab"), said


def reasons(cluster):
    """Those of the drained nodes."""
    return dict(line.split(" ", 1) for line in cluster.exec("sinfo", "-hN", "-t", "drain", "-o", "%N %E").splitlines())


def alerts(cluster):
    text = cluster.shell("cat /var/lib/cod/alerts/standing/* | tr -d '\\n' | sed 's/}{/},{/g'", user="root")
    return {alert["subject"]: alert["text"] for alert in json.loads(f"[{text}]") if alert["kind"] == "health"}


def on(cluster, node, script):
    cluster.shell(script, node=node, user="root")


@scenario
def a_node_that_a_job_has_broken_gets_no_next_job(cod):
    """The interval is an hour, so only the check between jobs can find anything."""
    cod.home.mkdir(parents=True)
    (cod.home / "tidy.sh").write_text("#!/bin/sh\nif grep -q litter /tmp/bad; then rm /tmp/bad; fi\n"
                                      "! rm /tmp/fail\n")
    (cod.home / "gpu.sh").write_text(f"ln -s /dev/null /dev/nvidia0\ncat >/usr/local/bin/nvidia-smi <<'END'\n{SMI}END\n"
                                     "chmod +x /usr/local/bin/nvidia-smi\n")
    file = ("slurm-file = tidy.sh\n[slurm]\nEpilog = /etc/slurm/tidy.sh\n"
            "[group a]\nnodes = 1\nhook = gpu.sh\ngres = gpu:1\nhealth-check = check.sh\nyield-to-owner = yes\n")
    cluster, said = launch(cod, file + "health-interval = 1h\n")
    assert "yield-to-owner has no effect" in said

    # The user's own epilog runs first, and mends this.
    cluster.shell("srun sh -c 'echo litter >/tmp/bad'; srun --exclusive true")
    assert not events(cluster, "unhealthy")

    breaker = cluster.submit("until [ -e go ]; do sleep .1; done; echo 'the fan=\"off\"' >/tmp/bad", "--exclusive")
    cluster.await_job(breaker, "RUNNING")
    waiting = cluster.submit("true", "--exclusive")
    cluster.exec("touch", "go")
    cluster.await_job(breaker, "COMPLETED")
    assert reasons(cluster)["a-1"].startswith("cod: unhealthy: the fan") and cluster.job_state(waiting) == "PENDING"
    assert cluster.node("a-1")["unhealthy"] == 'the fan="off"' and "unhealthy: the fan" in cluster.run("status").stdout
    assert events(cluster, "unhealthy")[0]["subject"] == "a-1"

    # An update has the node check itself again.
    on(cluster, "a-1", "rm /tmp/bad")
    cod.run("cod", "update", "lab", "--config", write_file(cod, file + "health-interval = 2h\n"), "--yes")
    cluster.await_job(waiting, "COMPLETED")

    # A drain by Slurm itself is not taken for one that cod has lifted while the job ran.
    lasting = cluster.submit("until [ -e end ]; do sleep .1; done; touch /tmp/fail")
    cluster.await_job(lasting, "RUNNING")
    cluster.exec("scontrol", "update", "NodeName=a-1", "State=DRAIN", "Reason=cod: unhealthy: once", user="root")
    until(lambda: not reasons(cluster))
    cluster.exec("touch", "end")
    cluster.await_job(lasting, "COMPLETED")
    assert until(lambda: reasons(cluster)) == {"a-1": "none"}

    cluster.exec("scontrol", "update", "NodeName=a-1", "State=RESUME", user="root")
    cluster.await_job(cluster.submit("echo 2 >/tmp/ecc", "--gres=gpu:1"), "COMPLETED")
    assert reasons(cluster) == {"a-1": "cod: unhealthy: GPU 00000000:3B:00.0 has uncorrectable ECC errors"}

    old = cluster.node("a-1")["instance"]
    cluster.run("replace", "a-1")
    assert cluster.node("a-1")["instance"] != old and cluster.sinfo() == {"a-1": "idle"}
    kept = cluster.run("logs", "--node", "a-1", "--previous")
    assert "unhealthy: GPU 00000000:3B:00.0" in kept.stdout and f"a-1 (machine {old})" in kept.stderr
    assert "unhealthy" not in cluster.console("a-1") and "unhealthy" in cluster.console(old)


@scenario
def sick_nodes_are_drained_up_to_the_cap_and_return(cod):
    cluster, _ = launch(cod, "[mount /data]\ntype = tmpfs\nsource = tmpfs\n"
                             "[group a]\nnodes = 2\nhealth-check = check.sh\nhealth-interval = 1s\n")
    job = cluster.submit("until [ -e done ]; do sleep .1; done", "-w", "a-1")
    cluster.await_job(job, "RUNNING")
    on(cluster, "a-1", "mount -t tmpfs -o size=1m tmpfs /tmp; head -c 2M /dev/zero >/tmp/filler || true")
    until(lambda: reasons(cluster) == {"a-1": "cod: unhealthy: the disk of /tmp is full"})
    assert "not replaced" in until(lambda: alerts(cluster))["a-1"]
    assert cluster.run("replace", "a-1", status=1).stderr.count("jobs are running on a-1") == 1

    on(cluster, "a-1", "rm /tmp/filler; umount /data")
    until(lambda: reasons(cluster) == {"a-1": "cod: unhealthy: /data is not mounted"})
    until(lambda: "cod replace lab a-1" in alerts(cluster).get("a-1", ""))
    cluster.exec("touch", "done")
    cluster.await_job(job, "COMPLETED")

    on(cluster, "a-2", "umount /data")
    assert "1 of these still takes jobs" in until(lambda: alerts(cluster).get("group a"))
    assert list(reasons(cluster)) == ["a-1"] and cluster.exec("srun", "hostname") == "a-2\n"

    cluster.exec("scontrol", "update", "NodeName=a-1", "State=DRAIN", "Reason=new fan", user="root")
    until(lambda: "a-2" in reasons(cluster))
    for node in ("a-1", "a-2"):
        on(cluster, node, "mount -t tmpfs tmpfs /data")
    until(lambda: len(events(cluster, "healthy")) == 2 and not alerts(cluster))
    until(lambda: reasons(cluster) == {"a-1": "new fan"})
    assert cluster.exec("sinfo", "-hn", "a-2", "-o", "%E") == "none\n"

    file = write_file(cod, "[mount /data]\ntype = tmpfs\nsource = tmpfs\n"
                           "[group a]\nhealth-check = check.sh\nhealth-interval = 1s\nhealth-timeout = 3s\n")
    cod.run("cod", "update", "lab", "--config", file, "--yes")
    on(cluster, "a-2", "touch /tmp/hang")
    until(lambda: reasons(cluster).get("a-2") == "cod: unhealthy: check.sh did not finish in 3s")

    # A node that is lost has sent its log when it fell sick, and the head's storage keeps that.
    cluster.cut_power(lost := cluster.node("a-2")["instance"])
    cluster.run("stop", "--yes")
    cluster.run("start")
    assert "check.sh did not finish" in cod.json("cod", "logs", "lab", "--node", lost)["console"]
    assert "denied" in cluster.run("exec", "--", "ls", "/var/lib/cod/node-logs", status=2).stderr
    assert "has no node 'a-9'" in cluster.run("logs", "--node", "a-9", status=1).stderr


@scenario
def the_head_replaces_sick_machines_but_not_for_ever(cod):
    checks = "health-check = check.sh\nhealth-interval = 1s\n"
    cluster, _ = launch(cod, f"[group a]\nnodes = 1\n{checks}[group b]\nmin-nodes = 1\nmax-nodes = 1\n{checks}")

    def sicken(name):
        on(cluster, name, "echo worn out >/tmp/bad")
        return cluster.node(name)["instance"]

    def await_successor(name, old):
        until(lambda: (node := cluster.node(name)).get("instance") != old and node.get("state") == "idle", 90)

    old = sicken("a-1")
    until(lambda: events(cluster, "replacing"))
    cluster.exec("cod-head", "chores", "replacements", user="root")
    await_successor("a-1", old)
    assert "worn out" in cluster.console(old)

    for _ in range(3):
        await_successor("b-1", sicken("b-1"))
    last = sicken("b-1")
    until(lambda: "no more are until 'cod start lab'" in alerts(cluster).get("b-1", ""))
    assert len(events(cluster, "replacing")) == 4 and cluster.node("b-1")["instance"] == last


results, test = side_by_side(SCENARIOS)
