"""cod's commands on real virtual machines. Stopping, starting and growing take more boots, and are in tests/full."""
import pytest

from harness.cod import Cod


@pytest.fixture(scope="module")
def cluster(disks, module_scratch):
    cod = Cod(module_scratch / "state, 100% \"it's\":here")
    cod.timeout = 1200
    yield cod.launch("--provider", "qemu")
    cod.run("cod", "delete", "--yes")
    cod.assert_nothing_left()


def test_a_job_runs_on_both_nodes_and_shares_the_home(cluster):
    cluster.exec("srun", "-N2", "sh", "-c", "systemd-detect-virt >$(hostname)")
    assert set(cluster.exec("cat", "compute-1", "compute-2").split()) in ({"qemu"}, {"kvm"})


def test_status_list_and_logs(cluster):
    status = cluster.status()
    assert (status["provider"], status["state"], len(status["nodes"])) == ("qemu", "running", 2)
    assert all(node["pid"] and node["timings"]["prepare"] for node in status["nodes"])
    assert cluster.cod.json("cod", "list")[0]["state"] == "running"
    assert "joined the head at 10.77.0.1 as compute-2" in cluster.console("compute-2")


def test_exec_ssh_and_cp(cluster, scratch):
    done = cluster.run("exec", "--node", "compute-2", "--root", "--", "sh", "-c", 'id -un; hostname; cat; exit "$0"', 4,
                       input="it's input", status=4)
    assert done.stdout == "root\ncompute-2\nit's input"
    (scratch / "note").write_text("copied")
    cluster.cod.run("cod", "cp", scratch / "note", "lab:")
    assert cluster.run("ssh", "--", "cat", "note").stdout == "copied"


def test_the_machines_have_no_way_out(cluster):
    assert [line.split()[0] for line in cluster.exec("ip", "route").splitlines()] == ["10.77.0.0/16"]


def test_a_node_that_is_scaled_away_shuts_down_and_leaves(cluster):
    cluster.run("scale", 1)
    assert list(cluster.sinfo()) == ["compute-1"]
    assert "compute-2 left" in cluster.console()
