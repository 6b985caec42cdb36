"""A site's directory: Debian's slapd on loopback, with TLS, and a relay to it on a local cluster's bridge."""
import contextlib
import os
import select
import shutil
import socket
import subprocess
import threading

from harness import seal
from harness.cod import BRIDGE_ADDRESS, CACHE, Cluster, until

# Installing slapd would start a server on the host, so these are only unpacked.
PACKAGES = ["slapd", "ldap-utils", "libltdl7", "libwrap0"]
BASE = "dc=example,dc=org"
MANAGER = f"cn=manager,{BASE}"
PASSWORD = "only #the; machines=know %s"
STARTTLS_PORT, TLS_PORT = 3389, 3636
CONFIG = """
include {root}/etc/ldap/schema/core.schema
include {root}/etc/ldap/schema/cosine.schema
include {root}/etc/ldap/schema/nis.schema
include {root}/etc/ldap/schema/inetorgperson.schema
attributetype ( 1.3.6.1.4.1.24552.500.1.1.1.13 NAME 'sshPublicKey' SYNTAX 1.3.6.1.4.1.1466.115.121.1.40 )
TLSCertificateFile {folder}/server.pem
TLSCertificateKeyFile {folder}/server.key
security tls=1
database ldif
directory {folder}/entries
suffix "{base}"
rootdn "{manager}"
rootpw manager
access to * by users read by anonymous auth
"""
# The relay can listen only once the cluster has its bridge, and the head tries the directory after its hook.
HOOK = f"""#!/bin/bash
[ ! -e /home/.relay-seen ] || exit 0
until (: </dev/tcp/{BRIDGE_ADDRESS}/{TLS_PORT}) 2>/dev/null; do sleep .2; done
touch /home/.relay-seen
"""


def unpack():
    root = CACHE / "slapd"
    if not root.exists():
        draft = CACHE / f"slapd.{os.getpid()}.{os.urandom(4).hex()}"
        draft.mkdir(parents=True)
        done = seal.fetch_outside(["env", "-C", draft, "apt-get", "download", *PACKAGES])
        assert done.returncode == 0, done.stderr
        for package in draft.glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, draft], check=True)
        try:
            draft.rename(root)
        except OSError:
            shutil.rmtree(draft)
    return root


