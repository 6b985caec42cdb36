"""What existing machines need a kernel of their own for: a shared /home, and limits on jobs."""
import shlex

import pytest

from harness import virtual_workstations, vm
from harness.cod import until


@pytest.fixture
def room(scratch):
    with vm.Lab(scratch, {}).open() as lab:
        yield virtual_workstations.Room(lab)


def test_existing_machines_share_the_heads_home_and_hold_jobs_to_their_limits(room):
    head, node = room.switch_on("desk", 10), room.switch_on("ada", 11)
    boots = [virtual_workstations.await_boot(machine) for machine in (head, node)]
    for machine in (head, node):
        machine("useradd -mu 1001 alice; useradd -mu 1002 bob; echo \"127.0.1.1 $(hostname)\" >>/etc/hosts")
    node("runuser -u alice touch /home/alice/only-here")

    def as_user(user, script, **options):
        return head(f"runuser --login {user} -c {shlex.quote(script)}", **options)

    token = head("cod-firstboot init --export-home")
    node(f"cod-firstboot join --token-file /dev/stdin --head {vm.address_of(10)} --mount-home", input=token)
    assert node("findmnt -no FSTYPE /home") == "nfs4\n"
    as_user("alice", "echo from the head >note; srun sh -c 'cat note; hostname' >answer; srun touch made-by-a-job")
    assert as_user("alice", "cat answer; stat -c %U made-by-a-job") == "from the head\nada\nalice\n"
    assert "Permission denied" in as_user("bob", "srun cat /home/alice/note 2>&1", status=1)

    hog = "python3 -c 'held = b\"x\" * {} * 2**20'"
    as_user("alice", "srun --mem=200M " + hog.format(20))
    assert "oom" in as_user("alice", f"srun --mem=60M {hog.format(200)} 2>&1", status=1).lower()
    assert as_user("alice", "srun -c1 --mem=60M sh -c 'taskset -c 0,1 nproc'") == "1\n"
    as_user("alice", "srun --mem=60M sh -c 'setsid sleep 6001 >/dev/null 2>&1 &'")
    until(lambda: not node("pgrep -xf 'sleep 6001'", status=None), pause=1)

    node("systemctl reboot", status=None)
    virtual_workstations.await_boot(node, unlike=boots[1])
    until(lambda: head("sinfo -ho %T") == "idle\n", 300, 3)
    assert as_user("alice", "srun --mem=60M cat note") == "from the head\n"

    node("cod-firstboot leave")
    assert node("ls /home/alice") == "only-here\n"
    head("cod-firstboot leave --yes")
    assert head("exportfs") == "" and as_user("alice", "cat note") == "from the head\n"
