"""What Slurm's users commonly type works on a cluster with the default settings, or is refused with the reason."""
import contextlib
import os
import subprocess

from harness.cod import Cluster, until
from harness.elastic import side_by_side

SCENARIOS = []
scenario = SCENARIOS.append
# Each run says which it is. The first then waits to be requeued.
TWO_RUNS = """run=${SLURM_RESTART_COUNT:-0}
echo out $run; echo err $run >&2
srun -o step-$SLURM_JOB_NAME-$SLURM_ARRAY_TASK_ID echo step $run
[ $run = 1 ] || { touch began-$SLURM_JOB_NAME-$SLURM_ARRAY_TASK_ID; sleep 300; }"""
X_CLIENT = """import ctypes, socket
xlib = ctypes.CDLL("libX11.so.6")
xlib.XOpenDisplay.restype = ctypes.c_void_p
display = xlib.XOpenDisplay(None)
assert display, "cannot open the display"
print(socket.gethostname(), xlib.XDisplayWidth(ctypes.c_void_p(display), 0))"""


def launch(cod, text, **files):
    cod.home.mkdir(exist_ok=True)
    for name, content in {"cluster.ini": text, **files}.items():
        (cod.home / name).write_text(content)
    cod.run("cod-launch", "--name", "lab", "--config", cod.home / "cluster.ini")
    return Cluster(cod, "lab")


def complaint(cluster, *command, status=1, user="cod"):
    return cluster.run("exec", "--user", user, "--", *command, status=status).stderr


def lines(cluster, path):
    """Without what Slurm itself says of a job that it ends."""
    return [line for line in cluster.exec("cat", path).splitlines() if line.startswith(("out", "err", "step ", "old"))]


def await_empty_queue(cluster):
    until(lambda: not cluster.exec("squeue", "-h"), 120, 0.5)


@scenario
def a_requeued_job_keeps_its_output_and_a_new_one_starts_empty(cod):
    cluster = cod.launch(nodes=4)
    cluster.shell("for name in task-1 task-2 compute-3.out errors step-lost- asked; do echo old >$name; done")
    array = cluster.submit(TWO_RUNS, "-Jarray", "--array=1-2", "-otask-%a", "-xcompute-[3-4]")
    cluster.submit(TWO_RUNS, "-Jlost", "-wcompute-3", "-o%N.out", "-eerrors")
    asked = cluster.submit(TWO_RUNS, "-Jasked", "-wcompute-4", "-oasked", "--open-mode=truncate")
    until(lambda: len(cluster.shell("ls began-* || true").split()) == 4, pause=0.3)
    cluster.exec("scontrol", "requeue", f"{array},{asked}")
    cluster.exec("scontrol", "update", "NodeName=compute-3", "State=DOWN", "Reason=test", user="root")
    cluster.exec("scontrol", "update", "NodeName=compute-3", "State=RESUME", user="root")
    await_empty_queue(cluster)
    assert lines(cluster, "task-1") == lines(cluster, "task-2") == ["out 0", "err 0", "out 1", "err 1"]
    assert lines(cluster, "compute-3.out") == ["out 0", "out 1"]
    assert lines(cluster, "errors") == ["err 0", "err 1"]
    assert lines(cluster, "step-lost-") == lines(cluster, "step-array-2") == ["step 0", "step 1"]
    assert (lines(cluster, "asked"), lines(cluster, "step-asked-")) == (["out 1", "err 1"], ["step 1"])
    assert cluster.exec("sacct", "-nPDo", "state", "-j", asked).split() == ["REQUEUED", "COMPLETED"]

    # A job that a requeued one submits inherits its variables, but is a new job.
    cluster.exec("env", "SLURM_RESTART_COUNT=1", "sbatch", "-W", "-oerrors",
                 "--wrap=echo out new; srun -oasked echo out")
    assert (lines(cluster, "errors"), lines(cluster, "asked")) == (["out new"], ["out"])
    cluster.submit("echo out more", "-W", "-oerrors", "--open-mode=append")
    cluster.exec("srun", "-oerrors", "--open-mode=append", "echo", "out last")
    assert lines(cluster, "errors") == ["out new", "out more", "out last"]
    cluster.exec("srun", "-oerrors", "echo", "out alone")
    assert lines(cluster, "errors") == ["out alone"]


