"""The cluster file and the layers around it. No cluster is started."""
import json
import re

import pytest

from harness.cod import ROOT, Cod

KEYS = [f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letter * 43}" for letter in "AB"]
LAB = f"""\
[cluster]
name = lab
accounting = yes
tag = course=cs 101
tag = "room=lab #2"
[head]
hook = setup.sh
disk-size = 100
[group ipu]
gres = vipu:pod64:no_consume:64
[group teaching-gpu]
nodes = 2
max-nodes = 32
node-type = g5.xlarge, g6.xlarge
spot = yes
time-limit = 1:00:00
default = yes
hook = setup.sh
[group burst]
max-nodes = 4
[user student1]
ssh-key = keys/student1.pub
ssh-key = {KEYS[1]} me@desk
max-jobs = 20
[user student2]
[mount /lustre/a-path-that-is-longer-than-fifty-bytes/scratch]
type = lustre
source = 10.0.0.4@tcp:/lustrefs
[slurm]
PropagateResourceLimitsExcept = MEMLOCK
"""


class Desk:
    """A user with a home, who runs cod in another folder than the file's."""

    def __init__(self, folder):
        self.folder, self.file, self.cod = folder, folder / "lab.ini", Cod(folder / "state")
        self.cod.env.update(HOME=str(folder / "home"), XDG_CONFIG_HOME="")
        self.write("setup.sh", "#!/bin/sh\n")
        self.write("keys/student1.pub", f"{KEYS[0]}\n")

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def defaults(self, text):
        return self.write("home/.config/cod/cod.ini", text)

    def run(self, text, *words, **options):
        return self.cod.run(*words, "--config", self.write("lab.ini", text), **options)

    def read(self, text, *flags):
        spec = json.loads(self.run(text, "cod", "config", "--json", *flags).stdout)
        self.origins = spec.pop("origins")
        return spec


@pytest.fixture
def desk(scratch):
    return Desk(scratch)


def test_every_section(desk):
    spec = desk.read(LAB)
    hook = {"name": "setup.sh", "text": "#!/bin/sh\n"}
    assert (spec["name"], spec["accounting"], spec["head-disk-size"], spec["head-hook"]) == ("lab", True, 100, hook)
    assert spec["tag"] == ["course=cs 101", "room=lab #2"]
    assert [(each["name"], each["nodes"]) for each in spec["groups"]] == [("ipu", 5), ("teaching-gpu", 2), ("burst", 0)]
    assert spec["groups"][1]["node-type"] == ["g5.xlarge", "g6.xlarge"] and spec["groups"][1]["hook"] == hook
    assert spec["users"] == [{"name": "student1", "ssh-key": KEYS, "max-jobs": 20},
                             {"name": "student2"}]
    assert spec["mounts"] == [{"path": "/lustre/a-path-that-is-longer-than-fifty-bytes/scratch", "type": "lustre",
                               "source": "10.0.0.4@tcp:/lustrefs", "options": "defaults"}]
    assert spec["slurm"] == {"PropagateResourceLimitsExcept": "MEMLOCK"}
    assert desk.origins["users"]["student1"]["ssh-key"] == [f"{desk.file}:22", f"{desk.file}:23"]


def test_untidy_files_read_the_same(desk):
    tidy = desk.read(LAB)
    for text in ["\ufeff" + LAB.replace("\n", "\r\n"), LAB.replace("\n", "\r"), LAB.replace("\n", " \n\n\t"),
                 LAB.replace("\n", " # it's so\n; " + "long " * 9000 + "\n"), LAB.replace("\n", "\t; \"so\"\n").strip(),
                 LAB.replace(" = ", "="), re.sub(r'(?m)= ([^"\n]*)$', r"= '\1' # so", LAB),
                 LAB.replace("g5.xlarge, g6.xlarge", '"g5.xlarge", "g6.xlarge"'), LAB.replace("yes", "On"),
                 LAB.replace("[group ipu]", '[ GROUP  "ipu" ]').replace("max-", "Max_").replace("= lustre", "= Lustre"),
                 LAB.encode() + b"# caf\xe9\n"]:
        assert desk.read(text) == tidy, text[:200]
    spec = desk.read(f"[cluster]\nprovider = AWS\naws-region = eu-west-1\ntag = a=b#c;d\n[slurm]\nA = {'x' * 4000}")
    assert (spec["provider"], spec["region"], spec["tag"]) == ("aws", "eu-west-1", ["a=b#c;d"])
    assert spec["slurm"] == {"A": "x" * 4000}


