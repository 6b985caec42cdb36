"""Runs pytest again inside namespaces that have no link out, and whose end is the end of all it started.

Building an image is the one thing that needs the network. The first pytest stays outside to do that, and nothing else.
"""
import json
import os
import socket
import subprocess
import sys

CHANNEL = "COD_TEST_CHANNEL"
BUILD_TIMEOUT = 1800


def is_sealed():
    return CHANNEL in os.environ


def run_sealed(arguments):
    """Returns the sealed pytest's exit status."""
    outer, inner = socket.socketpair()
    as_root = [] if os.geteuid() == 0 else ["--map-auto", "--map-root-user"]
    # The shell stays as PID 1, to collect the daemons that tests leave to it.
    child = subprocess.Popen(
        ["unshare", *as_root, "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
         "sh", "-c", 'PATH=$PATH:/usr/sbin; ip link set lo up && "$@"; exit', "sh",
         sys.executable, "-m", "pytest", *arguments],
        env={**os.environ, CHANNEL: str(inner.fileno()), "COD_TEST_OUTER_UID": str(os.geteuid())},
        pass_fds=[inner.fileno()])
    inner.close()
    try:
        for line in outer.makefile():
            outer.sendall(json.dumps(_build(json.loads(line))).encode() + b"\n")
        return child.wait()
    finally:
        child.kill()


def _build(request):
    done = subprocess.run([*request["prefix"], os.path.join(request["bin"], "cod-image"), "build", *request["words"]],
                          env=request["env"], stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          timeout=BUILD_TIMEOUT)
    return [done.args, done.returncode, done.stdout, done.stderr]


def build_outside(prefix, programs, words, env):
    """Runs `cod-image build` where it can reach the package mirror."""
    with socket.fromfd(int(os.environ[CHANNEL]), socket.AF_UNIX, socket.SOCK_STREAM) as channel:
        request = {"prefix": prefix, "bin": str(programs), "words": words, "env": env}
        channel.sendall(json.dumps(request).encode() + b"\n")
        return subprocess.CompletedProcess(*json.loads(channel.makefile().readline()))


def check_sealed():
    routes = subprocess.run(["ip", "-json", "route", "show", "table", "all"], capture_output=True, check=True,
                            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    assert {route["dev"] for route in json.loads(routes.stdout)} == {"lo"}, "the tests' network is not sealed"
