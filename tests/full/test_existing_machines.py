"""init, join and leave, on machines that are somebody's."""
import json
import shutil

import pytest

from harness import workstations
from harness.cod import ROOT, until

CLASS = """[cluster]
name = class
accounting = yes
[group teaching]
time-limit = 1:00:00
gres = gpu:2
hook = stand-in-gpus.sh
[user student1]
max-jobs = 20
[user student2]
max-jobs = 2
"""


@pytest.fixture(scope="module")
def debian(module_scratch):
    return workstations.unpack_debian(module_scratch / "debian")


@pytest.fixture
def switch_on(debian, scratch):
    with workstations.room(debian, scratch) as function:
        yield function


def join(machine, token, words="", status=0):
    return machine.run(f"cod-firstboot join --token-file /dev/stdin {words}", input=token, status=status)


def states(head):
    return dict(line.split() for line in head.run("sinfo -hN -o '%N %T'").stdout.splitlines())


def queue(head):
    return sorted(head.run("squeue -h -o '%T %r'").stdout.splitlines())


def restart(machine, cleanly):
    machine.switch_off(cleanly)
    machine.switch_on()
    machine.await_boot()


def test_a_room_of_workstations_becomes_a_teaching_cluster_and_is_given_back(switch_on, scratch):
    shutil.copytree(ROOT / "docs/examples/teaching", scratch / "homes/course")
    (scratch / "homes/course/cluster.ini").write_text(CLASS)
    room = head, ada, grace = switch_on("desk", "ada", "Grace-2", homes=scratch / "homes")
    for machine in room:
        machine.run("useradd -mu 1001 alice; useradd -mu 1002 student2")
    before = [machine.files() for machine in room]
    kept = "hostname; pidof avahi-daemon; pgrep -xf /usr/sbin/mariadbd; cat /etc/passwd /etc/resolv.conf"
    own = [machine.run(kept).stdout for machine in room]

    planned = head.run("cod-firstboot init --config /home/course/cluster.ini --dry-run")
    assert "/etc/munge/munge.key: replaced" in planned.stdout and head.files() == before[0]
    made = head.run("cod-firstboot init --config /home/course/cluster.ini")
    token = made.stdout
    assert "lacks student1;" in made.stderr and "cod1:" not in made.stderr
    assert "would be in group teaching" in join(ada, token, "--dry-run").stdout and ada.files() == before[1]
    for machine in (ada, grace):
        assert json.loads(join(machine, token, "--json").stdout)["warnings"] == []
    assert states(head) == {"ada": "idle", "Grace-2": "idle"}
    assert [machine.run(kept).stdout for machine in room] == own
    assert "cluster=class" in ada.run("avahi-browse --resolve --terminate _cod._tcp").stdout
    assert head.run("cod-firstboot init").stdout == token and "ada is in group" in join(ada, token).stdout

    for machine in (head, grace):
        assert sorted(machine.run("srun -N2 hostname", "alice").stdout.split()) == ["Grace-2", "ada"]
    assert ada.run("salloc -N2 srun whoami", "alice").stdout.split() == ["alice", "alice"]
    assert head.run("srun --gres=gpu:1 printenv CUDA_VISIBLE_DEVICES", "alice").stdout == "0\n"
    head.run("sbatch --array=1-6 --wrap 'python3 /home/course/sweep.py'", "alice")
    until(lambda: not queue(head), pause=0.5)
    assert sorted(head.run("cut -d' ' -f1 slurm-*_*.out", "alice").stdout.split()) == list("123456")
    for _ in range(3):
        head.run("sbatch --wrap 'until [ -e done ]; do sleep .1; done'", "student2")
    until(lambda: queue(head) == ["PENDING AssocMaxJobsLimit", "RUNNING None", "RUNNING None"], pause=0.5)
    head.run("touch done", "student2")
    until(lambda: not queue(head), pause=0.5)

    # A head that release 0.1.0 made lacks this file, and gets it when its package is upgraded.
    head.run("rm /etc/systemd/system/slurmctld.service.d/cod-recovery.conf; systemctl daemon-reload;"
             "sed -i s/cod-recovery.conf/other.conf/g /var/lib/cod/adopted/ledger.json")
    head.run("systemctl restart cod-firstboot")
    until(lambda: "slurmctld starting" in head.run("systemctl show -p ExecStartPre slurmctld").stdout)
    last = int(head.run("sbatch --parsable --wrap true", "alice").stdout)
    head.run("systemctl kill --signal=KILL slurmctld")
    after = until(lambda: head.run("sbatch --parsable --wrap true", "alice", status=None).stdout, pause=0.5)
    assert int(after) > last + 1
    until(lambda: not queue(head), pause=0.5)

    ada.switch_off(cleanly=True)
    until(lambda: states(head)["ada"].startswith("down"), timeout=30)
    restart(head, cleanly=True)
    until(lambda: head.run("scontrol ping", status=None).returncode == 0)
    # A reply that was under way as it went off brings it back into service, until cod-head's next pass.
    until(lambda: states(head)["ada"].startswith("down"), timeout=30)
    ada.address = "192.0.2.99"
    restart(ada, cleanly=True)
    until(lambda: states(head) == {"ada": "idle", "Grace-2": "idle"})
    assert len(head.run("srun -N2 hostname", "alice").stdout.split()) == 2

    assert "--yes" in head.run("cod-firstboot leave", status=2).stderr
    for machine in (ada, grace):
        machine.run("cod-firstboot leave")
    until(lambda: states(head) == {})
    head.run("cod-firstboot leave --yes")
    for machine, files in zip(room, before):
        assert machine.files() ^ files == set()
        machine.run("munge -n | unmunge; ! pgrep 'cod-|slurm'")


