"""Accounts' caps, time limits and budgets, and users who are in several accounts."""
import pytest

from harness import updates
from harness.accounts import Lab
from harness.cod import until
from harness.elastic import running_nodes

BASE = """[cluster]
accounting = yes
[group main]
nodes = 1
hook = gpu.sh
gres = gpu:1
price = 3600
time-limit = 30m
[group burst]
max-nodes = 1
[account lab]
shares = 10
time-limit = 2h
{lab}
[user ada]
account = {ada}
max-cpus = 3
[user bob]
account = {bob}
"""
CLASS = "[account class]\nmax-jobs = 5\nmax-submit = 9\nmax-gpus = 2\nuser-max-jobs = 1\nuser-max-cpus = 2\n"
LIMITS = "fairshare,grpjobs,grpsubmit,grptres,maxjobs,maxwall"


def file(more=CLASS + "time-limit = 10\n", lab="", ada="lab, class", bob="class"):
    return BASE.format(lab=lab, ada=ada, bob=bob) + more


@pytest.fixture(scope="module")
def lab(lab_image, module_cod):
    (module_cod.home.parent / "gpu.sh").write_text("ln -sf /dev/null /dev/nvidia0")
    return Lab.launch(module_cod, file())


@pytest.mark.parametrize("text, said", [
    ("[account a]\nbudget = lots\n", "5000 CPU-hours"),
    ("[account a]\nbudget = 5 CPU-hours\nbudget = 7 cpu hours\n", "keep one"),
    ("[account a]\nbudget = $5\n", "price"),
])
def test_a_budget_that_cannot_work_is_refused(lab_image, cod, text, said):
    path = updates.write(cod, f"[cluster]\naccounting = yes\n{text}")
    assert said in cod.run("cod-launch", "--name", "other", "--config", path, "--dry-run", status=2).stderr


def test_slurm_has_the_caps(lab):
    assert lab.associations(LIMITS, "account=lab,class") == {
        "class/": "1|5|9|gres/gpu=2|1|00:10:00", "class/ada": "1|||cpu=3|1|00:10:00",
        "class/bob": "1|||cpu=2|1|00:10:00", "lab/": "10|||||02:00:00", "lab/ada": "1|||cpu=3||02:00:00"}
    assert lab.exec("sshare", "-nP", "-A", "lab", "-o", "rawshares", user="bob").split() == ["10"]

    first, second = lab.sbatch("bob"), lab.sbatch("bob", "-p", "burst")
    lab.await_reason(second, "AssocMaxJobsLimit")
    assert len(running_nodes(lab)) == 1
    lab.exec("scancel", first, second, user="bob")


def test_a_job_gets_the_lower_time_limit(lab):
    own, other = lab.sbatch("ada", "--hold"), lab.sbatch("ada", "--hold", "-A", "class")
    assert [lab.field(job, "%a %l") for job in (own, other)] == ["lab 30:00", "class 10:00"]
    assert "10 minutes" in lab.run("exec", "--user", "bob", "--", "sbatch", "--time=20", "--wrap=true").stderr
    lab.exec("scancel", "--state=PENDING", user="root")


