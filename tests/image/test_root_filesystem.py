"""cod-image and the local provider's tar file."""
import hashlib
import os
import pathlib
import shutil
import signal
import tarfile

import pytest

from harness.cod import BUILD, CACHE, ROOT, Cod, until


def sha256(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture
def empty(scratch):
    """An installation with nothing cached, and a temporary folder of its own."""
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    cod = Cod(scratch / "home", scratch / "cache")
    cod.env["TMPDIR"] = str(scratch / "tmp")
    return cod


@pytest.fixture
def own_programs(image, scratch):
    """An installation whose programs can be changed, with the default image's base cached."""
    shutil.copytree(BUILD / "bin", scratch / "bin")
    shutil.copytree(ROOT / "images", scratch / "share/cod/images", symlinks=True)
    files = Cod(scratch).json("cod-image", "inspect")["files"]
    base = next(file["base"] for file in files if file["provider"] == "local")
    (scratch / "cache/bases").mkdir(parents=True)
    (scratch / f"cache/bases/{base}.tar").symlink_to(CACHE / f"bases/{base}.tar")
    return Cod(scratch / "home", scratch / "cache", scratch / "bin")


def test_the_image_has_its_programs_and_no_key(image):
    """A munge key must be neither shared nor stale."""
    [file] = image["files"]
    assert (file["provider"], file["sha256"]) == ("local", sha256(file["path"]))
    with tarfile.open(file["path"]) as archive:
        names = set(archive.getnames())
        assert archive.getmember("./usr/bin/sudo").mode & 0o4000
        assert b"PRIVATE KEY-----\n" not in b"".join(archive.extractfile(member).read() for member in archive
                                                     if member.isreg() and member.name.startswith(("./etc", "./var")))
    assert {f"./usr/sbin/{name}" for name in ("cod-firstboot", "cod-head", "slurmd", "munged", "sshd")} <= names
    assert not [name for name in names if "munge.key" in name or "ssh_host_" in name or name.startswith("./boot/vm")]


def test_list_and_inspect(image, scratch):
    cod = Cod(scratch)
    assert "default" in [each["name"] for each in cod.json("cod-image", "list")]
    manifest = cod.json("cod-image", "inspect", "default")
    assert manifest["packages"]["slurmctld"].startswith("24.11")
    assert image["files"][0]["sha256"] in cod.run("cod-image", "inspect", "default").stdout
    assert "no image named other" in cod.run("cod-image", "inspect", "other", status=1).stderr
    cod.run("cod-image", "delete", "../images", status=2)


def test_changing_a_program_does_not_rerun_mmdebstrap(own_programs, scratch):
    """These builds are inside the sealed network, where mmdebstrap could only fail."""
    first = own_programs.json("cod-image", "build")
    assert own_programs.json("cod-image", "build") == first
    with open(scratch / "bin/cod-firstboot", "ab") as program:
        program.write(b"changed")
    [file] = own_programs.json("cod-image", "build", "--output", scratch / "out")["files"]
    assert pathlib.Path(file["path"]).parent == scratch / "out"
    with tarfile.open(file["path"]) as archive:
        assert archive.extractfile("./usr/sbin/cod-firstboot").read().endswith(b"changed")
    assert not os.path.exists(first["files"][0]["path"])

    own_programs.run("cod-image", "delete", "default")
    assert files_under(own_programs.cache) == []


def test_a_program_that_does_not_run_in_the_image_fails_the_build(own_programs, scratch):
    first = own_programs.json("cod-image", "build")
    before = files_under(own_programs.cache)
    shutil.copy(scratch / "bin/cod-image", scratch / "bin/cod-head")
    said = own_programs.run("cod-image", "build", status=1).stderr
    assert "cod-head does not run" in said and "libarchive" in said
    assert files_under(own_programs.cache) == before
    assert sha256(first["files"][0]["path"]) == first["files"][0]["sha256"]


def test_a_damaged_manifest_is_named_and_can_be_deleted(empty):
    (empty.cache / "images/default").mkdir(parents=True)
    (empty.cache / "images/default/manifest.json").write_text('{"version": 1, "files": [], "packages": {}}')
    assert 'has no "recipe"' in empty.run("cod-launch", status=1).stderr
    empty.run("cod-image", "delete", "default")
    assert files_under(empty.cache) == []


def test_an_unreachable_mirror_is_named_and_leaves_nothing(empty, scratch):
    said = empty.run("cod-image", "build", "--mirror", "http://127.0.0.1:9/debian", status=1).stderr
    assert "127.0.0.1:9" in said and "--mirror" in said
    assert files_under(scratch) == [] and os.listdir(scratch / "tmp") == []


def test_a_missing_package_is_named(empty, scratch):
    """An add-on that fails must be named, and leave no half-built image."""
    assert "no-such-package" in empty.build("--package", "no-such-package", status=1).stderr
    assert files_under(scratch) == []


def test_an_interrupted_bootstrap_leaves_nothing(empty, scratch):
    empty.prefix = ["timeout", "--preserve-status", "--signal=INT", "8"]
    assert "interrupted" in empty.build(status=1).stderr
    assert files_under(scratch) == [] and os.listdir(scratch / "tmp") == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_interrupted_packing_leaves_no_image_and_can_be_run_again(own_programs, how):
    build = own_programs.spawn("cod-image", "build")
    until(lambda: (own_programs.cache / "work/build/root/etc").exists(), pause=0.005)
    os.killpg(build.pid, how)
    build.communicate(timeout=60)
    assert own_programs.json("cod-image", "list") == []
    assert how == signal.SIGKILL or len(files_under(own_programs.cache)) == 1
    own_programs.run("cod-image", "build")
    assert len(files_under(own_programs.cache)) == 3


@pytest.mark.parametrize("words, said", [
    (["--package", "x; rm -rf /"], "not the name of a Debian package"),
    (["--script", "/no/such/file"], "/no/such/file"),
    (["--mirror", "deb [trusted=yes] http://x"], "--mirror"),
    (["--name", "Big"], "lower-case"),
    (["--provider", "moon"], "no provider"),
])
def test_bad_usage(empty, scratch, words, said):
    assert said in empty.run("cod-image", "build", *words, status=2).stderr
    assert files_under(scratch) == []
