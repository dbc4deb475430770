"""A mock of the services that hand out AWS keys."""

import json
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.proxy import Reply

ROLES = "/latest/meta-data/iam/security-credentials/"


def keys(name, token_name="Token", lifetime=3600):
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + lifetime))
    document = {"AccessKeyId": name, "SecretAccessKey": "hush", "Expiration": expiry}
    return json.dumps(document | {"Version": 1, token_name: f"{name}-token"})


def assume(request, lifetime=3600):
    """The keys are named as the role is."""
    action, role = request.form["Action"], request.form["RoleArn"].rpartition("/")[2]
    members = json.loads(keys(role, "SessionToken", lifetime)).items()
    inner = "".join(f"<{name}>{value}</{name}>" for name, value in members)
    result = f"<{action}Result><Credentials>{inner}</Credentials></{action}Result>"
    return f"<{action}Response>{result}</{action}Response>"


@pytest.fixture(name="agent")
def agent_fixture():
    """Stands for a container agent, instance metadata and STS. `answers` maps a method and path to
    a function from the request, with its `form`, to a text, a Reply, or None for a refusal."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.form = dict(urllib.parse.parse_qsl(body.decode()))
            server.requests.append(self)
            reply = server.answers[self.command, self.path](self) or Reply(401, b"")
            reply = Reply(200, reply.encode()) if isinstance(reply, str) else reply
            self.send_response_only(reply.status)
            self.end_headers()
            self.wfile.write(reply.body)

        do_PUT = do_POST = do_GET

    def with_token(text):
        return lambda request: request.headers["X-aws-ec2-metadata-token"] == "ticket" and text

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.answers = {
            ("POST", "/"): assume,
            ("GET", "/keys"): lambda request: keys("container"),
            ("PUT", "/latest/api/token"): lambda request: (
                request.headers["X-aws-ec2-metadata-token-ttl-seconds"] and "ticket"
            ),
            ("GET", ROLES): with_token("job\n"),
            ("GET", ROLES + "job"): with_token(keys("instance")),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
