"""A script runs only after a whole bootstrap, which is why this is not among the quicker tests of images."""
from harness.cod import Cod


def test_a_failing_script_is_named_with_its_output(scratch):
    """The script is as Windows would save it, with a comment above the interpreter that it needs."""
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    (script := scratch / "it's lustre.sh").write_bytes(
        b"\xef\xbb\xbf# Lustre\r\n#!/bin/bash\r\necho ${BASH:+no client}\r\nexit 3\r\n")
    cod = Cod(scratch / "home", scratch / "cache")
    said = cod.build("--script", script, status=1, env={"TMPDIR": str(scratch / "tmp")}).stderr
    assert said.endswith("the script it's lustre.sh failed:\nno client\n")
    assert [path for path in scratch.rglob("*") if not path.is_dir()] == [script]