def test_a_spent_budget_holds_jobs_and_kills_none(lab):
    lab.exec("sacctmgr", "-i", "add", "qos", "free", "set", "grptresrunmins=cpu=999999")
    lab.exec("sacctmgr", "-i", "modify", "account", "class", "set", "grptresrunmins=cpu=9999")
    running = lab.sbatch("ada", "--gres=gpu:1", "-A", "class")
    lab.await_job(running, "RUNNING")
    until(lambda: lab.field(running, "%M") not in ("0:00", "0:01"))

    limited = CLASS + "time-limit = 10\n"
    lab.update(file(limited + "budget = 0.0005 CPU-hours a month\n", lab="budget = 0 GPU-hours\nbudget = $9000"))
    held, gpu = lab.sbatch("bob", "-p", "burst"), lab.sbatch("ada", "-p", "main", "--gres=gpu:1")
    lab.await_reason(held, "AssocGrpCPURunMinutesLimit")
    for way_round in ("--account=lab", "--account=root", "--qos=free"):
        lab.exec("sbatch", way_round, "--wrap=true", user="bob", status=1)
    assert len(running_nodes(lab)) == 1 and lab.job_state(running) == "RUNNING"
    assert "Account class has used" in lab.run("status").stdout
    assert '"account": "class"' in lab.exec("cod-head", "call", "public-status", user="bob").replace('":"', '": "')
    assert "The budget is spent" in lab.shell("cat /var/lib/cod/alerts/standing/*", user="root")
    assert lab.exec("sacctmgr", "-nP", "list", "account", "class", "format=description") == \
        "budget of 0.0005 cpu-hours a month\n"

    lab.finish(running)
    lab.await_reason(gpu, "AssocGrpGRESRunMinutes")
    assert lab.exec("srun", "--mem=10", "printenv", "SLURM_JOB_ACCOUNT", user="ada") == "lab\n"
    lab.exec("scancel", gpu, user="ada")
    lab.exec("scontrol", "update", f"job={held}", "partition=main", user="bob")

    lab.update(file(limited + "budget = $0.50\nbudget = 5 CPU-hours\nbudget = 5 GPU-hours\n"))
    lab.await_reason(held, "AssocGrpBillingRunMinutes")
    records = lab.exec("sacct", "-nPXa", "-A", "class", "-o", "elapsedraw,alloccpus,alloctres").splitlines()
    runs = [(int(seconds), int(cpus), "gpu" in tres) for seconds, cpus, tres in (row.split("|") for row in records)]
    cpu_s, gpu_s = sum(seconds * cpus for seconds, cpus, _ in runs), sum(seconds * gpu for seconds, _, gpu in runs)
    dollars = cpu_s / 2 / lab.node("main-1")["cpus"] + gpu_s / 2
    assert lab.used() == pytest.approx({("class", "cpu-hours", False): cpu_s / 3600,
                                        ("class", "gpu-hours", False): gpu_s / 3600,
                                        ("class", "dollars", False): dollars})

    lab.update(file())
    lab.finish(held)
    assert lab.associations("grptresrunmins", "account=class")["class/"] == "cpu=9999"
    assert lab.used() == {} and "budget" not in lab.shell("grep -rh . /var/lib/cod/alerts/standing || :", user="root")


def test_leaving_an_account_and_removing_its_section(lab):
    lab.exec("sacctmgr", "-i", "modify", "account", "lab", "set", "grpjobs=7")
    waiting = lab.sbatch("ada", "--hold", "-A", "class")
    lab.update(file("", ada="lab", bob="users, lab"))
    assert lab.field(waiting, "%a") == "lab"
    until(lambda: not lab.associations("grpjobs", "account=class"), pause=1)
    assert lab.associations(LIMITS, "account=lab,users") == {
        "lab/": "10|7||||02:00:00", "lab/ada": "1|||cpu=3||02:00:00", "lab/bob": "1|||||02:00:00",
        "users/": "1|||||", "users/bob": "1|||||"}
    assert lab.field(lab.sbatch("bob", "--hold"), "%a") == "users"


def test_a_time_limit_leaves_the_users_own_submit_script_alone(lab):
    script = "function slurm_job_submit() return 0 end\nfunction slurm_job_modify() return 0 end\n"
    (lab.cod.home.parent / "job_submit.lua").write_text(script)
    lab.update(file("", ada="lab", bob="users, lab").replace("[cluster]", "[cluster]\nslurm-file = job_submit.lua"))
    assert lab.exec("cat", "/etc/slurm/job_submit.lua") == script
    assert "JobSubmitPlugins" not in lab.exec("cat", "/etc/slurm/slurm.conf")
