"""`cod usage` against sacct and `cod status`, and the cluster's own budget."""
import collections
import csv
import io
import time

import pytest

from harness import updates
from harness.cod import Cluster, until
from harness.elastic import running_nodes, side_by_side

SCENARIOS = []
scenario = SCENARIOS.append
COLUMNS = ("jobs", "cpu_hours", "gpu_hours", "node_hours", "dollars")
HOLD = "until [ -e /apps/done ]; do sleep .2; done"
# In the job log, this would end the job's own record with no time used, and begin one for another user.
FORGED = ("a JobState=FAILED Partition=fixed TimeLimit=1 StartTime=Unknown EndTime=Unknown NodeList=(null) NodeCnt=0 "
          "ProcCnt=0 WorkDir=/ ReservationName= Tres= Account= DerivedExitCode=0:0 ExitCode=0:0\n"
          "JobId=99 UserId=bob(2001) GroupId=bob(2001) Name=b")


def launch(cod, text):
    cod.run("cod-launch", "--name", "lab", "--config", updates.write(cod, text))
    return Cluster(cod, "lab")


def update(cluster, text, status=0):
    return cluster.run("update", "--config", updates.write(cluster.cod, text), "--yes", status=status)


def moment(seconds):
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def usage(cluster, *words):
    report = cluster.cod.json("cod", "usage", cluster.name, *words, env={"TZ": "UTC"})
    for column in COLUMNS:
        parts = [line[column] for line in (*report["rows"], report["idle"], report["head"])]
        assert None in parts or sum(parts) == pytest.approx(report["total"][column]), report
    return report


def rows(report, column, factor=3600):
    return {row["name"]: round(row[column] * factor) for row in report["rows"]}


def budget_alerts(cluster):
    return [alert["kind"] for alert in cluster.status().get("alerts", []) if alert["kind"].startswith("budget")]


def sacct(cluster, fields, *words):
    lines = cluster.exec("env", "SLURM_TIME_FORMAT=%s", "sacct", "-anPXD", "-o", fields, *words, user="root")
    return [line.split("|") for line in lines.splitlines()]


def submit(cluster, user, script, *options):
    return cluster.exec("sbatch", "--parsable", *options, "--wrap", script, user=user).strip()


def await_empty_queue(cluster):
    until(lambda: not cluster.exec("squeue", "-h"), 120, 1)


def seconds_by_sacct(cluster, key, *words):
    cpu, gpu = collections.Counter(), collections.Counter()
    for name, elapsed, resources in sacct(cluster, f"{key},ElapsedRaw,AllocTRES", *words):
        counts = dict(item.split("=") for item in resources.split(",") if item)
        cpu[name] += int(elapsed) * int(counts.get("cpu", 0))
        gpu[name] += int(elapsed) * int(counts.get("gres/gpu", 0))
    return cpu, gpu


def assert_agrees_with_sacct(report, seconds):
    assert collections.Counter(rows(report, "cpu_hours")) == seconds[0]
    assert collections.Counter(rows(report, "gpu_hours")) == seconds[1]


@scenario
def usage_agrees_with_sacct_and_with_the_status(cod):
    hook = cod.home.parent / "gpu.sh"
    hook.write_text("ln -sf /dev/null /dev/nvidia0")
    cluster = launch(cod, f"""[cluster]\naccounting = yes
[group cpu]\nnodes = 1\nprice = 36
[group gpu]\nnodes = 1\nprice = 360\ngres = gpu:1\nhook = {hook}
[partition both]\ngroups = cpu, gpu
[user ada]\naccount = physics\n[user bob]\naccount = class\n""")
    cpus = cluster.node("cpu-1")["cpus"]

    held = submit(cluster, "ada", HOLD, "-p", "gpu", "--gres=gpu:1", "--exclusive")
    running = until(lambda: (found := usage(cluster))["total"]["jobs"] and found["rows"][0]["gpu_hours"] and found)
    assert running["rows"][0]["dollars"] == pytest.approx(360 * running["rows"][0]["gpu_hours"])
    cluster.exec("scontrol", "requeue", held, user="root")
    submit(cluster, "bob", "sleep 2", "--array=1-2")
    cluster.exec("scancel", submit(cluster, "bob", "true", "--hold"), user="bob")
    cluster.await_job(held, "PENDING")
    cluster.exec("scontrol", "update", f"job={held}", "starttime=now", user="root")
    cluster.await_job(held, "RUNNING")
    cluster.exec("touch", "/apps/done", user="root")
    cluster.exec("srun", "-p", "cpu", ":", "-p", "gpu", "sleep", "2", user="bob")
    await_empty_queue(cluster)

    before = cluster.status()["usage"]
    by_user = usage(cluster)
    after = cluster.status()["usage"]
    assert rows(by_user, "jobs", 1) == {"ada": 1, "bob": 3}
    assert_agrees_with_sacct(by_user, seconds_by_sacct(cluster, "User"))
    assert_agrees_with_sacct(usage(cluster, "--by", "account"), seconds_by_sacct(cluster, "Account"))
    by_group = usage(cluster, "--by", "group")
    assert_agrees_with_sacct(by_group, seconds_by_sacct(cluster, "Partition"))
    assert by_group["rows"][0]["dollars"] == pytest.approx(36 * by_group["rows"][0]["cpu_hours"] / cpus)
    for column in ("dollars", "node_hours"):
        assert before[column] <= by_user["total"][column] <= after[column] and by_user["idle"][column] > 0

    start, end = map(int, sacct(cluster, "Start,End", "-j", held)[0])
    first, last = moment(start + 1), moment(end + 3)
    window = ("--truncate", "-S", first.replace(" ", "T"), "-E", last.replace(" ", "T"))
    assert_agrees_with_sacct(usage(cluster, "--from", first, "--to", last), seconds_by_sacct(cluster, "User", *window))
    assert usage(cluster, "--to", moment(time.time())[:10])["rows"] == by_user["rows"]
    assert usage(cluster, "--to", "2 days ago")["total"] == {**dict.fromkeys(COLUMNS, 0), "known_dollars": 0}

    cluster.exec("srun", "-p", "both", "-N2", "sleep", "2", user="bob")
    await_empty_queue(cluster)
    elapsed = int(sacct(cluster, "ElapsedRaw", "-r", "both")[0][0])
    wanted = {group: seconds + elapsed for group, seconds in rows(by_group, "cpu_hours").items()}
    assert rows(usage(cluster, "--by", "group"), "cpu_hours") == wanted

    table = list(csv.DictReader(io.StringIO(cluster.run("usage", "--by", "account", "--csv").stdout)))
    assert [line["account"] for line in table] == ["class", "physics", "(idle)", "(head)", "(total)"]


