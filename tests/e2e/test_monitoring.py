"""Mail about jobs, alerts and metrics, on one cluster that the later tests change."""
import hashlib
import json
import socket
import subprocess

import pytest

from harness import promtool, receivers
from harness.cod import ROOT, Cluster, until

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS", "ignore:Session.login_data")

PASSWORD, HOOK_PATH = "pass word-7f3a", "/hooks/secret-91c2"
ADA = "ada@example.org"
BASE = (f"[group compute]\nnodes = 1\ngres = gpu:2\nhook = {ROOT}/docs/examples/teaching/stand-in-gpus.sh\n"
        f"[user ada]\nadmin = yes\nemail = {ADA}\n[user bob]\n")
MAIL = f"[mail]\nfrom = cluster@example.org\nuser = cluster\npassword = {PASSWORD}\nca-file = relay.pem\n"
FIRST = f"{BASE}{MAIL}relay = localhost\n[alerts]\nwebhook = http://127.0.0.1:8065{HOOK_PATH}\n"
SOCKET = "/run/cod/metrics.sock"
ALERTS = "/var/lib/cod/alerts"
SPOOL = "/var/lib/cod/mail/spool"


def write(folder, text):
    (folder / "cluster.ini").write_text(text)
    return folder / "cluster.ini"


@pytest.fixture(scope="module")
def tls(module_scratch):
    return receivers.certificate(module_scratch, "relay")


@pytest.fixture(scope="module")
def cluster(module_cod, module_scratch, tls):
    module_cod.run("cod-launch", "--name", "lab", "--config", write(module_scratch, FIRST))
    cluster = Cluster(module_cod, "lab")
    # This computer's own disk may be nearly full, and the tests are not to count that alert.
    cluster.exec("cod-head", "chores", "disks", user="root")
    until(lambda: not outbox(cluster))
    cluster.shell(f"rm -f {SPOOL}/* {ALERTS}/webhook/*", user="root")
    return cluster


@pytest.fixture
def relay(cluster, tls):
    with receivers.relay(cluster, 587, PASSWORD, starttls=tls) as server:
        yield server


def submit(cluster, user, *options, node=None):
    return cluster.run("exec", "--user", user, *(["--node", node] if node else []), "--", "sbatch", "--parsable",
                       "--output=/dev/null", *options)


def spool(cluster, uid, subject, to):
    cluster.exec("env", f"SLURM_JOB_UID={uid}", "/etc/slurm/cod-mail", "-s", subject, to, user="root")


def mail_report(cluster):
    return cluster.status().get("mail", {})


def alert_name(subject):
    return hashlib.sha256(f"test\n{subject}".encode()).hexdigest()[:32]


def raise_alerts(cluster, *subjects):
    """Leaves the files that cod_alert_raise() does."""
    script = "mkdir /tmp/alerts; cd /tmp/alerts\n"
    for subject in subjects:
        alert = {"kind": "test", "subject": subject, "text": f"{subject} is full.", "time": "2026-01-02T03:04:05Z"}
        script += f"echo '{json.dumps(alert)}' >{alert_name(subject)}\n"
    cluster.shell(f"{script}cp * {ALERTS}/standing; cp * {ALERTS}/outbox; rm -r /tmp/alerts", user="root")


def outbox(cluster):
    return cluster.exec("ls", f"{ALERTS}/outbox", user="root").split()


def scrape(cluster, user=None):
    return cluster.exec("curl", "-s", "--unix-socket", SOCKET, "http://head/metrics", user=user)


