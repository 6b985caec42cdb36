"""Projects: their groups and folders, through updates, a restart, a backup and a kept home."""
import pytest

from harness.cod import Cluster, until

NODES = ("compute-1", "compute-2")
USERS = "[user ada]\n{}\n[user bob]\n{}\n[user eve]\n"
WITH_LAB = "[project lab]\n[project old]\n" + USERS.format("projects = lab, old", "projects = lab")


def write(cod, text):
    cod.home.mkdir(exist_ok=True)
    (cod.home / "cluster.ini").write_text(f"[cluster]\nnodes = 2\n{text}")
    return cod.home / "cluster.ini"


def update(cluster, text, status=0):
    return cluster.run("update", "--config", write(cluster.cod, text), "--yes", status=status).stderr


def job(cluster, user, script, node=NODES[0]):
    return cluster.exec("srun", "-w", node, "sh", "-ec", script, user=user)


def can_read(cluster, user, path):
    """In a login and in a job alike."""
    script = f"cat {path} >/dev/null 2>&1 && echo yes || echo no"
    [answer] = {cluster.shell(script, user=user), job(cluster, user, script)}
    return answer == "yes\n"


def group(cluster, name, node=None):
    return cluster.exec("getent", "group", name, node=node, status=None).strip().split(":")[2:]


@pytest.fixture(scope="module")
def cluster(module_cod):
    """It has no project at first."""
    module_cod.run("cod-launch", "--name", "lab", "--config", write(module_cod, USERS.format("", "")))
    return Cluster(module_cod, "lab")


@pytest.mark.parametrize("text, reason", [
    ("[project sudo]\n", "have a group sudo already"),
    ("[project ada]\n[user ada]\n", "the user ada has a group of that name"),
    ("[project a]\ngid = 3000\n[user ada]\nuid = 3000\n", "gid 3000 is ada's"),
    ("[project a]\ngid = 3000\n[project b]\ngid = 3000\n", "gid 3000 is a's"),
    ("[user ada]\nprojects = a\n", "has no project a"),
    ("share = /srv:/projects/data\n[project a]\n", "overlaps the projects' folders"),
])
def test_a_file_is_refused_at_its_line(cod, text, reason):
    said = cod.run("cod-launch", "--dry-run", "--config", write(cod, text), status=2).stderr
    assert reason in said and "cluster.ini:" in said


def test_what_is_anothers_is_not_taken(cluster):
    cluster.shell("mkdir -p /projects/mine; groupadd -g 50001 licence", user="root")
    assert "a /projects that cod did not make" in update(cluster, WITH_LAB, status=1)
    cluster.shell("rmdir /projects/mine", user="root")

    assert "has a group of that name" in update(cluster, WITH_LAB + "[project licence]\n", status=1)
    assert "is or was licence's" in update(cluster, WITH_LAB + "[project x]\ngid = 50001\n", status=1)
    assert group(cluster, "lab") == []


def test_machines_that_an_earlier_release_started_get_no_projects_on_their_root_disks(cluster):
    cluster.shell("mount --mkdir --bind /srv/cod-home/projects /mnt/aside; umount /srv/cod-home/projects", user="root")
    assert "run 'cod stop' and 'cod start' first" in update(cluster, WITH_LAB, status=1)
    assert cluster.exec("find", "/projects", "/srv/cod-home/projects", "-mindepth", "1") == ""
    cluster.shell("mount --bind /mnt/aside /srv/cod-home/projects; umount /mnt/aside", user="root")


def test_a_running_cluster_gains_a_folder_that_only_members_share(cluster):
    assert job(cluster, "ada", "id -Gn") == "ada\n"
    machines = {node["name"]: node["pid"] for node in cluster.status()["nodes"]}
    update(cluster, WITH_LAB)
    assert {node["name"]: node["pid"] for node in cluster.status()["nodes"]} == machines
    assert [group(cluster, "lab", node) for node in (None, *NODES)] == [["50002", "ada,bob"]] * 3

    job(cluster, "ada", "umask 077; cd /projects/lab; mkdir sub; echo ada >sub/note; echo past >../old/note")
    job(cluster, "bob", "cd /projects/lab; echo bob >>sub/note; touch sub/more", node=NODES[1])
    assert cluster.exec("cat", "/projects/lab/sub/note", user="ada") == "ada\nbob\n"
    assert cluster.exec("stat", "-c", "%U %G", "/projects/lab/sub/more", user="ada") == "bob lab\n"
    assert not can_read(cluster, "eve", "/projects/lab/sub/note")
    assert update(cluster, WITH_LAB + "[mount /projects]\ntype = tmpfs\nsource = x\n", status=2).count("cannot change")