@scenario
def common_options_work_or_say_why_not(cod):
    cluster = launch(cod, "[cluster]\nnodes = 2\n[user ada]\n")
    parts = cluster.submit("srun hostname : hostname", "-oparts", "-wcompute-1", "--mem=50M", "--time=5", ":",
                           "-wcompute-2", "--mem=50M", "--time=5")
    for options in ("--tmp=100M", "--time-min=1 --time=5 --signal=USR1@30", "--switches=1", "--hint=nomultithread",
                    "--oversubscribe", "--export=NONE", "--mpi=pmi2"):
        done = cluster.run("exec", "--", "srun", "--quiet", *options.split(), "/bin/hostname")
        assert (done.stdout[:8], done.stderr) == ("compute-", ""), options
    for option, reason in (("--tmp=900T", "Temporary disk"), ("--licenses=matlab", "Invalid license"),
                           ("--container=/tmp", "run podman"), ("--array=100001", "Invalid job array")):
        assert reason in complaint(cluster, "sbatch", option, "--wrap=true", status=None), option
    for option in ("--mail-type=END", "--mail-user=ada@example.org", "--qos=long", "--cpu-bind=cores", "--bb=x"):
        assert f"{option.partition('=')[0]} has no effect" in complaint(cluster, "srun", option, "true", status=0)
    assert complaint(cluster, "sbatch", "--wrap=true", status=0) == ""

    assert "on compute-" in cluster.exec("script", "-qec", "salloc", "/dev/null", input="echo on $(hostname); exit\n")
    limits = "ulimit -Sn 256; ulimit -Ss 4096; srun bash -c 'ulimit -Sn; ulimit -Ss'"
    files, stack = map(int, cluster.shell(limits).split())
    assert files > 1024 and stack == 4096

    running = cluster.submit("trap 'touch signalled' USR1; echo $$ >pid; while :; do sleep .1; done", "-wcompute-1")
    pid = until(lambda: cluster.exec("cat", "pid", status=None).strip())
    assert "touch signalled" in cluster.exec("scontrol", "write", "batch_script", running, "-")
    cluster.exec("scontrol", "suspend", running, user="root")
    until(lambda: cluster.exec("ps", "-ho", "state", pid, node="compute-1") == "T\n")
    cluster.exec("scontrol", "resume", running, user="root")
    until(lambda: cluster.exec("ps", "-ho", "state", pid, node="compute-1") != "T\n")
    cluster.exec("sbcast", f"--jobid={running}", "pid", "/tmp/sent")
    assert cluster.exec("srun", f"--jobid={running}", "--overlap", "cat", "/tmp/sent").strip() == pid
    until(lambda: "K" in cluster.exec("sstat", "-nPo", "MaxRSS", f"{running}.batch"), pause=0.5)
    cluster.exec("scancel", "--batch", "--signal=USR1", running)
    until(lambda: cluster.exec("ls", "signalled", status=None))
    cluster.exec("scancel", running)

    failed = cluster.submit("exit 1", "--hold")
    waiting = cluster.submit("true", f"--dependency=afterok:{failed}", "--kill-on-invalid-dep=yes")
    cluster.exec("scontrol", "release", failed)
    cluster.await_job(waiting, "CANCELLED")

    cluster.exec("scrontab", "-", input="0 3 1 1 * echo happy new year\n", user="ada")
    assert "happy new year" in cluster.exec("scrontab", "-l", user="ada")
    assert cluster.exec("squeue", "-h", "--me", "-o%r", user="ada") == "BeginTime\n"
    cluster.exec("scrontab", "-r", user="ada")

    for indices in ("1-2000", "0-100000"):
        job = cluster.exec("sbatch", "--parsable", "--begin=now+1day", f"--array={indices}", "--wrap=true", user="ada")
    cluster.exec("scontrol", "top", job.strip(), user="ada")
    assert "that one user may have" in complaint(cluster, "sbatch", "--array=1-100000", "--wrap=true", user="ada")
    cluster.exec("scancel", cluster.submit("true", "--hold", "--array=1-100000"))
    unchecked = cluster.run("exec", "--", "env", "LUA_PATH=/nonexistent/?", "sbatch", "--parsable", "--hold",
                            "--array=1-100", "--wrap=true")
    assert "this machine lacks lua-posix" in unchecked.stderr
    cluster.exec("scancel", unchecked.stdout.strip())
    cluster.exec("scancel", "--me", user="ada")

    until(lambda: cluster.job_state(parts).split() == ["COMPLETED"] * 2, pause=0.5)
    assert sorted(cluster.exec("cat", "parts").split()) == ["compute-1", "compute-2"]


