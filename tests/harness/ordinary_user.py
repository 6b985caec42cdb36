"""A user with no privileges but a subordinate id range, who exists only for the commands that run as them."""
import os
import pathlib
import shutil

NAME = "cod-tester"
UID = 59999
FIRST_SUBORDINATE = 0x60000000


def make(folder, with_range=True):
    """Returns the user's home, and the start of a command line that runs the rest as them."""
    home = folder / "a home"
    home.mkdir(mode=0o700, exist_ok=True)
    os.chown(home, UID, UID)
    ranges = f"{NAME}:{FIRST_SUBORDINATE}:65536\n" if with_range else ""
    etc = folder / ("etc" if with_range else "etc-bare")
    etc.mkdir(exist_ok=True)
    for name, line in {"passwd": f"{NAME}:x:{UID}:{UID}::{home}:/bin/sh\n", "group": f"{NAME}:x:{UID}:\n"}.items():
        (etc / name).write_text(pathlib.Path("/etc", name).read_text() + line)
    (etc / "subuid").write_text(ranges)
    (etc / "subgid").write_text(ranges)
    script = 'for file in "$0"/*; do mount --bind "$file" "/etc/${file##*/}"; done; cd /; exec "$@"'
    return home, [shutil.which("unshare"), "--mount", "sh", "-ec", script, str(etc), shutil.which("setpriv"),
                  f"--reuid={UID}", f"--regid={UID}", "--clear-groups", "env", f"HOME={home}", "TMPDIR=/tmp"]