@scenario
def a_spent_budget_starts_no_machine_and_locks_nobody_out(cod):
    text = "[cluster]\nbudget = {}\n[group fixed]\nnodes = {}\n{}\n[group auto]\nmax-nodes = 1\n{}\n"
    refused = cod.run("cod-launch", "--config", updates.write(cod, text.format("$5", 1, "", "")), status=2)
    assert "give each group a 'price'" in refused.stderr

    cluster = launch(cod, text.format("1000 CPU-hours", 1, "", ""))
    cluster.exec("srun", f"--job-name={FORGED}", "sleep", "2")
    job = cluster.submit(HOLD, "--no-requeue")
    cluster.await_job(job, "RUNNING")
    cluster.exec("scontrol", "update", f"job={job}", f"name={FORGED}")
    for option in (f"--chdir=/{FORGED}", "--chdir=/a ReservationName=", "--account=a|b", "--wckey=a HetJobId=1"):
        assert "cannot contain" in cluster.shell(f"! sbatch --wrap true '{option}' 2>&1")
    report = usage(cluster)
    assert rows(report, "jobs", 1) == {"cod": 2} and report["total"]["dollars"] is None
    assert cluster.run("usage").stdout.count("unknown") == 4
    assert "accounting = yes" in cluster.run("usage", "--by", "account", status=1).stderr

    assert budget_alerts(cluster) == []
    spent = "0.0001 CPU-hours"
    assert "raises 'budget'" in update(cluster, text.format(spent, 2, "", ""), status=1).stderr
    assert "raises 'budget'" in update(cluster, text.format(spent, 1, "", "")).stderr
    assert "raises 'budget'" in cluster.run("scale", "2", "--group", "fixed", status=1).stderr
    assert "raises 'budget'" in cluster.run("replace", "fixed-1", status=1).stderr
    for flag in ("--dry-run", "--yes"):
        assert "would remove nodes" in cluster.run("upgrade", flag, status=1).stderr
    waiting = cluster.submit("true", "-p", "auto")
    until(lambda: "budget of the cluster is spent" in cluster.exec("sinfo", "-hR", "-o", "%E"))
    status = cluster.status()
    assert "raises 'budget'" in status["groups"][0]["problem"]
    assert [budget["unit"] for budget in status["budgets"]] == ["cpu-hours"]
    until(lambda: budget_alerts(cluster) == ["budget-spent"])
    assert cluster.job_state(job) == "RUNNING" and cluster.job_state(waiting) == "PENDING"
    assert "raises 'budget'" in cluster.exec("/usr/sbin/cod-head", "call", "public-status")
    cluster.exec("touch", "/apps/done", user="root")
    cluster.await_job(job, "COMPLETED")
    assert len(running_nodes(cluster)) == 1

    logged = sum(int(elapsed) * int(cpus) for elapsed, cpus in sacct(cluster, "ElapsedRaw,AllocCPUS", "-r", "fixed"))
    assert rows(usage(cluster), "cpu_hours") == {"cod": logged}

    cluster.run("stop", "--yes")
    assert "no node was started" in cluster.run("start", status=1).stderr
    update(cluster, text.format(spent, 1, "price = 2", "price = 3"))
    assert running_nodes(cluster) == [] and rows(usage(cluster, "--by", "group"), "cpu_hours")["fixed"] == logged

    # With no node running and no job that would start one, the CPU-hours stand still.
    cluster.exec("scancel", waiting)
    used = usage(cluster)["total"]["cpu_hours"]
    for share, alerts in ((0.82, ["budget-warning"]), (0.78, [])):
        update(cluster, text.format(f"{used / share:.6f} CPU-hours", 0, "price = 2", "price = 3"))
        until(lambda: budget_alerts(cluster) == alerts)

    update(cluster, text.format("$100 a month", 1, "price = 2", "price = 3"))
    assert cluster.exec("srun", "-p", "fixed", "hostname") == "fixed-1\n"
    assert cluster.exec("srun", "-p", "auto", "hostname") == "auto-1\n"
    total = usage(cluster)["total"]
    assert total["dollars"] is None and total["known_dollars"] > 0


results, test = side_by_side(SCENARIOS, needs="lab_image")