@scenario
def a_jobs_end_is_remembered_with_no_accounting(cod):
    cluster = launch(cod, "[cluster]\nnodes = 1\n[user ada]\n[slurm]\nMinJobAge = 2\n")

    def submit(*words):
        return cluster.exec("sbatch", "--parsable", *words, user="ada", status=None).strip()

    def sacct(*words, user="ada", **where):
        return cluster.exec("sacct", "-nP", *words, user=user, **where).splitlines()

    failed = submit("--wait", "--job-name=a b=c", "--wrap=exit 3")
    array = submit("--wait", "--array=1-2", "--wrap=exit $((SLURM_ARRAY_TASK_ID - 1))")
    held = submit("--hold", "--array=5-9", "--wrap=true")
    until(lambda: "Invalid job id" in complaint(cluster, "scontrol", "show", "job", failed, status=None), 120, 1)

    assert cluster.exec("sacct", "-j", failed, user="ada").splitlines() == [
        "JobID           JobName  Partition    Account  AllocCPUS      State ExitCode ",
        "------------ ---------- ---------- ---------- ---------- ---------- -------- ",
        f"{failed:12}      a b=c    compute                     1     FAILED      3:0 "]
    everything = [f"{failed}|FAILED|3:0", f"{array}_1|COMPLETED|0:0", f"{array}_2|FAILED|1:0",
                  f"{held}_[5-9]|PENDING|0:0"]
    assert sorted(sacct("-b")) == sorted(sacct("-b", node="compute-1")) == everything
    assert sacct("-b", user="cod") == [] and sorted(sacct("-b", "-u", "ada", user="cod")) == everything
    assert sacct("-Xb", "-j", f"{array}_2,{held}_7") == everything[2:]
    assert sacct("-b", "--state=CD", "--starttime=now-1hour") == everything[1:2]
    assert sacct("-b", "-S2001-01-01", "-E2002-01-01T10:30") == []
    assert sacct("--name=a b=c", "-ouser,nodelist,workdir,timelimit") == ["ada|compute-1|/home/ada|UNLIMITED"]
    assert "MaxRSS is empty" in complaint(cluster, "sacct", "-oJobID,MaxRSS", status=0)
    assert "accounting = yes" in complaint(cluster, "sacct", "--qos=long", status=2)

    said = cluster.exec("seff", f"{array}_2", user="ada")
    assert "State: FAILED (exit code 1)" in said and "only with 'accounting = yes'" in said
    assert "no record of a job 999" in complaint(cluster, "seff", "999")


@scenario
def a_sites_own_scripts_and_settings_still_hold(cod):
    own_filter = """function slurm_cli_setup_defaults(options) options['job-name'] = 'ours' return slurm.SUCCESS end
function slurm_cli_pre_submit(options) return options.comment == 'no' and slurm.ERROR or slurm.SUCCESS end
function slurm_cli_post_submit() return slurm.SUCCESS end
return slurm.SUCCESS -- with no newline"""
    cluster = launch(cod, "[cluster]\nnodes = 1\nslurm-file = before\nslurm-file = cli_filter.lua\n[slurm]\n"
                          "taskprolog = /etc/slurm/before\nCliFilterPlugins = lua\nPrivateData = jobs\n"
                          "PrologFlags = Alloc\n",
                     **{"before": "#!/bin/sh\necho export SITE=set\n", "cli_filter.lua": own_filter})
    cluster.shell("echo old | tee batch step")
    job = cluster.submit("echo out $SITE; srun -ostep bash -c 'echo out $SITE'", "--wait", "-obatch")
    assert lines(cluster, "batch") == lines(cluster, "step") == ["out set"]
    assert "cli_filter" in complaint(cluster, "srun", "--comment=no", "true")
    assert "are private" in complaint(cluster, "sacct", status=0)
    assert cluster.exec("sacct", "-nPo", "jobname", "-j", job, user="root") == "ours\n"


@contextlib.contextmanager
def x_server(folder, width):
    """Yields the variables by which a client reaches it."""
    authority = folder / "xauthority"
    cookie = os.urandom(16).hex()

    def allow(display):
        subprocess.run(["xauth", "-f", authority, "add", display, ".", cookie], check=True, capture_output=True)

    allow(":0")  # The server takes the cookie under any display's name, and then says which display it has.
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-auth", authority, "-screen", "0", f"{width}x200x24",
                           "-noreset"], stdout=subprocess.PIPE) as server:
        try:
            display = f":{int(server.stdout.readline())}"
            allow(display)
            yield {"DISPLAY": display, "XAUTHORITY": str(authority)}
        finally:
            server.terminate()


@scenario
def a_job_reaches_the_users_display(cod):
    cluster = launch(cod, "[cluster]\nnodes = 1\n[user ada]\n")
    command = ["--", "srun", "--x11", "python3", "-c", X_CLIENT]
    with x_server(cod.home, 321) as display:
        assert cluster.run("ssh", "-X", *command, env=display).stdout == "compute-1 321\n"
        assert cluster.run("ssh", "-Y", "--user", "ada", *command, env=display).stdout == "compute-1 321\n"
    assert "DISPLAY is not set" in cluster.run("ssh", "-X", env={"DISPLAY": ""}, status=255).stderr


results, test_slurm = side_by_side(SCENARIOS, width=5)