def test_a_change_of_members_counts_at_once(cluster):
    def set_projects(*words):
        cluster.cod.run("cod", "user", "add", "lab", "eve", *words)

    set_projects("--projects", "lab,old")
    assert can_read(cluster, "eve", "/projects/lab/sub/note")

    # This job has the group, and keeps it.
    script = "touch began; until [ -e go ]; do sleep .1; done; cat /projects/lab/sub/note >got 2>&1; mv got read"
    cluster.exec("sbatch", "--wrap", script, user="eve")
    until(lambda: "began" in cluster.exec("ls", user="eve"))
    set_projects("--projects", "old")
    cluster.exec("touch", "go", user="eve")
    assert "Permission denied" in until(lambda: cluster.exec("cat", "read", user="eve", status=None))
    assert job(cluster, "eve", "id -Gn") == "eve old\n"

    set_projects("--projects", "lab,old")
    assert can_read(cluster, "eve", "/projects/lab/sub/note")


def test_a_removed_project_is_closed_and_its_gid_stays_its_own(cluster):
    [old_gid, _] = group(cluster, "old")
    cluster.shell("install -d -m 750 -o ada -g lab /projects/archive", user="root")
    text = "[project new]\n[project lab]\n" + USERS.format("projects = lab, new", "projects = lab")
    update(cluster, text)
    assert [group(cluster, "old", node) for node in (None, *NODES)] == [[]] * 3
    assert group(cluster, "lab")[0] == "50002" and int(group(cluster, "new")[0]) > int(old_gid)
    assert cluster.shell("stat -c %a /projects/old; cat /projects/old/note", user="root") == "2700\npast\n"
    assert cluster.exec("stat", "-c", "%a %U", "/projects/archive") == "750 ada\n"
    cluster.exec("rmdir", "/projects/archive", user="root")
    said = cluster.cod.run("cod", "user", "add", "lab", "old", "--uid", old_gid, status=1).stderr
    assert "is or was project old's" in said


def test_a_project_whose_folder_is_renamed_keeps_its_gid(cluster):
    before = group(cluster, "new")
    cluster.exec("mv", "/projects/new", "/projects/next", user="root")
    update(cluster, "[project next]\n[project lab]\n" + USERS.format("projects = lab, next", "projects = lab"))
    assert group(cluster, "next", NODES[0]) == before


def test_quotas_that_cannot_be_enforced_are_not_shown_as_if_they_were(cluster):
    text = "[project lab]\ndisk-quota = 1\n" + USERS.format("projects = lab", "projects = lab")
    warning = "Disk quotas are not enforced, because this cluster has no home volume"
    assert "disk_quotas_not_enforced" not in cluster.status()
    assert warning in cluster.cod.run("cod-launch", "--dry-run", "--config", write(cluster.cod, text)).stderr
    assert warning in update(cluster, text)
    assert warning in cluster.cod.run("cod", "user", "add", "lab", "eve", "--disk-quota", 1).stderr

    cluster.exec("cod-head", "chores", "disks", user="root")
    [home] = cluster.status()["disks"]
    assert home["kind"] == "home" and 0 < home["used_bytes"] <= home["limit_bytes"]
    for said in (cluster.run("status").stdout, cluster.exec("disk-quota", user="ada")):
        assert warning in said and "The disk for /home is" in said


def test_projects_last_through_a_restart_a_backup_and_a_kept_home(cluster):
    cod = cluster.cod
    cluster.run("stop", "--yes")
    backup = cod.json("cod", "backup", "create", "lab")["id"]
    cluster.run("start")
    assert can_read(cluster, "bob", "/projects/lab/sub/note")
    cluster.run("delete", "--keep-home", "--yes")

    text = "[project other]\n[project old]\n" + USERS.format("", "projects = old")
    cod.run("cod-launch", "--name", "heir", "--home-from", "lab", "--config", write(cod, text), "--nodes", 1)
    heir = Cluster(cod, "heir")
    assert [group(heir, name)[0] for name in ("old", "other")] == ["50003", "50005"]
    assert job(heir, "bob", "echo present >>/projects/old/note; cat /projects/old/note") == "past\npresent\n"
    assert heir.exec("stat", "-c", "%a", "/projects/lab") == "2700\n"
    heir.run("delete", "--yes")

    cod.run("cod-launch", "--name", "copy", "--from-backup", backup, "--config", write(cod, WITH_LAB), "--nodes", 0)
    copy = Cluster(cod, "copy")
    copy.shell("umask 077; echo again >/projects/lab/sub/later", user="ada")
    assert copy.shell("cd /projects/lab/sub; echo too >>later; cat note later", user="bob") == "ada\nbob\nagain\ntoo\n"


def test_on_a_file_server_only_missing_folders_are_made(cod):
    """The hook stands in for the server, and finds the groups there already."""
    mount = "[mount /projects]\ntype = none\nsource = /srv/site\noptions = bind\n"
    path = write(cod, f"head-hook = hook\n{mount}[project lab]\n[project old]\n[user ada]\nprojects = lab\n")
    (cod.home / "hook").write_text("install -d -m 750 -g old /srv/site/old\n")
    cod.run("cod-launch", "--name", "site", "--config", path, "--nodes", 0)
    said = Cluster(cod, "site").shell("cd /srv/site; touch lab/mine; stat -c '%n %a %G' *", user="ada")
    assert said == "lab 2770 lab\nold 750 old\n"
