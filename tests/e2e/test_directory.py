"""A cluster that takes its users from a real slapd."""
import pytest

from harness import ldap
from harness.cod import BRIDGE_ADDRESS, until
from harness.ldap import accounts_of, alerts, run_chore

CLUSTER = """
[cluster]
nodes = 1
accounting = yes
head-hook = hook
[user ada]
admin = yes
[account physics]
directory-groups = Physicists
[account chemistry]
directory-groups = staff
"""


@pytest.fixture(scope="module")
def site(module_scratch):
    site = ldap.Site(module_scratch / "site")
    for name, uid in dict(dana=20001, eve=20002, finn=20003, outsider=20004, neighbour=2002, far=300000).items():
        site.add_user(name, uid)
    site.add_user("primary", 20005, gid=30001)
    site.add_group("Physicists", 30001, "dana", "eve", "far")
    site.add_group("staff", 30002, "eve")
    yield site
    site.close()


@pytest.fixture(scope="module")
def cluster(lab_image, module_cod, site):
    return site.launch(module_cod, CLUSTER + site.section())


def test_a_member_logs_in_by_their_key_and_a_job_is_charged_to_the_mapped_account(cluster, site):
    assert site.ssh(cluster, "dana", "stat -c '%n %U %a' ~; echo $SHELL") == "/home/dana dana 700\n/bin/bash"
    assert site.ssh(cluster, "dana", "whoami", key="eve") == ""
    assert accounts_of(cluster, "eve") == ["chemistry", "physics"]

    job = site.ssh(cluster, "dana", "sbatch --parsable -o out --wrap 'hostname; id -un; id -Gn'")
    cluster.await_job(job, "COMPLETED")
    assert cluster.exec("cat", "out", user="dana") == "compute-1\ndana\nusers physicists\n"
    until(lambda: cluster.exec("sacct", "-nPXj", job, "-o", "user,account") == "dana|physics\n")
    assert site.ssh(cluster, "dana", "hostname", host="compute-1") == "compute-1"


def test_nobody_else_in_the_directory_logs_in(cluster, site):
    for host in ("head", "compute-1"):
        assert cluster.exec("id", "-u", "outsider", node=host) == "20004\n"
        assert site.ssh(cluster, "outsider", "whoami", host=host) == ""
    assert cluster.exec("ls", "/home").count("outsider") == 0


def test_one_whom_no_group_lists_gets_a_home_and_an_account_at_first_contact(cluster):
    assert cluster.exec("pwd", user="primary") == "/home/primary\n"
    assert accounts_of(cluster, "primary") == ["physics"]


def test_an_id_that_local_machines_lack_is_reported(cluster):
    assert "far is in a group, but is no user here" in alerts(cluster)
    assert "from 1001 to 65536" in alerts(cluster)
    cluster.shell("touch /tmp/owned; chown 65536 /tmp/owned; ! chown 65537 /tmp/owned", user="root")


def test_the_directory_takes_no_name_id_or_right_of_the_clusters_own(cluster, site):
    impostors = {"ada": 20010, "Cod": 20011, "as-ada": 2001, "as-slurm": 64030, "as-system": 900}
    for name, uid in impostors.items():
        site.add_user(name, uid, gid=30001)
    site.add_user("as-sudoer", 20012, gid=27)
    site.add_user("mallory", 20013, gid=30001)
    for name, gid in {"Sudo": 30010, "like-sudo": 27, "like-shadow": 42, "like-ada": 2001}.items():
        site.add_group(name, gid, "mallory", "ada")

    for host in ("head", "compute-1"):
        found = cluster.exec("getent", "-s", "sss", "passwd", *impostors, "as-sudoer", node=host, status=None)
        assert found == ""
        assert site.ssh(cluster, "ada", "whoami", host=host) == ""
        assert cluster.exec("id", "-G", "mallory", node=host) == "30001\n"
    assert site.ssh(cluster, "mallory", "sudo -n whoami || whoami") == "mallory"


def test_a_new_local_user_gets_no_name_or_uid_of_the_directory(cluster):
    def add(*words, status):
        return cluster.cod.run("cod", "user", "add", "lab", *words, status=status).stderr

    assert "the directory has that name" in add("outsider", status=1)
    assert "the directory has the id 20004" in add("bo", "--uid", 20004, status=1)
    add("bo", status=0)
    assert cluster.exec("id", "-u", "bo") == "2003\n"
    cluster.cod.run("cod", "user", "remove", "lab", "bo", "--yes")