def pump(client, port):
    with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as server:
        while True:
            for end in select.select([client, server], [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                (server if end is client else client).sendall(data)


def relay(listener, port):
    with listener, contextlib.suppress(OSError):
        while True:
            threading.Thread(target=pump, args=(listener.accept()[0], port), daemon=True).start()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Site:
    """The directory, and the folder of the cluster file that names it."""

    def __init__(self, folder):
        self.folder, self.root, self.listeners = folder, unpack(), []
        self.ports = {STARTTLS_PORT: free_port(), TLS_PORT: free_port()}
        libraries = ":".join(map(str, self.root.glob("usr/lib/*-linux-*")))
        self.env = {**os.environ, "LD_LIBRARY_PATH": libraries, "LDAPTLS_CACERT": str(folder / "ca.pem")}
        (folder / "entries").mkdir(parents=True)
        (folder / "slapd.conf").write_text(CONFIG.format(root=self.root, folder=folder, base=BASE, manager=MANAGER))
        (folder / "password").write_text(PASSWORD + "\n")
        (folder / "hook").write_text(HOOK)

        self.certify("ca")
        self.certify("other-ca")
        self.certify("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE",
                     "-addext", f"subjectAltName=IP:{BRIDGE_ADDRESS},IP:127.0.0.1")
        self.start()
        self.change(f"dn: {BASE}\nobjectClass: dcObject\nobjectClass: organization\no: Example\n")
        self.change(f"dn: cn=reader,{BASE}\nobjectClass: person\nsn: reader\nuserPassword: {PASSWORD}\n")

    def certify(self, name, *words):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                        "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *words],
                       cwd=self.folder, check=True, capture_output=True)

    def start(self):
        urls = f"ldap://127.0.0.1:{self.ports[STARTTLS_PORT]} ldaps://127.0.0.1:{self.ports[TLS_PORT]}"
        self.slapd = subprocess.Popen([self.root / "usr/sbin/slapd", "-d0", "-f", self.folder / "slapd.conf",
                                       "-h", urls], env=self.env)
        until(lambda: self.slapd.poll() is not None or self.tool("ldapwhoami").returncode == 0)
        assert self.slapd.poll() is None

    def stop(self):
        self.slapd.terminate()
        self.slapd.wait(30)

    def close(self):
        self.stop()
        for listener in self.listeners:
            listener.shutdown(socket.SHUT_RDWR)

    def tool(self, name, *words, input=""):
        return subprocess.run([self.root / "usr/bin" / name, "-x", "-H", f"ldaps://127.0.0.1:{self.ports[TLS_PORT]}",
                               "-D", MANAGER, "-w", "manager", *words], env=self.env, input=input, text=True,
                              capture_output=True)

    def change(self, ldif):
        done = self.tool("ldapmodify", "-a", input=ldif)
        assert done.returncode == 0, done.stderr

    def add_user(self, name, uid, gid=100):
        """Their private key is the file key-NAME."""
        key = self.folder / f"key-{name}"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        self.change(f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\n"
                    f"objectClass: extensibleObject\ncn: {name}\nuidNumber: {uid}\ngidNumber: {gid}\n"
                    f"homeDirectory: /afs/{name}\nloginShell: /bin/zsh\nmail: {name}@example.org\n"
                    f"sshPublicKey: {key.with_name(key.name + '.pub').read_text()}")

    def add_group(self, name, gid, *members, by="memberUid"):
        lines = "".join(f"{by}: {member if by == 'memberUid' else f'uid={member},{BASE}'}\n" for member in members)
        self.change(f"dn: cn={name},{BASE}\nobjectClass: posixGroup\nobjectClass: extensibleObject\n"
                    f"gidNumber: {gid}\n{lines}")

    def change_group(self, name, verb, member):
        self.change(f"dn: cn={name},{BASE}\nchangetype: modify\n{verb}: memberUid\nmemberUid: {member}\n")

    def section(self, **changes):
        keys = {"uri": f"ldap://{BRIDGE_ADDRESS}:{STARTTLS_PORT}", "base": BASE, "bind_dn": f"cn=reader,{BASE}",
                "bind_password_file": "password", "ca_file": "ca.pem", **changes}
        return "[directory]\n" + "".join(f"{key.replace('_', '-')} = {value}\n" for key, value in keys.items() if value)

    def write(self, text):
        (self.folder / "cluster.ini").write_text(text)
        return self.folder / "cluster.ini"

    def serve(self, cluster):
        for port, own_port in self.ports.items():
            listener = cluster.socket()
            self.listeners.append(listener)
            listener.bind((BRIDGE_ADDRESS, port))
            listener.listen(64)
            threading.Thread(target=relay, args=(listener, own_port), daemon=True).start()

    def launch(self, cod, text, status=0):
        """`text` is to name the head-hook `hook`. After a failure this returns the message."""
        cluster = Cluster(cod, "lab")

        def has_bridge():
            with contextlib.suppress(OSError, AssertionError, ValueError):
                return cluster.machine("head")["running"] if cluster.control("list")[0].get("machines") else False

        with cod.spawn("cod-launch", "--name", "lab", "--config", self.write(text)) as launch:
            until(lambda: launch.poll() is not None or has_bridge(), 300)
            if launch.poll() is None:
                self.serve(cluster)
            errors = launch.communicate(timeout=400)[1]
        assert launch.returncode == status, errors
        return errors if status else cluster

    def update(self, cluster, text, *words, status=0):
        done = cluster.run("update", "--config", self.write(text), "--yes", *words, status=status)
        return done.stdout + done.stderr

    def ssh(self, cluster, name, command, key=None, host="head"):
        """What the command prints, by a login with the key that the directory has; "" if that is refused."""
        cluster.shell("umask 077; cat >/tmp/key", input=(self.folder / f"key-{key or name}").read_text())
        return cluster.exec("ssh", "-F/dev/null", "-oBatchMode=yes", "-oIdentitiesOnly=yes", "-i/tmp/key",
                            "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", f"{name}@{host}", command,
                            status=None).strip()


def accounts_of(cluster, name):
    """Those in which the user may submit a job."""
    rows = cluster.exec("sacctmgr", "-nP", "show", "associations", f"user={name}", "format=account,maxsubmit")
    return sorted(row.split("|")[0] for row in rows.splitlines() if row.split("|")[1] != "0")


def alerts(cluster):
    return cluster.shell("cat /var/lib/cod/alerts/standing/* 2>/dev/null || true", user="root")


def run_chore(cluster):
    return cluster.run("exec", "--root", "--", "cod-head", "chores", "directory", status=None).returncode == 0
