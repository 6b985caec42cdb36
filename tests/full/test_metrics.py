"""The metrics that need accounting, budgets or backups, and those of a head whose Slurm does not answer."""
from harness import promtool, updates
from harness.cod import ROOT, Cluster, until

FILE = f"""[cluster]
accounting = yes
budget = 900 CPU-hours a month
backup-every = 1d
[group compute]
nodes = 1
gres = gpu:2
hook = {ROOT}/docs/examples/teaching/stand-in-gpus.sh
[account class]
budget = 50 GPU-hours
"""


def await_values(cluster, wanted):
    def values():
        text = cluster.exec("curl", "-sf", "--unix-socket", "/run/cod/metrics.sock", "http://head/metrics", status=None)
        return wanted.items() <= (found := promtool.checked_values(text)).items() and found
    return until(values, 180, pause=2)


def test_budgets_gpus_and_a_silent_slurm_show_in_the_metrics(cod, lab_image):
    cod.run("cod-launch", "--name", "lab", "--config", updates.write(cod, FILE))
    cluster = Cluster(cod, "lab")
    cluster.submit("sleep 600", "--gres=gpu:2")
    cluster.submit("true", "--gres=gpu:1", "--array=1-3", "--hold")
    values = await_values(cluster, {
        'cod_job_gpus{partition="compute",state="running"}': "2",
        'cod_job_gpus{partition="compute",state="pending"}': "3",
        'cod_budget_limit{scope="cluster",account="",unit="cpu-hours",period="month"}': "900",
        'cod_budget_limit{scope="account",account="class",unit="gpu-hours",period="all"}': "50",
        "cod_backup_problem": "0"})
    assert 'cod_budget_used{scope="account",account="class",unit="gpu-hours",period="all"}' in values

    slurmctld = cluster.pid_of("slurmctld")
    cluster.exec("kill", "-STOP", slurmctld, user="root")
    try:
        values = await_values(cluster, {"cod_slurm_up": "0"})
    finally:
        cluster.exec("kill", "-CONT", slurmctld, user="root")
    assert not any(series.startswith("cod_jobs") for series in values)
