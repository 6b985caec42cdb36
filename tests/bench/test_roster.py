"""How long a class of 500 takes to import, lock and remove, on a cluster with accounting."""
import base64
import os
import time

from harness.bench import show

USERS = 500


def test_a_large_class(cod, lab_image):
    cod.launch("--accounting", nodes=1)
    start = b"\0\0\0\x0bssh-ed25519\0\0\0\x20"
    roster = "login,name,email,ssh key\n" + "".join(
        f"s{n},Student {n},s{n}@uni.example,ssh-ed25519 {base64.b64encode(start + os.urandom(32)).decode()}\n"
        for n in range(USERS))

    def timed(*words, says):
        began = time.monotonic()
        assert says in cod.run("cod", "user", *words, "--account", "class", "--yes", input=roster).stdout
        return [time.monotonic() - began]

    show(f"{USERS} users", {
        "import": timed("import", "-", says=f"Added {USERS} users"),
        "import again": timed("import", "-", says="nothing to change"),
        "lock": timed("lock", says="been locked"),
        "unlock": timed("unlock", says="been unlocked"),
        "remove": timed("remove", says="been removed"),
    })
