"""Budgets through a crash, a stop, a new month and an upgrade, and the accounts of a large class."""
import json

import pytest

from harness.accounts import Lab
from harness.cod import until

FILE = """[cluster]
accounting = yes
nodes = 1
[account class]
budget = 0.0005 CPU-hours a month
budget = 100 CPU-hours
[user bob]
account = class
"""
HELD = "AssocGrpCPURunMinutesLimit"
MONTHLY, IN_ALL = ("class", "cpu-hours", True), ("class", "cpu-hours", False)
STATE = "/var/lib/cod/accounting.json"


def test_a_budget_lasts_until_the_month_ends(lab_image, cod):
    lab = Lab.launch(cod, FILE)
    job = lab.sbatch("bob", script="sleep 3")
    lab.await_job(job, "COMPLETED")
    assert lab.field(job, "%l") == "UNLIMITED"
    used = lab.used()
    assert used[MONTHLY] == used[IN_ALL] >= 3 / 3600
    held = lab.sbatch("bob", script="true")
    lab.await_reason(held, HELD)

    lab.exec("sacctmgr", "-i", "modify", "account", "class", "set", "rawusage=0")
    lab.exec("pkill", "-KILL", "-of", "^slurmctld -", user="root")
    until(lambda: "UP" in lab.exec("scontrol", "ping", status=None))
    held = lab.sbatch("bob", script="true")
    lab.await_reason(held, HELD)
    lab.run("upgrade", "--yes")
    # The crash may have made Slurm forget the job's end, and so hold its CPU for longer.
    recorded = lab.exec("sacct", "-nPXaD", "-S", "now-1day", "-A", "class", "-o", "cputimeraw").split()
    before, used = used, lab.used()
    assert used[MONTHLY] == pytest.approx(sum(map(int, recorded)) / 3600) and used[MONTHLY] >= before[MONTHLY]
    lab.await_reason(held, HELD)

    # The job is moved into an earlier month, as if the cluster were now to be off for that long.
    lab.shell("mariadb slurm_acct_db -e 'UPDATE lab_job_table SET "
              "time_start = time_start - 3000000, time_end = time_end - 3000000 WHERE time_end > 0'", user="root")
    lab.run("stop", "--yes")
    lab.run("start")
    lab.await_job(held, "COMPLETED")
    now = lab.used()
    assert now[IN_ALL] - now[MONTHLY] == pytest.approx(used[IN_ALL])


def test_a_large_class_changes_its_account(lab_image, cod):
    def file(account, cpus):
        users = "".join(f"[user s{number}]\naccount = {account}\n" for number in range(500))
        return f"[cluster]\naccounting = yes\nnodes = 0\n[account {account}]\nuser-max-cpus = {cpus}\n{users}"

    def students():
        rows = lab.associations("grptres")
        return sorted((name.split("/")[0], limit) for name, limit in rows.items() if "/s" in name)

    lab = Lab.launch(cod, file("first", 2))
    assert students() == [("first", "cpu=2")] * 500
    lab.update(file("first", 3))
    assert students() == [("first", "cpu=3")] * 500

    # This is how the state was stored when a user could have only one account.
    state = json.loads(lab.exec("cat", STATE, user="root"))
    for user in state["users"].values():
        [user["account"]] = user["account"]
    lab.shell(f"cat >{STATE}", input=json.dumps(state), user="root")
    lab.update(file("second", 4))
    assert students() == [("second", "cpu=4")] * 500
    assert "first/" not in lab.associations("grptres")