def test_mail_about_a_job_reaches_its_user_and_their_text_stays_text(cluster, relay):
    name = "Größe 実験 " * 9 + "\r\nBcc: eve@example.org\r\n.\r\n=?x?="
    submitted = submit(cluster, "ada", "--mail-type=BEGIN,FAIL", f"--job-name={name}", "--wrap=exit 3")
    assert submitted.stderr == ""
    began, failed = sorted(relay.await_mail(ADA, 2), key=lambda mail: "Failed" in mail["Subject"])
    job, shown = submitted.stdout.strip(), name.replace("\r\n", "  ")
    assert failed["Subject"].startswith(f"Slurm Job_id={job} Name={shown} Failed, Run time ")
    assert failed["From"] == "Cluster lab <cluster@example.org>" and failed["To"] == ADA and not failed["Bcc"]
    fields = dict(map(str.strip, line.split(":", 1)) for line in failed.get_content().splitlines()[2:])
    assert {"Job": job, "State": "FAILED", "Exit code": "3", "Name": shown, "User": "ada", "Nodes": "compute-1",
            "Partition": "compute"}.items() <= fields.items()
    assert fields["Started"] <= fields["Ended"] and "Run time" in fields
    assert "Waited:" in began.get_content() and "Ended:" not in began.get_content()
    assert all(each.content.isascii() and each.rcpt_tos == [ADA] for each in relay.envelopes)

    hostile = "x@example.org>\r\nRCPT"
    said = submit(cluster, "bob", "--mail-type=END", f"--mail-user=b@example.org,ada,{hostile}", "--array=1-2",
                  "--wrap=exit $SLURM_ARRAY_TASK_ID").stderr
    assert "RCPT gets no mail" in said and said.count("gets no mail") == 1
    assert "Exit codes: from 1 to 2" in relay.await_mail("b@example.org")[0].get_content()
    relay.await_mail(ADA, 3)
    [given_up] = until(lambda: mail_report(cluster).get("undelivered"))
    assert given_up["to"] == "x@example.org>  RCPT" and "neither an address" in given_up["reason"]
    assert len(relay.envelopes) == 4


def test_a_user_with_no_address_is_told_at_submit(cluster):
    for user, node, is_told in (("bob", None, True), ("bob", "compute-1", True), ("ada", "compute-1", False)):
        said = submit(cluster, user, "--mail-type=END", "--test-only", "--wrap=true", node=node).stderr
        assert ("no email for you" in said) == is_told, (user, node, said)


def test_the_password_goes_only_to_a_verified_relay_and_is_shown_nowhere(cluster, module_scratch, tls):
    shown = []
    for context, password, words in ((None, PASSWORD, "tls = none"), (tls, "another", "check user and password"),
                                     (receivers.certificate(module_scratch, "stranger"), PASSWORD, "ca-file")):
        with receivers.relay(cluster, 587, password, starttls=context) as server:
            shown.append(cluster.run("test-alert", status=1).stdout)
        assert words in shown[-1] and not server.envelopes
        assert bool(server.logins) == (context is tls)

    changed = write(module_scratch, FIRST.replace(PASSWORD, PASSWORD + "2").replace(HOOK_PATH, HOOK_PATH + "2"))
    shown += [cluster.run("update", "--config", changed, "--dry-run").stdout, cluster.run("config").stdout,
              cluster.console(), json.dumps(cluster.status()),
              cluster.exec("cat", "/etc/cod/node.json", user="root")]
    assert not any(PASSWORD in text or HOOK_PATH in text for text in shown)
    search = ["grep", "-rlsF", "-D", "skip", "-e", PASSWORD, "-e", HOOK_PATH, "/etc/slurm", "/etc/cod", "/run/cod",
              "/var/lib/cod"]
    assert "head.json" in cluster.exec(*search, user="root", status=None)
    assert cluster.exec("runuser", "-u", "slurm", "--", *search, user="root", status=None) == ""
    assert cluster.exec(*search, user="root", node="compute-1", status=None) == ""

    refused = cluster.cod.run("cod-image", "user-data", "--cluster", "other", "--role", "head", "--config", changed,
                              status=2)
    assert "password or a webhook" in refused.stderr and not (cluster.folder.parent / "other").exists()


def test_the_written_config_has_no_secret_and_an_update_from_it_keeps_them(cluster, scratch):
    config = cluster.cod.json("cod", "config", "lab", "--output", scratch / "written")["config"]
    texts = [path.read_text() for path in (scratch / "written").iterdir()]
    assert not any(PASSWORD in text or HOOK_PATH in text for text in texts)
    assert cluster.cod.json("cod", "update", "--config", config, "--yes")["changes"] == []

    refused = cluster.cod.run("cod-launch", "--config", config, "--name", "twin", status=2).stderr
    assert "cluster.ini:" in refused and "password of [mail] is hidden" in refused
    assert not (cluster.folder.parent / "twin").exists()


def test_the_daemon_cannot_replace_a_folder_that_root_works_in(cluster):
    assert cluster.exec("stat", "-c", "%U %a", ALERTS, f"{ALERTS}/outbox", user="root") == "root 711\nslurm 700\n"


