"""Machines with no seed learn everything from their cloud's metadata service."""
import gzip
import json
import shlex

import pytest

from fakes import metadata
from fakes.metadata import CUT, DROPPED, EXPIRED, OVERSIZED, TRUNCATED
from harness import cloud_machine
from harness.cod import BRIDGE_ADDRESS, HEAD_ADDRESS, until

TAGGED = {"cod-head": HEAD_ADDRESS}
# Where each cloud keeps the user-data.
USER_DATA = {"aws": "user-data", "azure": "compute", "gcp": "instance/attributes/$", "oci": "instance"}
PROBE = """import socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), 20)
    print("open")
except ConnectionRefusedError:
    print("refused")
"""

each_cloud = pytest.mark.parametrize("cloud", metadata.CLOUDS)


class Lab:
    def __init__(self, cluster, service):
        self.cluster, self.service, self.booted = cluster, service, []

    def instance(self, cloud, *words, tags=TAGGED):
        user_data = self.cluster.cod.run("cod-image", "user-data", "--cluster", self.cluster.name, "--role", "compute",
                                         "--provider", cloud, *words, input=b"").stdout
        return cloud_machine.new_instance(self.service, cloud, user_data=user_data, tags=tags)

    def boot(self, instance, **options):
        self.booted.append(instance.id)
        cloud_machine.boot(self.cluster, instance, **options)

    def join(self, instance, **options):
        self.boot(instance, **options)
        return self.cluster.await_state(instance.id, "idle")["name"]

    def await_words(self, instance, words):
        until(lambda: words in self.cluster.console(instance.id))


@pytest.fixture(scope="module")
def cluster(module_cod):
    return module_cod.launch(nodes=0)


@pytest.fixture
def lab(cluster):
    with cloud_machine.metadata_service(cluster) as service:
        lab = Lab(cluster, service)
        yield lab
        until(lambda: cluster.control("remove", instances=lab.booted)[0]["left"] == 0)
        assert service.strangers == []


@each_cloud
def test_a_node_joins_by_metadata_alone_and_never_through_a_proxy(lab, cloud):
    """A cloud has no multicast, and a LAN can have two clusters."""
    instance = lab.instance(cloud)
    no_multicast = "nft 'add table ip quiet; add chain ip quiet out { type filter hook output priority 0; }; " \
                   "add rule ip quiet out ip daddr 224.0.0.0/4 counter drop'"
    with cloud_machine.listen_on_bridge(lab.cluster, BRIDGE_ADDRESS, 3128) as proxy:
        name = lab.join(instance, before=f"{no_multicast}; export {{http,https,all}}_proxy={BRIDGE_ADDRESS}:3128")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert lab.cluster.exec("srun", "-w", name, "hostname") == f"{name}\n"
    assert "counter packets 0 " in lab.cluster.exec("nft", "list", "table", "ip", "quiet", node=name, user="root")
    assert set(instance.statuses()) <= {200, 404}
    assert getattr(instance, "reports", ["Ready"]) == ["Ready"]


def test_a_whole_cluster_comes_from_user_data(lab):
    def instance(cloud, role, **facts):
        made = lab.cluster.cod.run("cod-image", "user-data", "--cluster", "apart", "--role", role, "--provider", cloud,
                                   input=b"", env={"COD_HOME": str(lab.cluster.cod.home.parent / "apart")})
        return cloud_machine.new_instance(lab.service, cloud, user_data=made.stdout, **facts)
    head = instance("azure", "head")
    node = instance("gcp", "compute", tags={"cod-head": head.address})
    lab.boot(node)
    lab.boot(head)
    lab.await_words(node, "boot complete")
    assert lab.cluster.exec("srun", "hostname", "-i", node=head.id).split() == [node.address]
    assert head.reports == ["Ready"]


@each_cloud
def test_throttling_server_errors_and_truncated_replies_are_retried(lab, cloud):
    instance = lab.instance(cloud)
    faults = [429, 503, TRUNCATED, *{"aws": [DROPPED], "azure": [410], "gcp": [CUT], "oci": [404]}[cloud]]
    instance.fail(USER_DATA[cloud], *faults)
    lab.join(instance)
    assert instance.statuses(USER_DATA[cloud])[:5] == [*faults, 200]


def test_an_expired_token_is_renewed(lab):
    instance = lab.instance("aws")
    instance.fail("token", 503)
    instance.fail("cod-head", EXPIRED)
    lab.join(instance)
    assert instance.statuses("token") == [503, 200, 200]
    assert instance.statuses("cod-head") == [401, 200]


def test_the_ready_report_is_retried(lab):
    instance = lab.instance("azure")
    instance.fail("^/machine/$", 500)
    instance.fail("^/machine$", 429)
    lab.join(instance)
    assert (instance.statuses("^/machine"), instance.reports) == ([500, 200, 429, 200], ["Ready"])


def test_a_network_that_comes_up_late_is_waited_for(lab):
    instance = lab.instance("gcp")
    lab.boot(instance, before=f"ip route delete {metadata.ADDRESS}")
    lab.await_words(instance, "trying again")
    lab.cluster.exec("ip", "route", "add", metadata.ADDRESS, "via", BRIDGE_ADDRESS, node=instance.id, user="root")
    lab.cluster.await_state(instance.id, "idle")


