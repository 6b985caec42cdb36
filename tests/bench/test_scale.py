"""One real head and slurmctld under 10,000 simulated machines, beside 1,000."""
import json
import pathlib

from harness import bench

RUNS = 3
BEYOND_A_LEASE = 75
MEMORY_AIM_MB = 100


def test_a_crowd_joins_and_stays(cod):
    cod.timeout = 1200
    script, peaks, stays = pathlib.Path(__file__).with_name("crowd.py").read_text(), [], [BEYOND_A_LEASE]

    def join(count):
        cluster = cod.launch(nodes=0)
        head = cluster.pid_of("cod-head")
        stay = stays.pop() if count > 1000 and stays else 0
        result = json.loads(cluster.exec("python3", "-", count, stay, head, user="root", input=script))
        if stay:
            print(f"\nWhile {count:,} heartbeat, cod-head uses {result['cpu'] / stay:.2f} of a core")
        status = cluster.status()
        assert result["failures"] == [] and result["names"] == len(status["nodes"]) == count
        assert not [node for node in status["nodes"] if node["state"] == "lost"]
        assert cluster.exec("sinfo", "-ho", "%D").split() == [str(count)]
        peak = cluster.exec("grep", "VmHWM", f"/proc/{head}/status")
        peaks.append(int(peak.split()[1]) * 1024 / 1e6)
        cluster.run("delete", "--yes")
        return result["seconds"]

    times = bench.in_turn(RUNS, **{f"{count:,}": lambda count=count: join(count) for count in (1000, 10000)})
    bench.show("Simulated machines, until all are admitted", times)
    print(f"  cod-head's peak memory: {max(peaks):.0f} MB")
    assert max(peaks) < MEMORY_AIM_MB
    bench.judge(times, bench.Row("10,000", "1,000", 12))
