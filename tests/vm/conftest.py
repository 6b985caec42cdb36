import pathlib

import pytest

from harness.cod import Cod


@pytest.fixture(scope="session")
def disks(session_scratch):
    """The default image's file for each provider, as shipped."""
    files = Cod(session_scratch).build("--provider", "all")["files"]
    return {file["provider"]: pathlib.Path(file["path"]) for file in files}
