"""The causes of a wait that take long to bring about, and a partition's QOS."""
import subprocess

from harness import admins, updates
from harness.cod import Cluster, until
from harness.why import await_cause, submit

FILE = """[cluster]
accounting = yes
boot-timeout = 20s
[account class]
max-cpus = 0
[account broke]
budget = 0.0001 CPU-hours
[user sam]
account = users, class, broke
ssh-key = {key}.pub
[group main]
nodes = 1
qos = short
[group bad]
max-nodes = 3
hook = {hook}
"""


def test_hooks_caps_budgets_and_locks(cod, lab_image, scratch):
    key, hook = scratch / "key", scratch / "hook"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    hook.write_text("echo the licence is missing; exit 3\n")
    cod.run("cod-launch", "--name", "lab", "--config", updates.write(cod, FILE.format(key=key, hook=hook)))
    cluster = Cluster(cod, "lab")

    def run_chore(name):
        cluster.exec("cod-head", "chores", name, user="root")

    run_chore("partitions")
    assert "sacctmgr add qos short" in cluster.run("status").stdout
    cluster.exec("sacctmgr", "-i", "add", "qos", "short", user="root")
    until(lambda: run_chore("partitions") or "QoS=short" in cluster.exec("scontrol", "show", "partition", "main"))
    assert "add qos" not in cluster.run("status").stdout

    hooked = submit(cluster, "sam", "-p", "bad")
    said = await_cause(cluster, hooked, "hook")
    assert "the hook of group bad has failed" in said and "licence" not in said

    capped = submit(cluster, "sam", "-A", "class")
    assert "account class may use 0 CPUs at once and it asks for" in await_cause(cluster, capped, "cap")

    cluster.exec("srun", "-A", "broke", "sleep", "2", user="sam")
    until(lambda: run_chore("budgets") or "cpu=0" in cluster.exec("sacctmgr", "-nP", "show", "assoc", "account=broke",
                                                                  "format=grptresrunmins"))
    unpaid = submit(cluster, "sam", "-A", "broke")
    assert "account broke has used" in await_cause(cluster, unpaid, "budget")

    assert admins.attach(cluster, "sam", key).cod.json("cod", "why", unpaid)["cause"] == "budget"

    cod.run("cod", "user", "lock", "lab", "sam", "--yes")
    assert "user sam is locked" in await_cause(cluster, unpaid, "locked", user="cod")
