"""cm-cod's own example for each cloud, against a fake whose machines are real, and then that cluster's life."""
import json
import shutil

from harness import clouds
from harness.cod import Cluster, Cod, until

PASSWORD = "correct horse"


def idle(count):
    return {f"compute-{number}": "idle" for number in range(1, count + 1)}


@clouds.each_cloud
def test_from_the_cm_cod_line_to_an_empty_account(name, image, scratch):
    Cod(scratch).build("--provider", name)
    with clouds.hardware(scratch) as machines, clouds.fake_cloud(name, scratch, machines) as (fake, cod):
        flags, variables = fake.cm_cod_line()
        usual, cod.env = cod.env, {**cod.bare_env, **fake.overrides(), **variables}
        (scratch / f"cm-cod-{name}").symlink_to(cod.programs / f"cod-{name}")
        done = cod.run(scratch / f"cm-cod-{name}", "cluster", "create", "--on-error", "cleanup", "--wlm", "slurm",
                       "--nodes", 5, *flags, "--cluster-password", PASSWORD, "--license-product-key", "K-123",
                       "--name", "mycluster")
        assert "needs no licence key" in done.stderr
        [published] = fake.images()

        # Reaching the head takes no credentials.
        cod.env, cluster = cod.bare_env, Cluster(cod, "mycluster")
        assert sorted(cluster.exec("srun", "-N5", "hostname").split()) == list(idle(5))
        assert cluster.shell("srun sudo grep -c '^cod:.y' /etc/shadow") == "1\n"
        kept = done.stdout + done.stderr + "".join(path.read_text() for path in cod.home.rglob("*") if path.is_file())
        assert not [secret for secret in (*fake.secrets(), PASSWORD, "K-123") if secret in kept]

        cod.env = usual
        assert cod.json("cod-image", "publish", "--provider", name)["id"] == published and len(fake.images()) == 1
        assert cluster.exec("hostname", node="compute-2") == "compute-2\n"
        assert "as compute-2" in cluster.console("compute-2")
        fake.resize_by_hand(7)
        until(lambda: cluster.sinfo() == idle(7))

        job = cluster.submit("until [ -e done ]; do sleep .1; done", "--nodelist=compute-6", "--no-requeue")
        cluster.await_job(job, "RUNNING")
        fake.settle()
        cluster.run("scale", 2)
        assert set(cluster.sinfo()) == {"compute-1", "compute-6"} and len(fake.machines) == 3
        cluster.exec("touch", "done")
        cluster.await_job(job, "COMPLETED")

        queued = cluster.submit("srun cat done && hostname >ran", "--hold", "-N2")
        address = cluster.status()["head"]["public_address"]
        cod.run(f"cod-{name}", "cluster", "stop", "mycluster")
        assert [machine.running for machine in fake.machines] == [False]
        assert cluster.status()["state"] == "stopped"
        cod.run(f"cod-{name}", "cluster", "start", "mycluster")
        assert cluster.sinfo() == idle(2) and cluster.status()["head"]["public_address"] == address
        cluster.exec("scontrol", "release", queued)
        cluster.await_job(queued, "COMPLETED")

        shutil.rmtree(cod.home)
        fake.settle()
        [listed] = json.loads(cod.run(f"cod-{name}", "cluster", "list", "--json").stdout)
        assert (listed["name"], listed["nodes"]) == ("mycluster", 2)
        said = cod.run(f"cod-{name}", "cluster", "delete", "mycluster", "--yes").stderr
        assert fake.resources() == [] and fake.machines == []
        assert published in said and f"cod-image delete default --provider {name}" in said

        assert published in cod.run(f"cod-{name}", "image", "list").stdout
        cod.run("cod-image", "delete", "default", "--provider", name, "--yes")
        assert fake.images() == [] and fake.resources() == []
