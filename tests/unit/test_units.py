"""Runs each cmocka program. `make units` builds them under ASan and UBSan."""
import pathlib
import subprocess

import pytest

from harness.cod import BUILD


@pytest.mark.parametrize("name", sorted(path.stem for path in pathlib.Path(__file__).parent.glob("test_*.c")))
def test_unit(name, scratch):
    done = subprocess.run([BUILD / "unit" / name], cwd=scratch, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