def test_mail_outlasts_an_absent_relay_and_a_stop_and_a_flood_becomes_one_digest(cluster, tls):
    spool(cluster, 7, "for later", "grey@example.org,gone@example.org,fine@example.org")
    spool(cluster, 8, "one of many", "many@example.org")
    cluster.shell(f"cd {SPOOL}; first=$(echo 8-*); tee $(seq -f $first%g 999) <$first >/dev/null", user="root")
    spool(cluster, 8, "one too many", "many@example.org")
    until(lambda: mail_report(cluster).get("problem"))
    assert "The head cannot send 1003 mails, and keeps trying: relay localhost" in cluster.run("status").stdout

    cluster.run("stop", "--yes")
    cluster.run("start")
    replies = {"grey@example.org": ["451 4.7.1 Greylisted"], "gone@example.org": ["550 5.1.1 No such user"]}
    with receivers.relay(cluster, 587, PASSWORD, starttls=tls, replies=replies) as relay:
        relay.await_mail("grey@example.org")
        until(lambda: "waiting" not in mail_report(cluster))
    assert sorted(each.rcpt_tos[0] for each in relay.envelopes) == [f"{name}@example.org" for name in
                                                                    ("fine", "grey", "many")]
    [digest] = relay.inbox("many@example.org")
    assert digest["Subject"] == "Slurm: 1000 messages about jobs on lab"
    assert digest.get_content().count("one of many") == 1000 and "were waiting: 1." in digest.get_content()
    reasons = {each["to"]: each["reason"] for each in mail_report(cluster)["undelivered"]}
    assert "550 5.1.1 No such user" in reasons["gone@example.org"] and "too many" in reasons["many@example.org"]


def test_alerts_go_together_and_once_on_each_channel(cluster, relay):
    with receivers.webhook(cluster, 8065) as hook:
        hook.status = 503
        raise_alerts(cluster, "/home", "/apps", "<!channel>")
        [digest] = relay.await_mail(ADA)
        assert digest["Subject"] == "Cluster lab has 3 new alerts" and "/home is full." in digest.get_content()
        until(lambda: "HTTP status 503" in cluster.status().get("webhook", {}).get("problem", ""))
        assert "Alert since 2026-01-02T03:04:05Z: /home is full." in cluster.run("status").stdout

        hook.status = 200
        [post] = until(lambda: hook.posts)
        assert (post["path"], post["type"], post["cluster"]) == (HOOK_PATH, "application/json", "lab")
        assert "- &lt;!channel&gt; is full." in post["text"]
        assert post["alerts"] == [alert for alert in cluster.status()["alerts"] if alert["kind"] == "test"]

        # These two come back within the hour, and one of them has gone again by its end.
        raise_alerts(cluster, "/home", "/apps", "/scratch")
        assert relay.await_mail(ADA, 2)[1]["Subject"] == "Cluster lab: /scratch is full."
        until(lambda: len(hook.posts) == 2)
        assert set(outbox(cluster)) == {alert_name("/home"), alert_name("/apps")}
        cluster.shell(f"cd {ALERTS}; rm standing/{alert_name('/apps')}; touch -d '-50 min' outbox/*\n"
                      "touch -d '-61 min' sent/*", user="root")
        assert relay.await_mail(ADA, 3)[2]["Subject"] == "Cluster lab: /home is full."
        until(lambda: len(hook.posts) == 3 and not outbox(cluster))
    assert [len(post["alerts"]) for post in hook.posts] == [3, 1, 1] and len(relay.envelopes) == 3


def test_admins_get_metrics_that_promtool_accepts(cluster):
    raise_alerts(cluster, 'a "quoted\\ one')
    running = cluster.submit("sleep 600", "--gres=gpu:1")
    held = cluster.submit("true", "--hold", "--array=1-99:2,200%10")
    cluster.await_job(running, "RUNNING")
    text = until(lambda: 'cod_nodes{group="compute",state="busy"} 1' in (page := scrape(cluster)) and page)
    values = promtool.checked_values(text)
    assert {"cod_slurm_up": "1", 'cod_node_gpus{group="compute",state="busy"}': "2",
            'cod_node_cpus{group="compute",state="busy"}': str(cluster.node("compute-1")["cpus"]),
            'cod_jobs{partition="compute",state="running"}': "1",
            'cod_jobs{partition="compute",state="pending"}': "51",
            'cod_job_cpus{partition="compute",state="pending"}': "51",
            r'cod_alert{kind="test",subject="a \"quoted\\ one"}': "1"}.items() <= values.items()
    assert float(values["cod_node_seconds_total"]) > 0 and "cod_job_gpus" not in text
    used, size = (float(values[f'cod_disk_{what}_bytes{{kind="home",name=""}}']) for what in ("used", "limit"))
    assert 0 < used <= size
    until(lambda: "cod_slurm_up" in scrape(cluster, "ada"))
    assert scrape(cluster, "bob") == "only admins can read the metrics\n"
    cluster.exec("scancel", running, held)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with cluster.cod.spawn("cod", "ssh", "lab", "-N", "-L", f"{port}:{SOCKET}") as tunnel:
        try:
            until(lambda: b"cod_slurm_up 1" in subprocess.run(
                ["curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{port}/metrics"], capture_output=True).stdout)
        finally:
            tunnel.terminate()


