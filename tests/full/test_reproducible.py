"""Two builds give the same bytes."""
import os
import shutil

from harness.cod import CACHE, Cod

EPOCH = {"SOURCE_DATE_EPOCH": "1750000000"}


def cold_build(cod):
    files = cod.build("--name", "pinned", "--provider", "all", "--fresh", env=EPOCH)["files"]
    owners = {os.stat(file["path"]).st_uid for file in files}
    packages = cod.json("cod-image", "inspect", "pinned")["packages"]
    cod.run("cod-image", "delete", "pinned")
    return packages, {file["provider"]: file["sha256"] for file in files}, owners


def test_root_and_an_ordinary_user_build_the_same_files(rootless, scratch):
    # Both run the user's programs, as a program's debugging information names the folder that it was compiled in.
    packages, sums, _ = cold_build(Cod(scratch, scratch / "cache", rootless.programs))
    users_packages, users_sums, owners = cold_build(rootless)
    assert packages == users_packages, "the archive changed between the builds; run this again"
    assert len(set(sums.values())) == 6
    assert sums == users_sums
    assert owners == {rootless.cache.stat().st_uid}


def test_the_same_base_gives_the_same_files(disks, scratch):
    """The second build has another folder, time zone and umask. For both, mmdebstrap is a copy of the cached base."""
    files = Cod(scratch).json("cod-image", "inspect")["files"]
    base = next(file["base"] for file in files if file["provider"] == "aws")
    (scratch / "mmdebstrap").write_text('#!/bin/sh\nexec cat "$BASE"\n')
    (scratch / "mmdebstrap").chmod(0o755)
    words = [f"--provider={name}" for name in ("aws", "azure", "gcp", "oci")]

    def build(cache, umask, **env):
        env.update(SOURCE_DATE_EPOCH="1750000000", BASE=str(CACHE / f"bases/{base}.tar"),
                   PATH=f"{scratch}:{os.environ['PATH']}")
        cod = Cod(scratch, cache)
        cod.timeout = 900
        built = cod.json("cod-image", "build", *words, env=env, umask=umask)["files"]
        shutil.rmtree(cache)
        return {file["provider"]: file["sha256"] for file in built}

    sums = build(scratch / "one", 0o022)
    assert len(set(sums.values())) == 4
    assert build(scratch / "another", 0o077, TZ="JST-9", TAR_OPTIONS="--owner=7") == sums
