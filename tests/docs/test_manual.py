"""The manual's links lead somewhere, its files load, and its commands and quotations are the programs' own."""
import json
import re
import shlex
import shutil
import subprocess

import pytest

from harness.cod import BUILD, ROOT, Cod
from harness.manual import DOCS, PAGES, blocks, prose

GENERATED = [page for page in PAGES if '"make reference" writes this page' in page.read_text()]
MANUAL = [page for page in PAGES if page not in GENERATED and page.name not in ("CHANGELOG.md", "CONTRIBUTING.md")]
WORDS_MAX = 26500
PROGRAMS = ("cod", "cod-launch", "cod-image", "cod-firstboot")
# What the pages' cluster files name.
NAMED_FILES = {"check-licence.sh": "#!/bin/sh\n", "smtp-password": "secret\n", "ldap-password": "secret\n",
               "slack-url": "https://example.org/hook\n"}
COMMAND = re.compile(rf"(?:\$ |sudo )?((?:{'|'.join(PROGRAMS)}) .*)")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def cod(scratch):
    return Cod(scratch / "state", scratch / "cache")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each is a file or folder, and an anchor in it."""
    targets = [target.partition("#") for target in re.findall(r"\]\(([^)]*)\)", prose(page))]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets
            if not path.startswith("https://")]


def broken_links(page):
    return [(target, anchor) for target, anchor in links(page)
            if not target.exists() or anchor and anchor not in anchors(target)]


def test_every_link_leads_to_a_file_and_a_heading():
    assert sum(len(links(page)) for page in PAGES) > 100
    assert {page: broken for page in PAGES if (broken := broken_links(page))} == {}


def test_a_broken_link_is_noticed(scratch):
    (scratch / "page.md").write_text("# A `key`, and more\n[1](#a-key-and-more) [2](#gone) [3](gone.md)\n")
    assert broken_links(scratch / "page.md") == [(scratch / "page.md", "gone"), (scratch / "gone.md", "")]


def test_the_index_has_every_page_and_some_page_has_every_other_file():
    listed = {target for target, _ in links(DOCS / "README.md")}
    pages = {page.parent if page.name == "README.md" else page for page in DOCS.rglob("*.md")} - {DOCS}
    assert pages - listed == set()
    assert set((DOCS / "permissions").iterdir()) <= {target for page in MANUAL for target, _ in links(page)}


@each(sorted(DOCS.glob("examples/*/*.ini")))
def test_an_example_file_loads(cod, page):
    assert cod.json("cod", "config", "--config", page)["name"] != "mycluster"


@each(sorted(DOCS.glob("permissions/*.json")))
def test_a_policy_loads(page):
    statements = json.loads(page.read_text())["Statement"]
    assert statements and all(statement["Effect"] == "Allow" and statement["Action"] for statement in statements)


@each([page for page in MANUAL if blocks(page, "ini")])
def test_a_cluster_file_in_a_page_loads(cod, scratch, page):
    (scratch / "keys").mkdir()
    for name in "ada", "bob":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", scratch / "keys" / name], check=True)
    for name, text in NAMED_FILES.items():
        (scratch / name).write_text(text)
    for text in blocks(page, "ini"):
        (scratch / "lab.ini").write_text(text)
        cod.run("cod", "config", "--config", scratch / "lab.ini")


def test_every_command_has_the_flags_that_a_page_gives_it(cod):
    commands = set()
    for page in MANUAL:
        lines = "".join(blocks(page, "sh") + blocks(page, "console")).splitlines() + re.findall("`(.*?)`", prose(page))
        commands |= {found[1] for line in lines if (found := COMMAND.match(line))}
    assert len(commands) > 100

    for command in commands:
        program, *words = shlex.split(command.partition(" -- ")[0], comments=True)
        verb = [] if program == "cod-launch" else words[:1]
        assert not verb or verb[0] in cod.run(program, "--complete", "").stdout.split(), command
        flags = {word for word in words if word.startswith("--")}
        assert flags <= set(cod.run(program, "--complete", *verb, "--").stdout.split()), command


def test_troubleshooting_quotes_messages_that_the_programs_have():
    programs = b"".join((BUILD / "bin" / name).read_bytes() for name in (*PROGRAMS, "cod-head"))
    quoted = re.findall('"(.*?)"', prose(DOCS / "tasks/troubleshooting.md"))
    assert quoted and [text for text in quoted if text.encode() not in programs] == []


def test_one_page_says_what_was_tested_and_no_users_page_names_a_test():
    saying = [page for page in MANUAL if "no real cloud has been tried" in page.read_text().lower()]
    assert saying == [ROOT / "README.md", DOCS / "reference/tested.md"]
    assert [page.name for page in MANUAL if re.search(r"\btests/", page.read_text())] == ["architecture.md"]


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in MANUAL) < WORDS_MAX


def test_lint_notices_a_generated_page_that_is_out_of_date(scratch):
    def check():
        return subprocess.run(["make", "-s", "-C", ROOT, "--assume-old=all", f"BUILD={BUILD}", f"DOCS={scratch}",
                               "reference-is-current"], env={"PATH": "/usr/bin"}, capture_output=True, text=True)

    shutil.copytree(DOCS / "reference", scratch / "reference")
    assert check().returncode == 0
    assert len(GENERATED) == 3
    for page in GENERATED:
        (scratch / "reference" / page.name).write_text(page.read_text().replace("local", "other", 1))
        assert f"{page.name} is out of date; run 'make reference'" in check().stderr
        shutil.copy(page, scratch / "reference")


@pytest.mark.parametrize("feature, words, others", [
    ("Spot instances", ["--spot"], ()),
    ("`share`", ["--share", f"{DOCS}:/docs"], ("local", "qemu")),
    ("`stock = debian13`", ["--stock", "debian13"], ("local", "qemu")),
    ("`stock = ubuntu2404`", ["--stock", "ubuntu2404"], ("local", "qemu")),
])
def test_a_launch_refuses_what_the_table_of_features_denies(cod, scratch, feature, words, others):
    table = prose(DOCS / "reference/providers.md").splitlines()
    heading, row = ([cell.strip() for cell in next(line for line in table if title in line).split("|")[2:-1]]
                    for title in ("| Feature |", feature))
    cod.env = {"PATH": "/usr/bin", "HOME": str(scratch)}
    for provider in "aws", "azure", "gcp", "oci", *others:
        done = cod.run("cod-launch", "--provider", provider, "--dry-run", *words, status=None)
        assert done.returncode == (2 if row[heading.index(provider)] == "no" else 0), (provider, done.stderr)
