"""cod-head runs on the machine that users log in to, so it carries no more of the providers than resizing takes."""
import re
import subprocess

import pytest

from harness.cod import BUILD

CLOUDS = ["aws", "azure", "gcp", "oci"]
LAUNCHERS_ALONE = [
    "cod_cloud_destroy", "cod_cloud_publish", "cod_cloud_start", "cod_steps_create", "cod_cloud_remove_all",
    "cod_api_upload", "cod_sandbox_close", "cod_sandbox_erase", "cod_provider_local", "cod_provider_qemu",
    *(f"cod_{cloud}_{job}" for cloud in CLOUDS for job in ["publish", "delete_image", "delete_home"]),
    *(f"cod_provider_{cloud}" for cloud in CLOUDS),
]


def symbols(program):
    listing = subprocess.run(["nm", "--defined-only", BUILD / "bin" / program], capture_output=True, text=True,
                             check=True).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def test_the_head_links_nothing_that_publishes_or_destroys():
    head = symbols("cod-head")
    assert set(LAUNCHERS_ALONE) <= symbols("cod")
    assert head & set(LAUNCHERS_ALONE) == set()
    making_or_removing = rf"cod_({'|'.join(CLOUDS)})_(create|ensure|remove|delete)_\w*(network|vpc|subnet|role|image)"
    assert [name for name in head if re.match(making_or_removing, name)] == []


@pytest.mark.parametrize("cloud", CLOUDS)
def test_the_head_can_resize_on_each_cloud(cloud):
    assert f"cod_{cloud}_group_driver" in symbols("cod-head")


def test_the_head_needs_no_library_that_only_the_launcher_uses():
    listing = subprocess.run(["readelf", "--dynamic", BUILD / "bin/cod-head"], capture_output=True, text=True,
                             check=True).stdout
    assert "libcurl" in listing and "libarchive" not in listing and "libcsv" not in listing
