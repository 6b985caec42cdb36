"""A real SMTP server and a webhook, on the loopback of a local cluster's head."""
import asyncio
import contextlib
import email
import email.policy
import http.server
import json
import socket
import ssl
import subprocess
import sys
import threading

from aiosmtpd.smtp import SMTP, AuthResult

from harness.cod import until

LISTEN = """import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])"""


def listen_on_head(cluster, port):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        subprocess.run(["nsenter", "--target", str(cluster.status()["head"]["pid"]), "--user", "--net",
                        sys.executable, "-S", "-c", LISTEN, str(port)], stdin=theirs, check=True, timeout=60)
        return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])


def certificate(folder, name):
    """Makes NAME.pem, which is its own authority and is for localhost. Returns a server's context."""
    key, signed = folder / f"{name}.key", folder / f"{name}.pem"
    if not signed.exists():
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={name}", "-addext",
                        "subjectAltName=DNS:localhost", "-keyout", key, "-out", signed],
                       check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(signed, key)
    return tls


class Relay:
    """`replies` has, by recipient, the replies to give to RCPT before it is accepted."""

    def __init__(self, password, replies):
        self.password, self.replies, self.logins, self.envelopes = password, replies, [], []

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(given.password.decode())
        return AuthResult(success=self.logins[-1] == self.password, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.replies.get(address):
            return self.replies[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"

    def inbox(self, address):
        return [email.message_from_bytes(each.content, policy=email.policy.default)
                for each in self.envelopes if address in each.rcpt_tos]

    def await_mail(self, address, count=1):
        return until(lambda: len(found := self.inbox(address)) >= count and found, 120)


@contextlib.contextmanager
def relay(cluster, port, password, starttls=None, implicit=None, replies=None):
    """It wants a login, and takes one in clear too, so that a test can tell whether one is ever sent so."""
    handler, loop = Relay(password, replies or {}), asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(
        lambda: SMTP(handler, hostname="relay", tls_context=starttls, require_starttls=bool(starttls), loop=loop,
                     authenticator=handler.log_in, auth_required=True, auth_require_tls=False),
        sock=listen_on_head(cluster, port), ssl=implicit))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield handler
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        for task in asyncio.all_tasks(loop):
            task.cancel()
        loop.run_until_complete(asyncio.sleep(0.01))
        loop.close()


class WebhookHandler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        if status == 200:
            self.server.posts.append({"path": self.path, "type": self.headers["Content-Type"], **body})
        self.send_response_only(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


@contextlib.contextmanager
def webhook(cluster, port):
    """It answers with its `status`, and keeps the `posts` that it has accepted. It will do as a proxy too."""
    with http.server.ThreadingHTTPServer(None, WebhookHandler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket, server.status, server.posts = listen_on_head(cluster, port), 200, []
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
