import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import pytest

from harness import clouds, ordinary_user, seal
from harness.cod import BUILD, IS_FULL, ROOT, Cluster, Cod


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    if not seal.is_sealed():
        config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
        return seal.run_sealed(config.invocation_params.args)
    seal.check_sealed()
    if not IS_FULL:
        os.environ["PATH"] = f"{ROOT}/tests/harness/bin:{os.environ['PATH']}"
    # Started in the background, pytest would pass on an ignored SIGINT to the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def scratch_folder():
    """Unlike pytest's own, it can be entered by other users, and does not outlive the test."""
    folder = pathlib.Path(tempfile.mkdtemp(prefix="cod-test-"))
    folder.chmod(0o755)
    yield folder
    shutil.rmtree(folder)


scratch = pytest.fixture(scratch_folder, name="scratch")
module_scratch = pytest.fixture(scratch_folder, name="module_scratch", scope="module")
session_scratch = pytest.fixture(scratch_folder, name="session_scratch", scope="session")


@pytest.fixture(scope="session")
def image(session_scratch):
    return Cod(session_scratch).build()


@pytest.fixture(scope="session")
def lab_image(image, session_scratch):
    """What a launch picks for MPI, accounting or a directory. It could not build one itself, with no network."""
    return Cod(session_scratch).build("--name", "with-accounting-mpi", "--with", "accounting,directory,mpi")


@pytest.fixture(scope="session")
def custom_image(session_scratch):
    """The name of an image with MPI, and with the faults of customise.sh."""
    return Cod(session_scratch).build("--name", "custom", "--package", "openmpi-bin,python3-mpi4py",
                                      "--script", ROOT / "tests/harness/customise.sh")["name"]


@pytest.fixture(scope="session")
def disks(session_scratch):
    """The default image's file for each provider, as shipped."""
    files = Cod(session_scratch).build("--provider", "all")["files"]
    return {file["provider"]: pathlib.Path(file["path"]) for file in files}


def installation(folder):
    # Whatever cod passes to ssh or mount has to survive this name.
    cod = Cod(folder / "state, 100% \"it's\":here")
    yield cod
    cod.delete_all()


@pytest.fixture
def cod(image, scratch):
    yield from installation(scratch)


@pytest.fixture(scope="module")
def module_cod(image, module_scratch):
    yield from installation(module_scratch)


@pytest.fixture
def booting(name, image, scratch):
    """A fake cloud whose machines boot, its user, and a function that launches a cluster there."""
    with clouds.hardware(scratch) as machines, clouds.fake_cloud(name, scratch, machines) as (fake, cod):
        place = ["--provider", name, "--image", fake.add_image(), "--endpoint", fake.public_url]

        def launch(*words):
            cod.run("cod-launch", "--name", "lab", *place, *words)
            return Cluster(cod, "lab")

        yield fake, cod, launch
        cod.run("cod", "delete", "lab", "--yes")
        assert fake.resources() == [] and fake.machines == []


@pytest.fixture(scope="session")
def rootless(session_scratch):
    """cod as an ordinary user has it: made by them, with an image of their own.

    Only `make test-full` has them compile it too. Otherwise they get the objects that are built already.
    """
    if os.environ["COD_TEST_OUTER_UID"] != "0":
        pytest.skip("only root can make up another user")
    home, prefix = ordinary_user.make(session_scratch)
    shutil.copytree(ROOT, home / "cod", symlinks=True, ignore=shutil.ignore_patterns("build", ".git"))
    if not os.environ.get("COD_TEST_FULL"):
        shutil.copytree(BUILD / "objects", home / "cod/build/objects")
    subprocess.run(["chown", "-hR", f"{ordinary_user.UID}:{ordinary_user.UID}", home], check=True)
    subprocess.run([*prefix, "env", "-u", "MAKEFLAGS", "make", "-s", "-j2", "-C", home / "cod"], check=True)
    cod = Cod(home / "state", home / "cache", home / "cod/build/bin", prefix)
    cod.build()
    yield cod
    cod.delete_all()
