"""The history of usage, and a spent budget, through an upgrade."""
import pytest

from harness import updates, upgrades
from harness.cod import Cluster
from harness.elastic import running_nodes

FILE = "[cluster]\nbudget = {}\n[group cpu]\nnodes = 1\nprice = 36\n"


def test_usage_and_a_spent_budget_last_through_an_upgrade(lab_image, cod):
    cod.run("cod-launch", "--name", "lab", "--config", updates.write(cod, FILE.format("$1000")))
    cluster = Cluster(cod, "lab")
    cluster.exec("srun", "sleep", "2")
    cluster.run("update", "--yes", "--config", updates.write(cod, FILE.format("$0.01")))
    before = cod.json("cod", "usage")
    assert before["rows"][0]["dollars"] > 0

    serial = upgrades.serial(cluster)
    assert "cod stop lab" in cluster.run("upgrade", "--yes", status=1).stderr
    assert upgrades.serial(cluster) == serial and len(running_nodes(cluster)) == 1

    cluster.run("stop", "--yes")
    assert "raises 'budget'" in cluster.run("upgrade", "--yes").stderr
    assert upgrades.serial(cluster) != serial and running_nodes(cluster) == []
    after = cod.json("cod", "usage")
    assert after["rows"] == [pytest.approx(row) for row in before["rows"]]
    assert after["total"]["dollars"] >= before["total"]["dollars"]

    cluster.run("update", "--yes", "--config", updates.write(cod, FILE.format("$1000")))
    assert cluster.exec("srun", "hostname") == "cpu-1\n"