def test_layers(desk):
    defaults = desk.defaults("[cluster]\nname = mine\nlease = 9\ntimeout = 9\nnode-disk-size = 9\ntag = a=b\n"
                             "[slurm]\nkillwait = 1\nWaitTime = 2\n")
    assert desk.cod.json("cod", "config")["name"] == "mine"
    spec = desk.read("[cluster]\nname = lab\nlease = 8\nspot = yes\ntag = c=d\n[group a]\n[group b]\ndefault = yes\n"
                     "nodes = 1\nnode-disk-size = 8\n[slurm]\nKillWait = 3\n", "--lease", 7, "--nodes", 7)
    assert (spec["name"], spec["lease"], spec["timeout"], spec["tag"]) == ("lab", 7, 9, ["c=d"])
    assert [(each["nodes"], each["node-disk-size"], each.get("spot")) for each in spec["groups"]] == [
        (5, 9, None), (7, 8, True)]
    assert spec["slurm"] == {"KillWait": "3", "WaitTime": "2"}
    assert [desk.origins[key] for key in ("image", "timeout", "name", "lease")] == [
        "default", f"{defaults}:4", f"{desk.file}:2", "--lease"]
    for text in ("[group a]\n", "[cluster]\ndefault = yes\n"):
        desk.defaults(text)
        assert f"{defaults}:" in desk.cod.run("cod", "config", status=2).stderr


def test_paths_and_secrets(desk):
    desk.write("home/key.pub", KEYS[1])
    desk.write("password", "hunter2\n")
    text = ("[cluster]\nssh-pub-key-path = ~/key.pub\ngcp-key-file = key.json\ncluster-password-file = password\n"
            "aws-secret-key = hunter3\n")
    spec = desk.read(text)
    assert spec["ssh-pub-key-path"] == KEYS[1:] and spec["gcp-key-file"] == str(desk.folder / "key.json")
    assert spec["cluster-password"] == spec["aws-secret-key"] == "(hidden)"
    shown = desk.run(text, "cod", "config").stdout
    assert "hunter" not in shown and "$y$" not in shown and "cluster-password" not in desk.read(shown)


def test_what_is_printed_reads_back(desk):
    shown = desk.run(LAB, "cod", "config", "--lease", "2m").stdout
    assert re.search(r"(?m)^lease = 2m +# --lease$", shown) and re.search(r"(?m)^name = lab +# .*lab.ini:2$", shown)
    assert desk.read(shown) == desk.read(LAB, "--lease", "2m")


@pytest.mark.parametrize("text, line, said", [
    ("[group a]\nmax-node = 3", 2, "did you mean 'max-nodes'?"),
    ("[group a]\ndisk-size = 9", 2, "did you mean 'node-disk-size', or to put it in [head]?"),
    ("[user a]\n\r\nnodes = 3", 3, "[group NAME]"),
    ("[grop a]", 1, "did you mean 'group'?"),
    ("[user a]\ncolour = 3", 2, "there is no key 'colour' in [user NAME]; use one of: "),
    ("[cluster]\ncolour = 3", 2, "there is no key 'colour' in [cluster]; the keys are named like"),
    ("[cluster]\nnmae = lab", 2, "there is no key 'nmae' in [cluster]; did you mean 'name'?"),
    ("[queue a]", 1, "there is no section 'queue'; use one of: [cluster], [head], "),
    ("[group]", 1, "[group NAME]"),
    ("[group Big]", 1, "is not a valid name for a group"),
    ("[group a", 1, "expected a heading"),
    ("name = lab", 1, "needs a section"),
    ("[cluster]\ncluster-password hunter2\nname = lab", 2, "expected key = value"),
    ("[cluster]\nname =", 2, "no value"),
    ("[cluster]\nname = 'lab", 2, "not closed"),
    ("[cluster]\nname = \u201clab\u201d", 2, "curly"),
    ("[slurm]\nKillWait =\u00a01", 2, "no-break space"),
    (f"[cluster]\nname = {'x' * 20000}", 2, "limit"),
    ("[cluster]\nregion = a\nAWS_region = b", 3, "lab.ini:2 already"),
    ("[cluster]\nhead-disk-size = 9\n[head]\ndisk-size = 9", 4, "lab.ini:2 already"),
    ("[cluster]\nnodes = 1\n[group a]\nnodes = 2", 4, "lab.ini:2 too"),
    ("[user a]\n[USER a]", 2, "lab.ini:1; merge"),
    ("[slurm]\nKillWait = 1\nkillwait = 2", 3, "lab.ini:2 already"),
    ("[group a]\ndefault = yes\n[group b]\ndefault = yes", 4, "lab.ini:2"),
    ("[cluster]\nhook = setup.sh", 2, "head-hook"),
    ("[cluster]\nspot = maybe", 2, "yes or no"),
    ("[cluster]\nprovider = awz", 2, "awz"),
    ("[head]\nhook = missing.sh", 2, "missing.sh"),
    ("[cluster]\nslurm-file = setup.sh\nslurm-file = setup.sh", 2, "two files"),
    ("[group a]\nmax-nodes = 2\nnodes = 3", 3, "above the maximum"),
    ("[group a]\ngres = gpu:99", 2, "up to 64"),
    ("[user a]\nmax-jobs = 1", 2, "accounting = yes"),
    ("[user a]\nuid = 3000\n[user b]\nuid = 3000", 4, "is a's"),
    ("[mount /a]\ntype = nfs", 1, "a type and a source"),
    ("[mount /a]\nsource = a:/b /etc", 2, "no space"),
    ("[slurm]\nKillWait = '1 # 2'", 2, "end its line"),
    ("[slurm]\nInclude = /etc/passwd", 2, "set by cod"),
], ids=lambda value: str(value)[:30])
def test_refusals(desk, text, line, said):
    error = desk.run(text, "cod-launch", "--dry-run", status=2).stderr
    assert error.startswith(f"cod-launch: {desk.file}:{line}: ") and said in error and "hunter2" not in error
    assert not desk.cod.home.exists()


