"""The disks' own cloud-init, in a chroot, judges cod's user-data and the fake metadata services."""
import base64
import gzip
import json
import socket
import subprocess

import pytest

from fakes import metadata
from harness.cod import CACHE, Cod

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFkY2xSBTkLrPcAeqXsGYSYmXvKOzCFE7VnJvIMG0Bct me"

# What cloud-init does with user-data before it runs any module.
CONSUME = """
import sys
from cloudinit import handlers, helpers, user_data
from cloudinit.handlers import cloud_config, shell_script
class Paths(helpers.Paths):
    def get_ipath(self, name=None):
        return f"/run/{name}"
    get_ipath_cur = get_ipath
paths, registry = Paths({}), helpers.ContentHandlers()
chosen = [cloud_config.CloudConfigPartHandler(paths), shell_script.ShellScriptPartHandler(paths)]
for handler in chosen:
    registry.register(handler)
    handlers.call_begin(handler, None, "always")
handlers.walk(user_data.UserDataProcessor(paths).process(sys.stdin.buffer.read()), handlers.walker_callback,
              {"handlers": registry, "data": None, "excluded": [], "frequency": "once-per-instance"})
for handler in chosen:
    handlers.call_end(handler, None, "always")
"""

# A chroot has no firmware and needs no DHCP; the rest is the datasource as it is.
CRAWL = """
import base64, importlib, json, logging, sys
from unittest import mock
from cloudinit import distros, dmi, helpers
logging.basicConfig(level=logging.WARNING)
name, paths = sys.argv[1], helpers.Paths({})
dmi.is_container = lambda: False
config = {"system_info": {}, "users": ["default"]}
source = getattr(importlib.import_module(f"cloudinit.sources.{name}"), name)(
    config, distros.fetch("debian")("debian", {"default_user": {"name": "cod"}}, paths), paths)
source._setup_ephemeral_networking = mock.Mock()
source._is_ephemeral_networking_up = lambda: True
source.perform_dhcp_setup = False
assert source.ds_detect() and source._get_data()
print(json.dumps({"id": source.get_instance_id(), "keys": source.get_public_ssh_keys(),
                  "user-data": base64.b64encode(source.userdata_raw).decode()}))
"""
DATASOURCES = {"aws": "Ec2", "azure": "Azure", "gcp": "GCE", "oci": "Oracle"}


@pytest.fixture(scope="module")
def root(module_scratch):
    cod = Cod(module_scratch / "state")
    cod.build("--provider", "qemu")
    (file,) = (file for file in cod.json("cod-image", "inspect", "default")["files"] if file["provider"] == "qemu")
    root = module_scratch / "root"
    root.mkdir()
    subprocess.run(["tar", "-xf", CACHE / "bases" / f"{file['base']}.tar", "-C", root, "--exclude=./dev/*",
                    "--exclude=./boot", "--exclude=./usr/lib/modules"], check=True)
    (root / "dev/null").touch()
    (root / "etc/hosts").write_text(f"{metadata.ADDRESS} metadata.google.internal\n")
    return root


def inside(root, *command, input=b""):
    done = subprocess.run(["chroot", root, *command], input=input, capture_output=True, timeout=120,
                          env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def make(scratch, role, provider, *words):
    return Cod(scratch / "state").run("cod-image", "user-data", "--cluster", "lab", "--role", role,
                                      "--provider", provider, *words, input=b"").stdout


def assert_valid(root, path):
    assert f"Valid schema {path}" in inside(root, "cloud-init", "schema", "--config-file", path)


@pytest.mark.parametrize("role", ["head", "compute"])
@pytest.mark.parametrize("provider", ["qemu", *metadata.CLOUDS])
def test_the_schema_accepts_it(root, scratch, role, provider):
    (root / "run/user-data").write_bytes(make(scratch, role, provider))
    assert_valid(root, "/run/user-data")


def test_merging_loses_nobodys_files(root, scratch):
    script = "#!/bin/sh\necho 'déjà vu'\n" + "# so long that it is compressed\n" * 1000
    files = {"a.yaml": "#cloud-config\nwrite_files:\n- {path: /a, content: é}\n", "run.sh": script,
             "b.yaml": "#cloud-config\nwrite_files:\n- {path: /b, content: b}\n"}
    for name, text in files.items():
        (scratch / name).write_text(text, encoding="utf-8")
    user_data = make(scratch, "head", "aws", *(f"--user-data={scratch / name}" for name in files))
    assert gzip.decompress(user_data)

    inside(root, "python3", "-c", CONSUME, input=user_data)
    assert_valid(root, "/run/cloud_config")
    merged = json.loads(inside(root, "python3", "-c", "import json, yaml; "
                               "print(json.dumps(yaml.safe_load(open('/run/cloud_config', 'rb'))))"))["write_files"]
    assert [file["path"] for file in merged] == ["/a", "/b", "/etc/cod/node.json"]
    assert (merged[0]["content"], json.loads(merged[2]["content"])["role"]) == ("é", "head")
    assert (root / "run/scripts/002-run.sh").read_text(encoding="utf-8") == script


@pytest.fixture
def service():
    """On the sealed loopback, where a client's address is the one that it connects to."""
    with metadata.Service() as service:
        for address in metadata.ADDRESSES:
            subprocess.run(["ip", "address", "add", f"{address}/32", "dev", "lo"], check=True)
            service.serve(socket.create_server((address, 80)))
        yield service
    for address in metadata.ADDRESSES:
        subprocess.run(["ip", "address", "delete", f"{address}/32", "dev", "lo"], check=True)


@pytest.mark.parametrize("cloud", metadata.CLOUDS)
def test_the_real_datasource_accepts_the_fake(root, scratch, service, cloud):
    instance = service.add(cloud, metadata.ADDRESS, user_data=gzip.compress(make(scratch, "compute", cloud)),
                           tags={"cod-head": "10.0.0.5"}, ssh_keys=[KEY])
    service.instances[metadata.WIRE_SERVER] = instance
    (root / "sys/class/dmi/id").mkdir(parents=True, exist_ok=True)
    for file in metadata.SMBIOS_FIELDS:
        (root / "sys/class/dmi/id" / file).write_text(instance.dmi.get(file, "") + "\n")

    found = json.loads(inside(root, "python3", "-c", CRAWL, "DataSource" + DATASOURCES[cloud]))
    assert (found["id"], [key.strip() for key in found["keys"]]) == (instance.id, [KEY])
    assert base64.b64decode(found["user-data"]) == instance.user_data
    assert getattr(instance, "reports", ["Ready"]) == ["Ready"]
