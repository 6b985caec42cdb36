"""What `make install` and `make dist` give: the files, the man pages, the help and the shell's completion."""
import os
import re
import shlex
import subprocess
import tarfile

import pytest

from harness.cod import BUILD, ROOT, Cod
from harness.packaging import USER_PROGRAMS, describe, make

PROGRAMS = sorted(path.name for path in (BUILD / "bin").glob("cod*"))
AS_BUILT = "--assume-old=built"  # other tests are running these programs
PREFIX = "opt/my tools"
# As bash calls a completion, with words cut at = and : too.
COMPLETE = '''. /usr/share/bash-completion/bash_completion
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
__load_completion "$2" && complete -p "$2" >/dev/null && _cod && printf '%s\\n' "${COMPREPLY[@]}"'''


@pytest.fixture(scope="module")
def prefix(module_scratch):
    make(AS_BUILT, "install", f"DESTDIR={module_scratch}", f"PREFIX=/{PREFIX}", umask=0o077)
    make(AS_BUILT, "install-node", f"DESTDIR={module_scratch}", umask=0o077)
    return module_scratch / PREFIX


@pytest.fixture(scope="module")
def cod(prefix, module_scratch):
    return Cod(module_scratch / "state", module_scratch / "cache", prefix / "lib/cod/bin")


@pytest.fixture(scope="module")
def helps(cod):
    """By program, then by the words of the verb."""
    def of(program):
        first = cod.run(program, "--help").stdout
        verbs = re.findall(r"^  (\S+(?: [a-z]+(?=  ))?) ", first.partition("\nCommands:\n")[2], re.M)
        return {tuple(verb.split()): cod.run(program, *verb.split(), "--help").stdout for verb in verbs} or {(): first}

    return {program: of(program) for program in PROGRAMS}


def flags_in(text):
    return set(re.findall(r"^ +(?:-\w, )?(--[a-z0-9-]+)", text, re.M))


def render(page):
    done = subprocess.run(["groff", "-man", "-Tascii", "-P-cbou", "-rLL=400n", "-ww", page], capture_output=True,
                          text=True, check=True)
    assert done.stderr == "" and not re.search("@[A-Z]+@", done.stdout)
    return done.stdout


def test_install_and_uninstall(scratch):
    places = [f"DESTDIR={scratch}", "PREFIX=/usr"]
    images = scratch / "usr/lib/cod/share/cod/images"
    (images / "layers/common").mkdir(parents=True)
    (images / "layers/common/from-an-older-version").touch()
    (scratch / "usr/bin").mkdir()
    (scratch / "usr/bin/codec").touch()
    make(AS_BUILT, "install", *places)
    assert describe(images) == describe(ROOT / "images")
    assert sorted(os.listdir(scratch / "usr/bin")) == sorted([*USER_PROGRAMS, "codec"])
    make("uninstall", *places)
    assert list(describe(scratch)) == ["usr/bin/codec"] and not (scratch / "usr/lib/cod").exists()


def test_anyone_can_use_what_was_installed_under_a_strict_umask(prefix, module_scratch):
    for path in [*prefix.rglob("*"), *module_scratch.glob("usr/**/*")]:
        assert path.is_symlink() or path.stat().st_mode & 0o777 in (0o644, 0o755), path


def test_a_machine_can_join_from_an_installed_tree(prefix):
    assert (prefix / "sbin/cod-firstboot").resolve() == prefix / "lib/cod/bin/cod-firstboot"


def test_the_programs_find_their_files_through_the_links(prefix, scratch):
    cod = Cod(scratch, scratch, prefix / "bin")
    assert "containers" in cod.run("cod-image", "build", "--with", "nothing", status=2).stderr
    assert "Usage: cod-image list" in cod.run("cod-gcp", "image", "list", "--help").stdout


