"""A class from a roster: reading it, importing it, and locking and removing its users."""
import json

import pytest

from harness.admins import attach, make_key
from harness.cod import Cluster, Cod, until

FILE = """[cluster]
accounting = yes
nodes = 1
[project genome]
[user grace]
admin = yes
ssh-key = grace.pub
[user alan]
full-name = Alan Turing
email = alan@lab.example
"""
WAIT = "--wrap=sleep 600"


@pytest.fixture(scope="module")
def lab(lab_image, module_scratch):
    cod = Cod(module_scratch / "home")
    cod.home.mkdir()
    for name in ("grace", "one", "two"):
        make_key(cod.home / name)
    (cod.home / "cluster.ini").write_text(FILE)
    try:
        cod.run("cod-launch", "--name", "lab", "--config", cod.home / "cluster.ini")
        yield Cluster(cod, "lab")
    finally:
        cod.delete_all()


def key(lab, name):
    return " ".join((lab.cod.home / f"{name}.pub").read_text().split()[:2])


def user(lab, *words, **options):
    return lab.cod.run("cod", "user", *words, **options)


def users(lab):
    return {each["name"]: each for each in json.loads(user(lab, "list", "--json").stdout)}


def plan(lab, roster, *words, status=0):
    roster = roster if isinstance(roster, bytes) else roster.encode()
    return json.loads(user(lab, "import", "-", "--dry-run", "--json", *words, input=roster, status=status).stdout)


def planned(lab, roster, *words):
    return [row["user"] for row in plan(lab, roster, *words)["rows"]]


def logs_in(lab, name, host="head"):
    lab.shell("umask 77; cat >/tmp/key", input=(lab.cod.home / "one").read_text())
    ssh = ["ssh", "-oBatchMode=yes", "-oIdentitiesOnly=yes", "-i", "/tmp/key", f"{name}@{host}", "whoami"]
    return lab.exec(*ssh, status=None) == f"{name}\n"


def queue(lab, name):
    """Each job's state, whether it is held, and its AdminComment, by the job's name."""
    lines = lab.exec("squeue", "-h", "-u", name, "-O", "Name:|,State:|,PriorityLong:|,admin_comment:").splitlines()
    return {job: (state, priority == "0", comment.replace("(null)", ""))
            for job, state, priority, comment in (line.split("|") for line in lines)}