def test_what_a_machine_has_is_respected(switch_on):
    head, node = switch_on("desk", "ada")
    head.run("useradd -u 1001 alice; useradd -u 1002 bob; useradd -u 1003 carol")
    node.run("useradd -u 1005 alice; useradd -u 1002 mallory")

    before = head.files()
    head.run("printf '[slurm]\\nNoSuchSetting = 1\\n' >/tmp/bad.ini")
    failed = head.run("cod-firstboot init --config /tmp/bad.ini", status=1)
    assert "NoSuchSetting" in failed.stderr and "as it was before" in failed.stderr and head.files() ^ before == set()
    head.run("printf '[cluster]\\nlease = 5s\\n[mount /data/set]\\ntype = tmpfs\\nsource = none\\n' >/tmp/lab.ini")
    token = head.run("cod-firstboot init --config /tmp/lab.ini").stdout

    for own_key in ("runuser -u munge -- mungekey --force; systemctl restart munge",
                    "dpkg-reconfigure munge",  # It runs what an upgrade runs.
                    "touch -d 2020-01-01 /etc/munge/munge.key"):
        node.run(own_key)
        assert "/etc/munge/munge.key" in join(node, token, status=1).stderr
    node.run("mv /etc/slurm /srv/slurm; ln -s /srv/slurm /etc/slurm; echo ClusterName=old >/srv/slurm/slurm.conf")
    before = node.files()
    assert "token is wrong" in join(node, token[:70] + 64 * "0", status=1).stderr
    assert "no group 'gpu'" in join(node, token, "--group gpu", status=1).stderr
    assert "does not export" in join(node, token, "--mount-home", status=2).stderr
    refused = join(node, token, status=1).stderr
    assert "/etc/slurm/slurm.conf" in refused and "--force" in refused and node.files() == before

    warnings = join(node, token, f"--force --head {head.address}").stderr
    for words in ("alice is 1005 here and 1001 there", "1002 is mallory here and bob there", "add them: carol",
                  "/home is not shared"):
        assert words in warnings
    assert head.run("srun findmnt -no FSTYPE /data/set").stdout == "tmpfs\n"
    head.run("printf '[group compute]\\ntime-limit = 5\\n' >>/tmp/lab.ini; cod-firstboot init --config /tmp/lab.ini")
    assert head.run("sinfo -ho %l").stdout == "5:00\n"

    job = head.run("sbatch --parsable -D /tmp --wrap '[ $SLURM_RESTART_COUNT ] || sleep 600'").stdout.strip()
    until(lambda: queue(head) == ["RUNNING None"])
    node.switch_off()
    until(lambda: states(head)["ada"].startswith("down") and queue(head)[0].startswith("PENDING"))
    restart(node, cleanly=False)
    until(lambda: head.run(f"squeue -h -t all -j {job} -o %T").stdout == "COMPLETED\n", timeout=120, pause=1)

    head.run("cod-firstboot leave --yes")
    node.run("sed -i '1i 192.0.2.200 printer' /etc/hosts")
    assert "cod-head mark gone ada" in node.run("cod-firstboot leave").stderr
    node.run("[ \"$(head -1 /etc/hosts)\" = '192.0.2.200 printer' ]; sed -i 1d /etc/hosts")
    assert node.files() ^ before == set()
    assert "in no cluster" in node.run("cod-firstboot leave").stderr