def test_an_update_changes_the_channels_and_a_taken_port_is_an_alert(cluster, module_scratch, tls):
    text = (f"[cluster]\nproxy = http://127.0.0.1:3128\nmetrics-address = 127.0.0.1:9341\n{BASE}email = bob@b.org\n"
            f"{MAIL}relay = localhost:465\n[alerts]\nemail = ops@example.org\nwebhook = http://chat.invalid/hook\n")
    with receivers.relay(cluster, 465, PASSWORD, implicit=tls) as relay, receivers.webhook(cluster, 3128) as proxy:
        with receivers.listen_on_head(cluster, 9341):
            cluster.run("update", "--config", write(module_scratch, text), "--yes")
            until(lambda: any("127.0.0.1:9341" in mail.get_content() for mail in relay.inbox("ops@example.org")))
            until(lambda: any("127.0.0.1:9341" in post["text"] for post in proxy.posts))
        assert {post["path"] for post in proxy.posts} == {"http://chat.invalid/hook"}
        assert cluster.cod.json("cod", "test-alert", "lab") == {
            "trials": [{"channel": "mail", "to": "ops@example.org"}, {"channel": "webhook"}]}
    said = submit(cluster, "bob", "--mail-type=END", "--test-only", "--wrap=true", node="compute-1").stderr
    assert "no email" not in said
    until(lambda: "cod_slurm_up" in cluster.exec("curl", "-s", "127.0.0.1:9341/metrics", user="bob", status=None))
    assert "metrics" not in [alert["kind"] for alert in cluster.status()["alerts"]]


def test_without_channels_nothing_piles_up_and_sbatch_says_so(cluster, module_scratch):
    spool(cluster, 7, "too late", ADA)
    cluster.run("update", "--config", write(module_scratch, BASE), "--yes")
    assert "no mail relay" in submit(cluster, "ada", "--mail-type=END", "--test-only", "--wrap=true").stderr
    hidden = write(module_scratch, f"{BASE}[alerts]\nwebhook = (hidden)\n")
    assert "has none to keep" in cluster.run("update", "--config", hidden, "--yes", status=2).stderr
    assert "nowhere to go" in cluster.run("test-alert", status=1).stderr
    raise_alerts(cluster, "/tmp")
    until(lambda: not outbox(cluster) and "waiting" not in mail_report(cluster))
    assert mail_report(cluster)["undelivered"][-1]["reason"] == "the cluster no longer has a relay"
    cluster.exec("curl", "-s", "127.0.0.1:9341/metrics", status=7)


@pytest.mark.parametrize("text, words", [
    (f"{MAIL}relay = a\ntls = none\n", "password-in-clear = yes"),
    (f"{MAIL}relay = a:70000\n", "not a port"),
    ("[mail]\nrelay = a\nfrom = a@b\nuser = a\n", "both user and password"),
    ("[mail]\nrelay = a\nfrom = a@b\nca-file = relay.key\n", "no private key"),
    ("[alerts]\nemail = a@b\n", "add a [mail] section"),
    ("[cluster]\nmetrics-address = 0.0.0.0:6817\n", "needs port 6817"),
    ("[cluster]\nmetrics-address = 9341\n", "such as 127.0.0.1:9341"),
])
def test_settings_that_cannot_work_are_refused(module_cod, module_scratch, tls, text, words):
    said = module_cod.run("cod", "config", "--config", write(module_scratch, text), status=2).stderr
    assert words in said and "cluster.ini:" in said and PASSWORD not in said