PLAIN = "username,name,email\nada,Ada Lovelace,ada@uni.example\nzoe,Zoë Müller,zoe@uni.example\n"
EXPORTS = {
    "plain": PLAIN,
    "title and gaps": "CS 101, autumn\nE-mail,teacher@uni.example\n\n,,\n" + PLAIN.replace("\n", "\n\n"),
    "excel": ("\ufeffsep=;\n" + PLAIN.replace(",", ";")).replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r").replace("username,name,email", " E-Mail ,NAME,Remark")
    .replace("ada,", "ada@uni.example,").replace("zoe,", "zoe@uni.example,"),
    "german excel": "Name;Vorname;Benutzername;E-Mail-Adresse\r\nLovelace;Ada;ADA;ada@uni.example\r\n"
    "Müller;Zoë;Zoe;zoe@uni.example\r\n".encode("cp1252"),
    "canvas": "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (12)\n,,,,,Manual Posting\n"
    "    Points Possible,,,,,10.00\nAda Lovelace,1,77,ada@uni.example,A,9\nAda Lovelace,1,77,ada@uni.example,B,9\n"
    'Zoë Müller,2,78,zoe@uni.example,A,\n"Student, Test",3,,0a1b2c3d,A,\n',
    "moodle": '"First name","Last name","ID number","Email address"\nAda,Lovelace,,ada@uni.example\n'
    "Zoë,Müller,,zoe@uni.example",
    "blackboard": '"Last Name"\t"First Name"\t"Username"\t"Student ID"\t"Email"\n'
    '"Lovelace"\t"Ada"\t"ada"\t""\t"ada@uni.example"\n"Müller"\t"Zoë"\t"zoe"\t\t"zoe@uni.example"\n'.encode("utf-16"),
    "big-endian": PLAIN.encode("utf-16-be"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_each_export_gives_the_same_users(lab, export):
    assert planned(lab, EXPORTS[export]) == [
        {"name": "ada", "full-name": "Ada Lovelace", "email": "ada@uni.example"},
        {"name": "zoe", "full-name": "Zoë Müller", "email": "zoe@uni.example"}]


def test_cells_as_people_fill_them(lab):
    one, two = key(lab, "one"), key(lab, "two")
    roster = (f'NetID,Your SSH public key (paste it),Expires,Shoe size\na,"{one} a@x\n{two}",30.6.2090,9\n'
              f'b,{one}; {two} b@x,6/30/2090\nc,N/A,"June 30, 2090"\n')
    assert [(each.get("ssh-key"), each["expires"]) for each in planned(lab, roster)] == [
        ([one, two], "2090-06-30"), ([one, two], "2090-06-30"), (None, "2090-06-30")]
    assert plan(lab, roster)["ignored_columns"] == ["Shoe size"]


@pytest.mark.parametrize("content, cause", [
    (b"PK\x03\x04\x14\x00", ".xlsx"), (b"", "empty"), (b"ada\nbob\n", "header"), (b"login\n", "no users"),
    (b'login,note\nada,"open\nbob,\n', "row 2 has a quotation mark"), (b"login,username\na,b\n", "both")])
def test_a_file_that_is_no_roster_is_explained(lab, content, cause):
    assert cause in user(lab, "import", "-", input=content, status=2).stderr.decode()


def test_every_bad_row_is_reported_and_nothing_changes(lab):
    rows = {
        "9lives,,,,,": "not a valid name", "mail,,,,,": "have a user or group", ",Nobody,,,,": "no username",
        "b,,b at home,,,": "email", f"c,,,{lab.cod.home / 'one.pub'},,": "not an SSH public key",
        f"d,,,{key(lab, 'one')[:-8]},,": "ssh-keygen rejects", "e,,,,2090-02-30,": "a day that exists",
        "f,,,,01/02/2090,": "2090-02-01 or 2090-01-02", "g,,,,,nope": "no project nope",
        "h,Last, First,,,,x": "7 cells", "GOOD,Another,,,,": "row 3 has the username good",
        f"grace,,,{key(lab, 'one')},,": "is an admin", "alan,,alan@uni.example,,,": "another address",
    }
    roster = "login,name,email,key,expires,projects\n\ngood,Good,,,,\n" + "\n".join(rows)
    before = users(lab)
    said = user(lab, "import", "-", "--yes", input=roster, status=2).stderr
    reported = [line for line in said.splitlines() if line.startswith("row ")]
    assert len(reported) == len(rows) and f"{len(rows)} bad rows" in said
    for number, (line, cause) in enumerate(zip(reported, rows.values()), 4):
        assert line.startswith(f"row {number}: ") and cause in line
    assert users(lab) == before
    assert "another full name" in plan(lab, "login,name\nalan,Alan Kay\n", status=2)["bad_rows"][0]["problem"]


def test_a_class_is_imported_and_removed(lab):
    roster = lab.cod.home / "class.csv"
    roster.write_text(f'login,name,ssh key\ns1,"Li: 李, 明",{key(lab, "one")}\ns2,,\n'
                      f'alan,"Turing, Alan",{key(lab, "two")}\n')
    words = "import", "lab", roster, "--account", "class", "--projects", "genome", "--expires", "2090-06-30"
    assert "has or had alan" in user(lab, *words, status=2).stderr
    assert "Added 2 users, changed 1" in user(lab, *words, "--yes").stdout
    now = users(lab)
    assert (now["s1"]["account"], now["s1"]["expires"], now["s1"]["projects"]) == ("class", "2090-06-30", ["genome"])
    assert (now["alan"]["account"], now["alan"]["email"]) == ("users, class", "alan@lab.example")
    assert "expires" not in now["alan"]
    for node in (None, "compute-1"):
        until(lambda: ":Li 李 明,,,,cod user:/home/s1:" in lab.exec("getent", "passwd", "s1", node=node, status=None))
    assert logs_in(lab, "s1")
    assert lab.shell("ssh -oBatchMode=yes compute-1 whoami; find . ! -user s1 -o ! -group s1", user="s1") == "s1\n"
    derived, *stored = lab.shell("cd .ssh; ssh-keygen -yf id_ed25519; cat id_ed25519.pub authorized_keys",
                                 user="s1").splitlines()
    assert stored == [derived, derived] and derived not in lab.exec("cat", ".ssh/id_ed25519.pub", user="s2")
    assert lab.exec("srun", "--mem=10", "printenv", "SLURM_JOB_ACCOUNT", user="s1") == "class\n"
    [grace] = [line.split() for line in user(lab, "list").stdout.splitlines() if line.startswith("grace")]
    assert grace[3:5] == ["users", "1"]

    definition = lab.stored("definition.json")
    assert "nothing to change" in user(lab, *words).stdout and lab.stored("definition.json") == definition
    lab.run("update", "--config", lab.cod.home / "cluster.ini", "--yes")
    assert users(lab) == now

    assert "no user 'typo'" in user(lab, "remove", "s1", "typo", status=1).stderr
    assert "removes 2 users" in user(lab, "remove", "--account", "class", status=2).stderr
    assert users(lab) == now
    assert "leaves out alan" in user(lab, "remove", "lab", "--account", "class", "--yes").stderr
    assert lab.exec("getent", "passwd", "s1", "s2", status=2) == "" and "alan" in users(lab)
    assert plan(lab, "login\ns1\n")["in_question"] == ["s1"]


def test_the_first_of_several_words_is_the_cluster_if_there_is_one(lab):
    user(lab, "import", "-", input="login\nlab\nx1\nx2\n")
    user(lab, "remove", "lab", "x1")
    assert {"lab", "x1", "x2"} & set(users(lab)) == {"lab", "x2"}
    user(lab, "remove", "x2", "lab")
    assert not {"lab", "x2"} & set(users(lab))


def test_a_lock_ends_sessions_and_holds_jobs(lab):
    user(lab, "import", "-", "--account", "night", input=f"login,key\nkim,{key(lab, 'one')}\nlee,\n")
    until(lambda: lab.exec("id", "lee", node="compute-1", status=None))
    lab.shell(f"""cat >>.ssh/authorized_keys
        sbatch -J running --mem=10 '{WAIT}'
        sbatch -J waiting --begin=now+1day '{WAIT}'
        sbatch -J array --begin=now+1day --array=1-41:2%3 '{WAIT}'
        sbatch -J own --hold '{WAIT}'
        printf '#SCRON -J cron\\n0 0 1 1 * true\\n' | scrontab -""", user="kim", input=key(lab, "one"))
    lab.shell("scontrol update $(squeue -hn waiting -o JobId=%A) 'AdminComment=by hand'", user="root")
    until(lambda: queue(lab, "kim")["running"][0] == "RUNNING")
    table = lab.exec("scrontab", "-l", user="kim")
    for node in (None, "compute-1"):
        lab.shell("trap '' HUP TERM; setsid sleep 700 >/dev/null 2>&1 &", user="kim", node=node)

    assert "1 will be requeued" in user(lab, "lock", "--account", "night", status=2).stderr
    assert logs_in(lab, "kim")
    user(lab, "lock", "--account", "night", "--yes")
    for node in (None, "compute-1"):
        until(lambda: not lab.exec("pgrep", "-U", "kim", "-r", "DRST", node=node, status=None))
        assert not logs_in(lab, "kim", node or "head")
    mark = "cod:user-locked"
    held = {"running": ("PENDING", True, mark), "waiting": ("PENDING", True, f"by hand {mark}"),
            "array": ("PENDING", True, mark), "own": ("PENDING", True, "")}
    until(lambda: queue(lab, "kim") == held)
    assert "kim is locked" in lab.run("exec", "--user", "kim", "--", "true", status=255).stderr
    as_kim = "setpriv", "--reuid=kim", "--regid=kim", "--clear-groups"
    assert "is locked" in lab.run("exec", "--root", "--", *as_kim, "sbatch", WAIT, status=1).stderr

    lab.run("stop", "--yes")
    lab.run("start")
    assert queue(lab, "kim") == held and not logs_in(lab, "kim") and not logs_in(lab, "kim", "compute-1")

    user(lab, "unlock", "kim", "lee")
    assert logs_in(lab, "kim") and lab.exec("scrontab", "-l", user="kim") == table
    assert {job: rest for job, (_, *rest) in queue(lab, "kim").items()} == {
        "running": [False, ""], "waiting": [False, "by hand"], "array": [False, ""], "own": [True, ""],
        "cron": [False, ""]}
    lab.exec("scancel", "--me", "--cron", user="kim")


def test_a_scrontab_that_cannot_come_back_is_kept(lab):
    user(lab, "add", "pat")
    lab.exec("scontrol", "create", "PartitionName=brief", "Nodes=compute-1", user="root")
    lab.exec("scrontab", "-", user="pat", input="#SCRON -p brief\n0 0 1 1 * true\n")
    user(lab, "lock", "pat")
    lab.exec("scontrol", "delete", "PartitionName=brief", user="root")
    user(lab, "unlock", "pat")
    assert until(lambda: [each["subject"] for each in lab.status().get("alerts", [])
                          if each["kind"] == "scrontab"]) == ["pat"]
    assert "-p brief" in lab.exec("cat", "/var/lib/cod/locks/pat", user="root")


def test_a_user_is_locked_once_their_last_day_has_passed(lab):
    assert "a day that exists" in user(lab, "add", "max", "--expires", "2090-13-01", status=2).stderr
    user(lab, "add", "max", "--expires", "2091-01-01", "--ssh-key", key(lab, "one"))
    until(lambda: lab.exec("id", "max", node="compute-1", status=None))
    lab.exec("sbatch", "-J", "once", "--no-requeue", "--mem=10", WAIT, user="max")
    until(lambda: queue(lab, "max")["once"][0] == "RUNNING")
    assert logs_in(lab, "max")

    # The clock cannot be moved, so the day is, with no command that would lock the user itself.
    lab.exec("sed", "-i", "s/2091-01-01/2001-01-01/", "/var/lib/cod/head.json", user="root")
    until(lambda: not queue(lab, "max"))
    assert not logs_in(lab, "max")
    until(lambda: lab.exec("getent", "shadow", "max", node="compute-1", user="root").split(":")[7])

    user(lab, "add", "max", "--expires", "2001-01-01")
    assert "last day of max was 2001-01-01" in user(lab, "unlock", "max", status=2).stderr
    user(lab, "add", "max", "--expires", "2092-01-01")
    assert logs_in(lab, "max")


def test_an_update_that_locks_says_what_it_ends(lab):
    changed = lab.cod.home / "locked.ini"
    changed.write_text(FILE + "locked = yes\n")
    said = lab.run("update", "--config", changed, status=2).stderr
    assert "The lock ends the sessions of alan" in said and "No other job will be ended" in said


def test_a_locked_admin_has_no_powers_and_cannot_be_the_last(lab):
    grace = attach(lab, "grace", lab.cod.home / "grace")
    assert "lock you, grace, out" in grace.cod.run("cod", "user", "lock", "grace", status=2).stderr
    user(lab, "add", "grace", "--expires", "2090-01-01")
    assert "every admin" in grace.cod.run("cod", "user", "remove", "cod", "--yes", status=2).stderr

    assert "revokes the admin permissions of grace" in user(lab, "lock", "grace").stderr
    for node in (None, "compute-1"):
        assert "grace" not in lab.exec("cat", "/etc/sudoers.d/cod-admins", user="root", node=node)
    assert lab.exec("sacctmgr", "-nP", "list", "user", "grace", "format=adminlevel") == "None\n"
    user(lab, "unlock", "grace")
    assert lab.exec("sudo", "whoami", user="grace") == "root\n"
    assert lab.exec("sacctmgr", "-nP", "list", "user", "grace", "format=adminlevel") == "Administrator\n"


def test_a_lock_holds_without_accounting_and_on_a_later_node(cod, lab_image):
    plain = cod.launch(nodes=0)
    make_key(cod.home / "one")
    roster = f"login,key\nkim,{key(plain, 'one')}\nlee,{key(plain, 'one')}\n"
    assert "accounting = yes" in user(plain, "import", "-", "--account", "class", input=roster, status=2).stderr
    user(plain, "import", "-", input=roster)
    user(plain, "lock", "lee")
    plain.run("scale", 1)
    assert logs_in(plain, "kim", "compute-1") and not logs_in(plain, "lee", "compute-1")

    plain.exec("sbatch", "-J", "job", "--mem=10", WAIT, user="kim")
    until(lambda: queue(plain, "kim")["job"][0] == "RUNNING")
    user(plain, "lock", "kim", "--yes")
    until(lambda: queue(plain, "kim") == {"job": ("PENDING", True, "cod:user-locked")})
    user(plain, "unlock", "kim")
    assert queue(plain, "kim")["job"][1:] == (False, "")


def test_a_kept_home_keeps_what_a_lock_took_and_starts_none_of_it(cod, lab_image):
    first = cod.launch(nodes=1)
    user(first, "add", "kim")
    first.shell(f"sbatch -J old --begin=now+1day '{WAIT}'; echo '0 0 1 1 * true' | scrontab -", user="kim")
    user(first, "lock", "kim")
    first.run("delete", "--keep-home", "--yes")

    cod.run("cod-launch", "--name", "heir", "--nodes", 0, "--home-from", first.name)
    heir = Cluster(cod, "heir")
    user(heir, "import", "-", "--yes", input="login\nkim\nlee\n")
    user(heir, "lock", "lee")
    assert queue(heir, "kim") == {"old": ("PENDING", True, "")}
    assert "0 0 1 1 * true" in heir.exec("cat", "/var/lib/cod/earlier-scrontabs/kim", user="root")
