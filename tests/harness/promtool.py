"""Prometheus's own checker, unpacked from Debian's package, as installing that may start a server."""
import pathlib
import shutil
import subprocess
import tempfile

from harness import seal
from harness.cod import CACHE

PROGRAM = CACHE / "promtool"


def download(folder, *options):
    # Debian 13 has a package of that name. In Debian 12 it comes with the server.
    for package in ("promtool", "prometheus"):
        seal.fetch_outside(["env", f"--chdir={folder}", "apt-get", *options, "download", package])
        if found := list(folder.glob("*.deb")):
            return found[0]


def download_with_own_lists(folder):
    """For a machine whose package lists are missing or out of date."""
    (folder / "lists/partial").mkdir(parents=True)
    options = ["-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}"]
    done = seal.fetch_outside(["apt-get", *options, "update"])
    assert (package := download(folder, *options)), done.stdout + done.stderr
    return package


def program():
    if installed := shutil.which("promtool"):
        return installed
    if not PROGRAM.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            folder = pathlib.Path(name)
            package = download(folder) or download_with_own_lists(folder)
            subprocess.run(["dpkg-deb", "--extract", package, folder / "files"], check=True)
            (folder / "files/usr/bin/promtool").rename(PROGRAM)
    return PROGRAM


def checked_values(text):
    """The values of a page that promtool finds no fault with, by series."""
    done = subprocess.run([program(), "check", "metrics"], input=text, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout + done.stderr) == (0, ""), done.stdout + done.stderr
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if line[0] != "#")