def test_a_lock_says_that_it_leaves_out_the_directorys_users(cluster):
    def user(verb, *words, status=0):
        return cluster.cod.run("cod", "user", verb, "lab", *words, status=status).stderr

    for whom in (["dana"], ["--account", "physics"]):
        assert "change their groups in the directory" in user("lock", *whom, status=1)
    user("add", "cy", "--account", "physics")
    assert "leaves out the directory's users in account physics" in user("lock", "--account", "physics")
    user("remove", "cy", "--yes")


def test_sssd_works_with_only_the_rights_that_its_unit_gives_it(cluster, site):
    """Local machines have no systemd, so setpriv stands in for it."""
    unit = cluster.exec("cat", "/usr/lib/systemd/system/sssd.service")
    assert "CapabilityBoundingSet= CAP_SETGID CAP_SETUID CAP_DAC_READ_SEARCH" in unit
    assert "SecureBits=noroot noroot-locked" in unit
    wrapper = ("#!/bin/sh\nchmod -R g+r /etc/sssd\nexec setpriv --securebits +noroot,+noroot_locked "
               '--bounding-set -all,+setgid,+setuid,+dac_read_search /usr/sbin/sssd.real "$@"\n')
    cluster.shell("cd /usr/sbin; mv sssd sssd.real; cat >sssd; chmod 755 sssd; kill $(cat /run/sssd.pid)",
                  node="compute-1", user="root", input=wrapper)
    rights = "grep CapEff /proc/$(cat /run/sssd.pid)/status || true"
    until(lambda: "0" * 16 in cluster.shell(rights, node="compute-1", user="root"))

    site.add_user("gil", 20020, gid=30001)
    until(lambda: site.ssh(cluster, "gil", "whoami") == "gil")
    until(lambda: site.ssh(cluster, "gil", "whoami", host="compute-1") == "gil")


def test_only_root_reads_the_bind_password(cluster):
    search = "grep -rlsFf - /etc /var/lib/cod /var/lib/sss /var/log /run /srv || true"
    for node in ("head", "compute-1"):
        assert "/etc/sssd/sssd.conf" in cluster.shell(search, node=node, user="root", input=ldap.PASSWORD)
        assert cluster.shell(search, node=node, input=ldap.PASSWORD) == ""
        assert ldap.PASSWORD not in cluster.console(node)
    assert ldap.PASSWORD not in cluster.run("config").stdout


@pytest.mark.parametrize("change, message", [
    (dict(bind_password_file=None, bind_password="guess"), "check bind-dn and bind-password"),
    (dict(ca_file="other-ca.pem"), "issuer certificate); check uri and ca-file"),
    (dict(ca_file=None, uri=f"ldaps://{BRIDGE_ADDRESS}:{ldap.TLS_PORT}"), "check uri and ca-file"),
    (dict(uri=f"ldap://{BRIDGE_ADDRESS}:1"), "cannot reach"),
    (dict(base="dc=exampel,dc=org"), "check base"),
    (dict(allow_groups="phys*"), "there is no group phys*"),
])
def test_a_wrong_setting_fails_the_update_and_changes_nothing(cluster, site, change, message):
    before = cluster.exec("cat", "/etc/sssd/sssd.conf", user="root")
    said = site.update(cluster, CLUSTER + site.section(**change), status=1)
    assert message in said and "guess" not in said and ldap.PASSWORD not in said
    assert cluster.exec("cat", "/etc/sssd/sssd.conf", user="root") == before


@pytest.mark.parametrize("change, message", [
    (dict(), "lets nobody in"),
    (dict(allow_groups="Wheel"), "could give its members sudo"),
    (dict(allow_groups="a", user_filter="(a=b))(|(c=d)"), "parentheses do not match"),
    (dict(allow_groups="a", base="dc=org?subtree?"), "use a DN"),
    (dict(allow_groups="a", sssd_setting="access_provider = permit"), "cod sets access_provider itself"),
    (dict(allow_groups="a", ca_file="ca.key"), "no private key"),
    (dict(allow_groups="a", bind_dn=None), "both bind-dn and bind-password"),
])
def test_an_unsafe_section_is_refused(cod, site, change, message):
    assert message in cod.run("cod-launch", "--config", site.write(site.section(**change)), status=2).stderr


def test_the_accounts_follow_the_groups(cluster, site):
    site.change_group("staff", "add", "finn")
    site.change_group("staff", "delete", "eve")
    site.change_group("Physicists", "delete", "dana")
    until(lambda: run_chore(cluster) and accounts_of(cluster, "finn") and not accounts_of(cluster, "dana"), 120, 3)

    assert accounts_of(cluster, "finn") == ["chemistry"] and accounts_of(cluster, "eve") == ["physics"]
    assert cluster.exec("stat", "-c", "%U", "/home/finn", "/home/dana") == "finn\ndana\n"
    until(lambda: site.ssh(cluster, "dana", "whoami") == "")