def test_every_program_has_the_version_of_the_packages(cod):
    version = re.match(r"cod \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
    assert [cod.run(program, "--version").stdout for program in PROGRAMS] == [f"{p} {version}\n" for p in PROGRAMS]


def test_the_packages_are_built_with_what_make_installs():
    listed = make("--eval", "show: ; @echo $(BUILD_PACKAGES)", "show").split()
    control = re.search(r"^Build-Depends:.*\n((?: .*\n)*)", (ROOT / "debian/control").read_text(), re.M)[1]
    assert set(control.replace(",", " ").split()) == set(listed) - {"gcc", "libc6-dev"}


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_verb_has_an_example_that_uses_its_own_flags(cod, helps, program):
    for verb, text in helps[program].items():
        examples = text.partition("\nExamples:\n")[2]
        own = re.findall(rf"\b(?:{program}|cod-image) .*", examples)
        assert own, f"{program} {verb} has no example"
        for words in map(shlex.split, own):
            if words[:len(verb) + 1] == [program, *verb]:
                used = {word for word in words[:(words + ["--"]).index("--")] if word.startswith("--")}
                assert used <= set(cod.run(program, "--complete", *verb, "--").stdout.split()), words


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_man_page_and_the_completion_have_what_the_help_has(cod, helps, module_scratch, program):
    [page] = (module_scratch / PREFIX).glob(f"**/man?/{program}.[18]")
    parts = re.split(rf"^   (?={program} )", render(page), flags=re.M)
    for verb, text in helps[program].items():
        [part] = [each for each in parts if not verb or each.split()[:len(verb) + 1] == [program, *verb]]
        # cod-image has the help of one of the clouds' commands.
        flags = flags_in(text) - ({"--provider"} if verb == ("image", "list") else set())
        assert flags - {"--help"} <= flags_in(part)
        assert flags <= set(cod.run(program, "--complete", *verb, "--").stdout.split())
        assert not verb or verb[-1] in cod.run(program, "--complete", *verb[:-1], "").stdout.split()


def test_the_cluster_files_page_has_each_key_in_a_section_that_takes_it(cod, prefix, scratch):
    keys = render(prefix / "share/man/man5/cod.ini.5").partition("\nKEYS\n")[2].partition("\nEXAMPLES\n")[0]
    found = set()
    for heading, text in re.findall(r"^   (\[.*\])\n((?:    .*\n|\n)*)", keys, re.M):
        for key in re.findall(r"^ {7}([a-z-]+) = ", text, re.M):
            found.add(f"--head-{key}" if heading == "[head]" else f"--{key}")
            (scratch / "lab.ini").write_text(f"{heading.replace('NAME', 'ada').replace('PATH', '/data')}\n{key} =\n")
            assert f"{key} has no value" in cod.run("cod", "config", "--config", scratch / "lab.ini", status=2).stderr
    wanted = flags_in(cod.run("cod", "config", "--help").stdout) | flags_in(cod.run("cod", "user", "--help").stdout)
    assert wanted - found == {"--add-ssh-key", "--config", "--dry-run", "--earlier", "--help", "--json", "--output",
                              "--unset", "--yes"}
    assert "--source" in found


@pytest.fixture(scope="module")
def complete(cod, prefix, module_scratch):
    for name in "lab", "class":
        cod.run("cod-image", "user-data", "--cluster", name, "--role", "head")
    (module_scratch / "work").mkdir()
    (module_scratch / "work/lab.ini").touch()
    env = {**cod.env, "PATH": f"{prefix}/bin:/usr/bin", "XDG_DATA_DIRS": f"{prefix}/share"}

    def run(line):
        words = re.findall(r"[=:]|[^ =:]+", line) + [""] * line.endswith(" ")
        return sorted(subprocess.run(["bash", "-c", COMPLETE, "bash", line, *words], env=env, capture_output=True,
                                     cwd=module_scratch / "work", text=True, check=True).stdout.split())

    return run


@pytest.mark.parametrize("line, offered", [
    ("cod st", "start status stop"),
    ("cod sug", ""),
    ("cod --v", "--version"),
    ("cod status ", "class lab"),
    ("cod status --json l", "lab"),
    ("cod status lab ", ""),
    ("cod logs -n 5 c", "class"),
    ("cod delete --k", "--keep-home"),
    ("cod exec lab -- --r", ""),
    ("cod user ", "add import list lock remove unlock"),
    ("cod user add ", "class lab"),
    ("cod cp l", "lab.ini lab:"),
    ("cod types --provider ", "aws azure gcp oci"),
    ("cod-launch --provider ", "aws azure gcp local oci qemu"),
    ("cod-launch --provider=q", "qemu"),
    ("cod-launch --name ", ""),
    ("cod-launch --discovery m", "mdns metadata"),
    ("cod-launch --config ", "lab.ini"),
    ("cod-launch --cluster-password-file ", "lab.ini"),
    ("cod-image user-data --cluster ", "class lab"),
    ("cod-oci cluster st", "start stop"),
    ("cod-oci cluster stop ", "class lab"),
])
def test_bash_completes(complete, line, offered):
    assert complete(line) == offered.split()


def test_the_tarball_makes_itself_again_with_no_git(scratch):
    make("dist", build=scratch / "first")
    [first] = scratch.glob("first/*.tar.gz")
    with tarfile.open(first) as archive:
        assert not [name for name in archive.getnames() if re.search(r"/(\.git|build|__pycache__)(/|$)", name)]
    subprocess.run(["tar", "-xmf", first, "--no-same-permissions"], cwd=scratch, umask=0o077, check=True)
    tree = scratch / first.name.removesuffix(".tar.gz")
    assert describe(tree / "images") == describe(ROOT / "images")
    make("dist", folder=tree, build=tree / "build")
    assert (tree / "build" / first.name).read_bytes() == first.read_bytes()
