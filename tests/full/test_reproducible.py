"""Whole builds, from the mirror on. A package that is updated between the two makes this fail."""
import os

from harness.cod import Cod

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