@pytest.mark.parametrize("words, said", [
    (["cod-launch", "--ndoes=3"], "there is no option --ndoes (did you mean '--nodes'?); see"),
    (["cod-launch", "--colour=3"], "there is no option --colour; see"),
    (["cod-launch", "--provider", "azur"], "there is no provider 'azur'; did you mean 'azure'?"),
    (["cod-launch", "--provider", "moon"], "there is no provider 'moon'; use one of: "),
    (["cod", "types", "--provider", "moon"], "there is no cloud 'moon'; name a cloud with --provider: aws"),
    (["cod-image", "build", "--with", "container"], "there is no feature 'container'; did you mean 'containers'?"),
    (["cod-image", "build", "--with", "lustre"], "there is no feature 'lustre'; use one of: "),
    (["cod-aws", "cluster", "grow"], "there is no command 'cluster grow'"),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_only_a_close_word_is_suggested(desk, words, said):
    assert said in desk.cod.run(*words, status=2).stderr


def test_files_that_are_no_cluster_files(desk):
    for text, said in [("# nothing\n", "has no sections"), (LAB.encode("utf-16"), "UTF-16")]:
        assert said in desk.run(text, "cod", "doctor", status=2).stderr
    assert "cannot read" in desk.cod.run("cod", "config", "--config", desk.folder / "missing", status=2).stderr


def test_a_rehearsal_gets_one_note(desk):
    defaults = desk.defaults("[cluster]\nnode-disk-size = 9\n")
    done = desk.run("[cluster]\nprovider = aws\nregion = eu-west-1\n[group a]\n[group b]\nspot = yes\n",
                    "cod-launch", "--dry-run", "--provider", "local", "--no-outbound")
    assert [line for line in done.stderr.splitlines() if "clouds" in line] == [
        f"Provider local ignores these settings, which apply only to clouds: "
        f"node-disk-size ({defaults}:2), spot ({desk.file}:6), "
        f"--no-outbound, region ({desk.file}:3)."]


def test_user_data_from_a_file(desk):
    text = LAB.replace("name = lab\n", "name = lab\nprovider = gcp\nlease = 9\naws-secret-key = hunter2\n")
    make = ["cod-image", "user-data", "--json", "--role"]
    assert "max-nodes" in desk.run(text, *make, "head").stderr
    node = json.loads(desk.run(text, *make, "compute", "--group", "ipu").stdout)
    assert (node["cluster"], node["provider"], node["group"]) == ("lab", "gcp", "ipu")
    record = (desk.cod.home / "clusters/lab/cluster.json").read_text()
    assert "student2" in record and "hunter2" not in record and "max-nodes" not in record
    for old, new, said in [("lease = 9", "lease = 8", "different lease"),
                           ("1:00:00", "2:00:00", "different time-limit"),
                           ("student2", "student3", "users"), ("burst", "bust", "no group 'bust'")]:
        assert said in desk.run(text.replace(old, new), *make, "compute", status=2).stderr


def test_every_key_is_in_the_manual():
    tables = [*(ROOT / "cluster" / name for name in ("options.c", "mounts.c", "users.c")),
              *ROOT.glob("providers/*/options.c")]
    row = r'(?:\.flag = \{ |\{ [A-Z_]+\([^"()]*)"([a-z-]+)"'
    keys = [re.findall(row, table.read_text()) for table in tables]
    manual = (ROOT / "docs/reference/keys.md").read_text()
    assert len(keys) == 7 and all(keys)
    assert [key for table in keys for key in table if f"`{key.removeprefix('head-')}`" not in manual] == []


def test_a_dry_run_names_the_features_of_its_image(cod):
    said = cod.run("cod-launch", "--dry-run", "--with", "mpi", "--accounting").stdout
    assert re.search(r"from image default with (mpi and accounting|accounting and mpi), would have", said)
    assert "from image default, would have" in cod.run("cod-launch", "--dry-run").stdout


def test_a_command_with_too_many_arguments_says_what_it_takes(cod):
    assert "too many arguments; the command takes SOURCE DEST" in cod.run("cod", "cp", "a", "b", "c:", status=2).stderr


def test_an_unknown_command_is_named_as_such(cod):
    assert "there is no command 'stauts'; did you mean 'status'?" in cod.run("cod", "stauts", status=2).stderr
    assert "there is no command 'quota'; use one of: list, " in cod.run("cod", "quota", status=2).stderr