@each_cloud
def test_a_tag_may_appear_late_and_be_put_right(lab, cloud):
    instance = lab.instance(cloud, tags={})
    lab.boot(instance)
    lab.await_words(instance, "set cod-head to its address")
    instance.tags["cod-head"] = "http://head/"
    lab.await_words(instance, "cod-head is 'http://head/'")
    del instance.tags["cod-head"]
    getattr(instance, "freeform_tags", instance.tags)["cod-head"] = f" {HEAD_ADDRESS}\n"
    lab.cluster.await_state(instance.id, "idle")


@pytest.mark.parametrize("address, tags", [(HEAD_ADDRESS, {}), ("10.77.99.99", TAGGED)], ids=["no-tag", "tag-wins"])
def test_the_address_in_the_user_data_counts_where_there_is_no_tag(lab, address, tags):
    instance = lab.instance("aws", "--head", address, tags=tags)
    lab.join(instance)
    assert f"joined the head at {HEAD_ADDRESS}" in lab.cluster.console(instance.id)


@each_cloud
def test_gzip_is_unpacked(lab, cloud):
    instance = lab.instance(cloud)
    instance.user_data = gzip.compress(instance.user_data)
    assert lab.join(instance).startswith("compute-")


@each_cloud
def test_an_oversized_reply_is_refused(lab, cloud):
    instance = lab.instance(cloud)
    instance.fail(USER_DATA[cloud], OVERSIZED)
    lab.boot(instance)
    lab.await_words(instance, "the reply is larger than the limit")


def test_a_service_that_is_turned_off_is_not_asked_again(lab):
    instance = lab.instance("aws")
    instance.fail("token", 403)
    lab.boot(instance)
    lab.await_words(instance, "turn the metadata service on")
    assert instance.statuses() == [403]


def test_no_service_is_contacted_unless_dmi_names_its_cloud(lab):
    instance = lab.instance("azure")
    instance.dmi["chassis_asset_tag"] = "any other Hyper-V guest"
    lab.boot(instance)
    lab.await_words(instance, "no cloud that cod knows")
    assert instance.exchanges == []


def seed_script(config):
    return f"echo {shlex.quote(json.dumps(config))} >/etc/cod/node.json"


def test_a_seed_that_names_its_instance_decides_alone(lab):
    instance = lab.instance("aws")
    lab.join(instance, before=seed_script(lab.cluster.node_config(instance=instance.id)))
    assert instance.exchanges == []


@pytest.mark.parametrize("has_user_data", [True, False])
def test_a_seed_from_cloud_init_does_not_hide_the_cloud(lab, has_user_data):
    instance = lab.instance("oci")
    instance.user_data = instance.user_data if has_user_data else None
    seed = lab.cluster.node_config(discovery="metadata", head="", group="stale" if has_user_data else "compute")
    name = lab.join(instance, before=seed_script(seed))
    assert lab.cluster.exec("python3", "-c", PROBE, metadata.ADDRESS, 80, node=name) == "refused\n"


@each_cloud
def test_a_job_cannot_reach_the_service_but_can_reach_dns(lab, cloud):
    """Secrets in user-data must be out of a job's reach."""
    instance = lab.instance(cloud)
    name = lab.join(instance)
    for address in metadata.ADDRESSES if cloud == "azure" else [metadata.ADDRESS]:
        with cloud_machine.listen_on_bridge(lab.cluster, address, 53):
            said = [lab.cluster.exec("srun", "-w", name, "python3", "-c", PROBE, address, port) for port in (80, 53)]
        assert said == ["refused\n", "open\n"]
        assert lab.cluster.exec("python3", "-c", PROBE, address, 80, node=name, user="root") == "open\n"


def test_the_guard_replaces_an_earlier_one(lab):
    name = lab.join(lab.instance("aws"), before="nft 'add table inet cod_metadata; add chain inet cod_metadata output "
                    "{ type filter hook output priority 0; }; add rule inet cod_metadata output tcp dport 80 accept'")
    assert lab.cluster.exec("python3", "-c", PROBE, metadata.ADDRESS, 80, node=name) == "refused\n"


@pytest.mark.parametrize("cloud, address", [("aws", "fd00:ec2::254"), ("gcp", "fd20:ce::254"),
                                            ("oci", "fd00:c1::a9fe:a9fe")])
def test_the_guard_covers_ipv6(lab, cloud, address):
    """The bridge carries no IPv6, so the listener is on the machine itself."""
    listen = f"import socket, time; s = socket.create_server(('{address}', 80), family=socket.AF_INET6); " \
             "open('/run/listening', 'w'); time.sleep(600)"
    name = lab.join(lab.instance(cloud), before=f"""
        echo 0 >/proc/sys/net/ipv6/conf/lo/disable_ipv6; ip address add {address} dev lo nodad
        python3 -c "{listen}" & timeout 30 sh -c 'until [ -e /run/listening ]; do sleep .02; done'""")
    said = [lab.cluster.exec("python3", "-c", PROBE, address, 80, node=name, user=user) for user in ("cod", "root")]
    assert said == ["refused\n", "open\n"]
