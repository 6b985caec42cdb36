"""A directory that comes to a running cluster, goes down, and is taken away again."""
import pytest

from harness import ldap, receivers, workstations
from harness.cod import BRIDGE_ADDRESS, until
from harness.ldap import accounts_of, alerts, run_chore

MAIL = """[mail]
relay = localhost:2525
from = cluster@example.org
user = cluster
password-file = relay-password
ca-file = relay.pem
"""


@pytest.fixture
def site(scratch, lab_image):
    site = ldap.Site(scratch / "site")
    site.add_user("dana", 20001)
    site.add_user("eve", 20002)
    yield site
    site.close()


def test_a_wrong_password_fails_the_launch(cod, site):
    section = site.section(bind_password_file=None, bind_password="guess", allow_everyone="yes")
    said = site.launch(cod, "[cluster]\nnodes = 0\nhead-hook = hook\n" + section, status=1)
    assert "check bind-dn and bind-password" in said and "guess" not in said


def test_a_running_cluster_gains_a_directory_and_loses_it(cod, site):
    plain = "[cluster]\nnodes = 1\n"
    cod.run("cod-launch", "--name", "lab", "--config", site.write(plain))
    cluster = ldap.Cluster(cod, "lab")
    site.serve(cluster)

    section = site.section(uri=f"ldap://{BRIDGE_ADDRESS}:1, ldaps://{BRIDGE_ADDRESS}:{ldap.TLS_PORT}",
                           allow_everyone="yes", user_filter="(!(uid=eve))")
    plan = site.update(cluster, plain + section, "--dry-run")
    assert "The head is replaced" in plan and "The nodes of compute will be replaced" in plan
    site.update(cluster, plain + section)
    assert site.ssh(cluster, "dana", "srun pwd") == "/home/dana"
    assert site.ssh(cluster, "eve", "whoami") == ""

    (site.folder / "relay-password").write_text("secret\n")
    with receivers.relay(cluster, 2525, "secret", starttls=receivers.certificate(site.folder, "relay")) as relay:
        site.update(cluster, plain + section + MAIL)
        assert site.ssh(cluster, "dana", "sbatch --mail-type=END --wrap true 2>&1").startswith("Submitted")
        relay.await_mail("dana@example.org")

    job = site.ssh(cluster, "dana", "sbatch --parsable --hold --wrap true")
    assert "user dana has jobs" in site.update(cluster, plain, status=1)
    cluster.exec("scancel", job, user="root")
    assert "replaced" not in site.update(cluster, plain)
    for node in ("head", *cluster.sinfo()):
        assert cluster.shell("pgrep sssd || true; ls /etc/sssd", node=node, user="root") == "conf.d\n"
        until(lambda: cluster.exec("getent", "passwd", "dana", node=node, status=None) == "")
    assert cluster.exec("stat", "-c", "%u", "/home/dana") == "20001\n"


def test_an_outage_removes_nobody_and_stops_no_boot(cod, site):
    site.add_group("physicists", 30001, "dana", by="member")
    cluster = site.launch(cod, "[cluster]\nnodes = 1\naccounting = yes\nhead-hook = hook\n[user ada]\n"
                               "[account physics]\ndirectory-groups = physicists\n" + site.section(schema="rfc2307bis"))
    assert site.ssh(cluster, "dana", "whoami") == "dana"

    site.stop()
    assert not run_chore(cluster)
    assert "The directory cannot be read" in alerts(cluster)
    assert site.ssh(cluster, "dana", "whoami") == "dana"

    # A head that takes this one's place has seen nobody.
    job = site.ssh(cluster, "dana", "sbatch --parsable --hold -o out --wrap whoami")
    cluster.shell("rm /var/lib/sss/db/*", user="root")
    cluster.run("stop", "--yes")
    cluster.run("start")
    assert cluster.exec("getent", "passwd", "dana", status=None) == ""
    assert cluster.exec("srun", "whoami", user="ada") == "ada\n"
    assert cluster.run("ssh", "--", "sudo", "whoami").stdout == "root\n"
    assert not run_chore(cluster)
    assert accounts_of(cluster, "dana") == ["physics"]

    site.start()
    site.serve(cluster)
    until(lambda: run_chore(cluster) and alerts(cluster) == "" and accounts_of(cluster, "dana") == ["physics"], 120, 3)
    until(lambda: site.ssh(cluster, "dana", "whoami") == "dana", 120, 3)
    for node in cluster.sinfo():
        until(lambda: cluster.exec("id", "-u", "dana", node=node, status=None) == "20001\n", 120, 3)
    assert run_chore(cluster)
    assert site.ssh(cluster, "dana", "srun whoami 2>&1").endswith("dana")
    site.ssh(cluster, "dana", f"scontrol release {job}")
    cluster.await_job(job, "COMPLETED")
    assert cluster.exec("cat", "out", user="dana") == "dana\n"


def test_an_existing_head_maps_the_groups_of_its_own_name_service(scratch):
    text = ("[cluster]\naccounting = yes\n[directory]\nuri = ldaps://ldap.invalid\nbase = dc=org\n"
            "[account physics]\ndirectory-groups = physicists\n")
    with workstations.room(workstations.unpack_debian(scratch / "debian"), scratch) as switch_on:
        [head] = switch_on("desk")

        def accounts(name):
            head.run("cod-head chores directory")
            return head.run(f"sacctmgr -nP show associations user={name} format=account").stdout.split()

        head.run("groupadd physicists; useradd -mG physicists alice; useradd -m bob; cat >/tmp/lab.ini", input=text)
        own = "cat /etc/nsswitch.conf /etc/pam.d/common-*; ls /etc/sssd /etc/ssh/sshd_config.d 2>&1 || true"
        before = head.run(own).stdout
        head.run("cod-firstboot init --config /tmp/lab.ini")
        assert accounts("alice") == ["physics"] and "physics" not in accounts("bob")

        head.run("gpasswd -M bob physicists")
        until(lambda: accounts("bob") == ["physics"] and "physics" not in accounts("alice"))
        assert head.run(own).stdout == before
