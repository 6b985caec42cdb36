"""--dry-run, the question before a launch, and the commands that change nothing."""
import os
import pathlib
import pty
import socket

from harness.clouds import each_cloud, launch_words
from harness.cod import until


@each_cloud
def test_it_needs_no_credentials(cloud):
    fake, cod, _ = cloud
    cod.env = {**cod.bare_env, **fake.overrides()}
    done = cod.run("cod-launch", "--provider", fake.name, "--dry-run")
    assert f"5 machines of type {fake.TYPES[0]}" in done.stdout and "would be created" in done.stdout
    assert "nothing was checked" in done.stderr
    assert fake.exchanges == []
    cod.assert_nothing_left()


@each_cloud
def test_with_credentials_it_checks_and_gives_the_price(cloud):
    fake, cod, _ = cloud
    plan = cod.json("cod-launch", "--provider", fake.name, "--dry-run")
    assert plan["checked"] and plan["warnings"] == []
    head, nodes = (machines["dollars_per_hour"] for machines in plan["machines"])
    costs = {cost["part"]: cost["dollars_per_hour"] for cost in plan["costs"]}
    assert abs(costs["machines"] - head - 5 * nodes) < 1e-9 and nodes > 0 and costs["disks"] > 0
    assert abs(plan["dollars_per_hour"] - sum(costs.values())) < 1e-9
    assert ("public addresses" in costs) == (fake.name != "oci"), "only OCI's are free"
    assert "does not include" in cod.run("cod-launch", "--provider", fake.name, "--dry-run").stdout
    if fake.HAS_SPOT:
        spot = cod.json("cod-launch", "--provider", fake.name, "--dry-run", "--spot")
        assert 0 < spot["machines"][1]["dollars_per_hour"] < nodes
    agreed = cod.json("cod-launch", "--provider", fake.name, "--dry-run", "--price", "0.125")
    assert [machines["dollars_per_hour"] for machines in agreed["machines"]] == [head, 0.125]
    cod.run("cod-launch", "--provider", fake.name, "--dry-run", "--node-type", "no-such-type", status=2)
    assert fake.resources() == []
    cod.assert_nothing_left()


@each_cloud
def test_a_cloud_that_does_not_answer_is_a_warning(cloud):
    fake, cod, _ = cloud
    with socket.create_server(("127.0.0.1", 0)) as silent:
        endpoint = "http://%s:%d" % silent.getsockname()
        done = cod.run("cod-launch", "--provider", fake.name, "--dry-run", "--endpoint", endpoint)
    assert "cannot be reached" in done.stderr and "would be created" in done.stdout


@each_cloud
def test_on_a_terminal_a_launch_asks_once_with_its_secrets_wiped(cloud):
    fake, cod, image = cloud
    terminal, its_end = pty.openpty()
    argv = cod.argv("cod-launch", *launch_words(fake, image, "--cluster-password", "hunter2"))
    pid = os.posix_spawn(argv[0], argv, cod.env, file_actions=[(os.POSIX_SPAWN_DUP2, its_end, fd) for fd in range(3)])
    seen = []
    until(lambda: seen.append(os.read(terminal, 4096)) or b"[y/N]" in b"".join(seen))
    assert b"would be created" in b"".join(seen)
    assert b"hunter2" not in pathlib.Path(f"/proc/{pid}/cmdline").read_bytes()
    os.write(terminal, b"n\n")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 1
    assert fake.resources() == []


@each_cloud
def test_types_and_config(cloud, scratch):
    fake, cod, _ = cloud
    types = {each["name"]: each for each in cod.json(f"cod-{fake.name}", "instancetype", "list")}
    assert all(types[name]["cpus"] > 0 and types[name]["memory_mib"] > 0 for name in fake.TYPES)
    (scratch / "password").write_bytes(b"hunter2\r\n")
    dump = cod.run(f"cod-{fake.name}", "config", "dump", "--cluster-password-file", scratch / "password",
                   env={"COD_AWS_SECRET_KEY": "hunter3"}).stdout
    assert f"provider = {fake.name} " in dump and dump.count("(hidden)") == 2 and "hunter" not in dump


@each_cloud
def test_an_existing_subnet_is_used_and_left_alone(cloud):
    fake, cod, image = cloud
    subnet = fake.add_subnet()
    for _ in range(2):
        cod.run("cod-launch", *launch_words(fake, image, "--subnet", subnet))
        assert len(fake.machines) == 3
        cod.run("cod", "delete", "--yes")
        assert fake.resources() == []
