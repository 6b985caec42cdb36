"""cod-image user-data --stock, and the package. No script is run here but for its assignments."""
import base64
import email
import gzip
import hashlib
import io
import json
import secrets
import subprocess
import tarfile

import pytest

from harness.cod import Cod
from harness.stock import read_script

URL = "https://example.org/cod.tar.xz?a=1&b=%20"


@pytest.fixture(scope="module")
def cod(module_scratch):
    return Cod(module_scratch / "state, 100% \"it's\":here")


def make(cod, provider, *words, role="compute", stock="debian13"):
    result = cod.json("cod-image", "user-data", "--cluster", "lab", "--role", role, "--provider", provider,
                      "--stock", stock, *words)
    assert result["size"] <= result["limit"]
    return result, base64.b64decode(result["base64"])


def refusal(cod, *words, cluster="lab"):
    return cod.run("cod-image", "user-data", "--cluster", cluster, "--role", "compute", *words, status=2).stderr


def test_the_package_is_embedded_where_it_fits_and_its_programs_run(cod, scratch):
    for role, programs in (("compute", ["cod-firstboot"]), ("head", ["cod-firstboot", "cod-head"])):
        result, user_data = make(cod, "qemu", role=role)
        script = read_script(user_data)
        package = base64.b64decode(script["embedded"])
        assert result["embedded"] and hashlib.sha256(package).hexdigest() == script["sha256"]
        with tarfile.open(fileobj=io.BytesIO(package)) as tar:
            assert not [name for name in tar.getnames() if "cloud-init-generator" in name or "resolv.conf" in name]
            tar.extractall(scratch / role)
        assert sorted(path.name for path in (scratch / role / "root/usr/sbin").iterdir()) == programs
        program = scratch / role / "root/usr/sbin" / programs[-1]
        assert b".debug_info" not in program.read_bytes()
        assert subprocess.run([program, "--version"], capture_output=True, check=True).stdout.startswith(b"cod")
    (own := scratch / "own.sh").write_text(f"#!/bin/sh\n# {secrets.token_hex(8192)}\n")
    for stock in ("debian13", "ubuntu2404"):
        assert make(cod, "gcp", "--user-data", own, stock=stock)[0]["embedded"]


@pytest.mark.parametrize("provider", ["aws", "oci"])
def test_elsewhere_a_stub_pins_the_package_that_cod_image_gives(cod, provider):
    sha256 = cod.json("cod-image", "package")["sha256"]
    node = read_script(make(cod, provider, "--head", "10.0.0.5")[1])
    assert (node["sha256"], node["head"], node["embedded"], node["host_key"]) == (sha256, "10.0.0.5:6810", "", "")
    assert read_script(make(cod, provider, "--package-url", URL)[1])["url"] == URL
    head = read_script(make(cod, provider, role="head")[1])
    assert (head["sha256"], head["host_key"]) == (sha256, head["config"]["ssh_host_key"]["private"])
    assert "--head ADDRESS or --package-url URL" in refusal(cod, "--provider", provider, "--stock", "debian13")


def test_a_cluster_keeps_pinning_its_package_whatever_cod_would_make_now(scratch):
    cod = Cod(scratch)
    with open(make(cod, "qemu")[0]["package"], "wb") as kept:
        kept.write(b"an earlier cod's")
    sha256 = hashlib.sha256(b"an earlier cod's").hexdigest()
    assert read_script(make(cod, "aws", "--head", "head")[1])["sha256"] == sha256
    assert cod.json("cod-image", "package", "--cluster", "lab")["sha256"] == sha256


def test_own_parts_go_to_cloud_init_or_where_there_is_none_into_the_script(cod, scratch):
    (script := scratch / "a.sh").write_text("#!/bin/sh\necho \"it's\" $HOME\nEND\n")
    (config := scratch / "b.yaml").write_text("#cloud-config\npackages: [git]\n")
    result, user_data = make(cod, "gcp", "--user-data", script, "--user-data", config, stock="ubuntu2404")
    message = email.message_from_bytes(gzip.decompress(user_data) if result["gzip"] else user_data)
    assert [part.get_content_type() for part in message.get_payload()] == \
        ["text/x-shellscript", "text/cloud-config", "text/x-shellscript"] and "script_key" not in result

    result, user_data = make(cod, "gcp", "--user-data", script)
    assert result["script_key"] == "startup-script" and user_data.startswith(b"#!/bin/sh\n")
    assert base64.b64decode(read_script(user_data)["own_scripts"]) == script.read_bytes()
    assert "b.yaml needs cloud-init" in refusal(cod, "--provider", "gcp", "--stock", "debian13", "--user-data", config)


def test_only_the_head_installs_the_database(cod):
    def features(role):
        result = cod.run("cod-image", "user-data", "--cluster", "rich", "--role", role, "--stock", "ubuntu2404",
                         "--with", "mpi", "--accounting", "--json")
        return read_script(base64.b64decode(json.loads(result.stdout)["base64"]))["features"]
    assert (features("head"), features("compute")) == ("mpi accounting", "mpi")


@pytest.mark.parametrize("words, said", [
    (["--stock", "rocky9"], "debian13 or ubuntu2404"),
    (["--stock", "debian13", "--with", "nvidia"], "replaces the kernel"),
    (["--stock", "debian13", "--package-url", "https://example.org/$(reboot)"], "a URL such as"),
    (["--stock", "debian13", "--package-url", "file:///etc/passwd"], "a URL such as"),
    (["--package-url", URL], "add --stock")])
def test_refusals_leave_no_record(cod, words, said):
    assert said in refusal(cod, *words, cluster="other") and not (cod.home / "clusters/other").exists()
