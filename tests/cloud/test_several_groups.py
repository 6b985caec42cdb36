"""Fixed and autoscaled groups in one cluster, under the longest names."""
import collections
import json
import shutil

import pytest

from harness import azure_head, ec2, gcp_head, oci_instance
from harness.clouds import each_cloud, rotate_token
from harness.cod import Cluster, until

NAME, FIXED, ELASTIC, FAST = (word.ljust(20, "x") for word in ("lab", "fixed", "elastic", "fast"))


def launch(cloud, groups, **options):
    fake, cod, image = cloud
    (path := fake.folder / "cluster.ini").write_text("".join(
        f"[group {name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        for name, keys in groups.items()))
    return cod.run("cod-launch", "--config", path, "--provider", fake.name, "--name", NAME, "--image", image,
                   "--endpoint", fake.url, "--no-wait", **options)


def config_of(machine):
    return json.loads(json.loads(machine.instance.user_data.split(b"\n", 1)[1])["write_files"][0]["content"])


def members(fake, group):
    return [machine for machine in fake.machines if config_of(machine).get("group") == group]


def count_nodes(fake):
    return collections.Counter((config_of(machine)["group"], machine.type, machine.disk_gb, machine.spot)
                               for machine in fake.machines if not machine.public_address)


def as_head(fake, cod):
    return {"aws": lambda: ec2.on_head(fake, cod, NAME), "azure": lambda: azure_head.group_command(fake),
            "gcp": lambda: gcp_head.as_head(fake, cod), "oci": lambda: oci_instance.head_of(fake, cod)}[fake.name]()


@each_cloud
def test_each_group_keeps_its_own_machines(cloud):
    fake, cod, _ = cloud
    first, second = fake.TYPES
    third = fake.FAST_TYPE or fake.GPU_TYPE[0]
    launch(cloud, {
        FIXED: {"nodes": 2, "node-type": second, "node-disk-size": 60, "spot": "yes" if fake.HAS_SPOT else "no"},
        ELASTIC: {"nodes": 1, "max-nodes": 4, "node-type": f"{first}, {second}", "node-disk-size": 70},
        FAST: {"nodes": 1, "node-type": third, "interconnect": "yes" if fake.FAST_TYPE else "no"}})
    fixed, elastic, fast = (FIXED, second, 60, fake.HAS_SPOT), (ELASTIC, first, 70, False), (FAST, third, 50, False)
    assert count_nodes(fake) == {fixed: 2, elastic: 1, fast: 1}
    if fake.name == "aws":
        assert ["PlacementGroup" in group.asked for group in fake.all("group")] == [False, False, True]
    if fake.name == "gcp":
        assert ["resourcePolicies" in each for each in fake.all("instances")] == [False] * 4 + [True]

    cluster = Cluster(cod, NAME)
    token = rotate_token(fake, cod)
    fake.settle()
    cluster.run("scale", 2, "--group", FAST, "--no-wait")
    fake.sold_out.add(first)
    with as_head(fake, cod) as head:
        head("grow", ELASTIC, 3)
        fake.settle()
        head("remove", members(fake, ELASTIC)[0].id)
    fake.sold_out.clear()
    assert count_nodes(fake) == {fixed: 2, (ELASTIC, second, 70, False): 2, fast: 2}
    assert [config_of(members(fake, group)[-1])["token"] for group in (ELASTIC, FAST)] == [token] * 2

    fake.settle()
    cluster.run("stop", "--yes")
    assert [machine.running for machine in fake.machines] == [False]
    starting = cod.spawn("cod", "start", NAME)  # which waits for a head that never boots
    until(lambda: "head" in Cluster(cod, NAME).record, pause=0.02)
    starting.terminate()
    starting.communicate(timeout=60)
    cluster.run("scale", 1, "--group", FIXED, "--no-wait")
    cluster.run("scale", 1, "--group", FAST, "--no-wait")
    assert count_nodes(fake) == {fixed: 1, fast: 1} and config_of(members(fake, FIXED)[0])["token"] == token

    shutil.rmtree(cod.home)
    fake.settle()
    cod.run("cod", "stop", NAME, "--provider", fake.name, "--yes")
    assert [machine.running for machine in fake.machines] == [False]
    cod.run("cod", "delete", NAME, "--provider", fake.name, "--yes")
    assert fake.resources() == [] and fake.machines == []


@pytest.mark.parametrize("name", ["azure"])
def test_a_name_that_the_cloud_cannot_take_is_refused(cloud):
    assert "hyphen" in launch(cloud, {"gpu-": {"nodes": 1}}, status=2).stderr
    assert cloud[0].exchanges == []
