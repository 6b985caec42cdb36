"""A workstation takes no new job while its owner needs it."""
import json

import pytest

from harness import workstations
from harness.cod import until

FILE = "[group room]\nyield-to-owner = yes\nowner-quiet-time = 1s\n"
# This is how a display manager's PAM module has logind open a session, which lasts while the reply is held.
LOG_IN = """import ctypes, time
systemd, bus, reply = ctypes.CDLL("libsystemd.so.0"), ctypes.c_void_p(), ctypes.c_void_p()
assert systemd.sd_bus_open_system(ctypes.byref(bus)) >= 0
assert systemd.sd_bus_call_method(
    bus, b"org.freedesktop.login1", b"/org/freedesktop/login1", b"org.freedesktop.login1.Manager", b"CreateSession",
    None, ctypes.byref(reply), b"uusssssussbssa(sv)", 1001, 0, b"gdm", b"wayland", b"user", b"", b"seat0", 0, b"", b"",
    0, b"", b"", 0) >= 0
time.sleep(1000)
"""
HINT = ("busctl call org.freedesktop.login1 /org/freedesktop/login1/session/$(loginctl list-sessions --no-legend | "
        "awk '/seat0/ {{ print $1 }}') org.freedesktop.login1.Session Set{}Hint b {}")


@pytest.fixture
def switch_on(scratch):
    with workstations.room(workstations.unpack_debian(scratch / "debian"), scratch) as function:
        yield function


def test_a_workstation_yields_to_its_owner_and_returns(switch_on):
    head, ada = switch_on("desk", "ada")
    for machine in (head, ada):
        machine.run("useradd -mu 1001 alice")
    made = head.run("cat >/root/room.ini; cod-firstboot init --config /root/room.ini", input=FILE)
    assert "ignored" not in made.stderr
    ada.run("cod-firstboot join --token-file /dev/stdin", input=made.stdout)

    def await_state(expected):
        until(lambda: head.run("sinfo -hN -o '%T %E'").stdout.startswith(expected), pause=1)

    job = head.run("sbatch --parsable --wrap 'until [ -e done ]; do sleep .2; done'", "alice").stdout.strip()
    until(lambda: head.run(f"squeue -hj {job} -o %T").stdout == "RUNNING\n")

    # Input on a console moves its time of access past that of its last change.
    ada.run("touch -a -d '+20 seconds' /dev/tty2")
    await_state("draining cod: in use by its owner: someone is at it")
    ada.run("touch done", "alice")
    await_state("drained cod: in use by its owner: someone is at it")
    ada.run("rm /dev/tty2")
    await_state("idle none")

    ada.run("cat >/root/log_in.py; systemd-run python3 /root/log_in.py", input=LOG_IN)
    until(lambda: "seat0" in ada.run("loginctl list-sessions").stdout)
    await_state("drained cod: in use by its owner: someone is at it")
    assert head.run("ls /var/lib/cod/alerts/standing").stdout == ""
    ada.run(HINT.format("Locked", "true"))
    await_state("idle none")
    assert head.run("srun hostname", "alice").stdout == "ada\n"

    # The head has the lines of cod's own units from the machine's journal.
    said = head.run("cod-head call node-log", input=json.dumps({"version": 1, "node": "ada"})).stdout
    assert "joined the head" in said and "avahi" not in said
