"""Power-on until the node is idle, beside the same disk joined by our own cloud-init runcmd script."""
import itertools
import json
import time

from harness import bench, vm
from harness.cod import Cluster, Cod

RUNS, HEAD = 3, 10
# slurmctld answers a hand-made node only while cod-head, which would delete its record, is held still.
PAUSE, RESUME = (f"sudo systemctl kill --signal={name} cod-head" for name in ("STOP", "CONT"))


def by_hand(munge_key, name):
    head = vm.address_of(HEAD)
    return ("#cloud-config\n" + json.dumps({
        "hostname": name,
        "write_files": [{"path": "/etc/munge/munge.key", "encoding": "b64", "content": munge_key,
                         "owner": "munge:munge", "permissions": "0400"},
                        {"path": "/etc/default/slurmd",
                         "content": "SLURMD_OPTIONS='-Z --conf Feature=compute --conf-server head'\n"}],
        "runcmd": [f"printf '{head} head\\n127.0.1.1 {name}\\n' >>/etc/hosts", "mkdir -p /run/cod",
                   "touch /run/cod/gres.conf", "mount -t nfs4 head:/home /home", "systemctl start munge slurmd"],
    })).encode()


def test_power_on_to_idle(disks, scratch):
    cod, numbers = Cod(scratch / "home"), itertools.count(HEAD + 1)
    with vm.Lab(scratch, disks) as lab:
        lab.open()
        head = lab.boot("aws", HEAD, user_data=vm.user_data(cod, "aws", "head", "--lease", "1h"))
        head.await_console("boot complete")
        shell = vm.head_shell(lab, Cluster(cod, "lab"), HEAD)
        munge_key = shell("sudo base64 -w0 /etc/munge/munge.key")

        def boot(number, user_data):
            began = time.monotonic()
            machine = lab.boot("aws", number, user_data=user_data, tags={"cod-head": vm.address_of(HEAD)})
            shell(f"until sinfo -hN -t idle -o %o | grep -qx {vm.address_of(number)}; do sleep 1; done")
            elapsed = time.monotonic() - began
            machine.process.kill()
            return elapsed

        def with_runcmd():
            number = next(numbers)
            shell(f"{PAUSE}; sudo exportfs -o rw {vm.address_of(number)}:/home")
            elapsed = boot(number, by_hand(munge_key, f"n{number}"))
            shell(RESUME)
            return elapsed

        times = bench.in_turn(RUNS, runcmd=with_runcmd,
                              cod=lambda: boot(next(numbers), vm.user_data(cod, "aws", "compute")))
    bench.show("An emulated machine, from power-on until it is idle", times)
    bench.judge(times, bench.Row("cod", "runcmd", 0.5, limit=0.7))
