"""Building the AWS disk, beside bare mmdebstrap of the same packages in the same run."""
import os
import shutil
import sys
import time

from harness import bench
from harness.cod import BUILD, ROOT, Cod

RUNS = 2
# Takes mmdebstrap's place in a build, to time it with the same packages and settings but none of cod's own steps.
STOPWATCH = f"""#!{sys.executable}
import subprocess, sys, time
began = time.monotonic()
subprocess.run([{shutil.which("mmdebstrap")!r}, *(word for word in sys.argv[1:] if "--customize-hook" not in word)],
               check=True)
with open(__file__ + ".seconds", "w") as file:
    print(time.monotonic() - began, file=file)
"""


def time_build(cod, **env):
    os.sync()
    began = time.monotonic()
    cod.build("--provider", "aws", env=env)
    return time.monotonic() - began


def test_building_a_disk(scratch):
    shutil.copytree(BUILD / "bin", scratch / "bin")
    shutil.copytree(ROOT / "images", scratch / "share/cod/images", symlinks=True)
    (scratch / "mmdebstrap").write_text(STOPWATCH)
    (scratch / "mmdebstrap").chmod(0o755)
    cod = Cod(scratch / "home", scratch / "cache", scratch / "bin")

    times = {name: [] for name in ("bare mmdebstrap", "cold", "rebuild")}
    for _ in range(RUNS):
        time_build(cod, PATH=f"{scratch}:{os.environ['PATH']}")
        times["bare mmdebstrap"].append(float((scratch / "mmdebstrap.seconds").read_text()))
        cod.run("cod-image", "delete", "default")
        times["cold"].append(time_build(cod))
        with open(scratch / "bin/cod-firstboot", "ab") as program:
            program.write(b"changed")
        times["rebuild"].append(time_build(cod))
        cod.run("cod-image", "delete", "default")

    bench.show("Building the AWS disk", times)
    bench.judge(times, bench.Row("cold", "bare mmdebstrap", 1.2), bench.Row("rebuild", "cold", 0.1, limit=0.2))
