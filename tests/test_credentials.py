"""Finding credentials, the region and the endpoint as the AWS tools do."""

import json
import os
import pwd
import re
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.ids import translate
from support.program import wait_until
from support.proxy import Reply, only

ROLES = "/latest/meta-data/iam/security-credentials/"


def keys(name, token_name="Token", lifetime=3600):
    expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + lifetime))
    document = {"AccessKeyId": name, "SecretAccessKey": "hush", "Expiration": expiry}
    return json.dumps(document | {"Version": 1, token_name: f"{name}-token"})


def written_keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = hush\n"


def signer(call):
    return re.search("Credential=([^/]*)", call.headers["Authorization"])[1]


@pytest.fixture
def proxy(rekey, connect, dynalite):
    """The program starts with no keys at all."""
    del rekey.env["AWS_ACCESS_KEY_ID"], rekey.env["AWS_SECRET_ACCESS_KEY"]
    return connect(dynalite)


@pytest.fixture
def agent():
    """Stands for a container agent and for instance metadata. `answers` maps a method and path to
    a function from the request's headers to a text, or to None for a refusal."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            text = server.answers[self.command, self.path](self.headers)
            self.send_response_only(200 if text else 401)
            self.end_headers()
            self.wfile.write((text or "").encode())

        do_PUT = do_GET

    def with_token(text):
        return lambda headers: headers["X-aws-ec2-metadata-token"] == "ticket" and text

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.answers = {
            ("GET", "/keys"): lambda headers: keys("container"),
            ("PUT", "/latest/api/token"): lambda headers: (
                headers["X-aws-ec2-metadata-token-ttl-seconds"] and "ticket"
            ),
            ("GET", ROLES): with_token("job\n"),
            ("GET", ROLES + "job"): with_token(keys("instance")),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_sources_are_tried_in_order(rekey, proxy, agent):
    def identity():
        rekey("init")
        return signer(proxy.calls[-1]), proxy.calls[-1].headers["X-Amz-Security-Token"]

    rekey.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = agent.url + "/"
    assert "found no AWS credentials" in rekey("init", code=1).stderr
    del rekey.env["AWS_EC2_METADATA_DISABLED"]
    assert identity() == ("instance", "instance-token")
    rekey.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = agent.url + "/keys"
    assert identity() == ("container", "container-token")
    config = "[default]\n" + written_keys("config")
    rekey.write(".aws/config", config)
    assert identity() == ("config", None)
    rekey.write("my keys;$HOME", keys("process", "SessionToken"))
    rekey.write(".aws/config", config + 'credential_process = cat "my keys;$HOME"\n')
    assert identity() == ("process", "process-token")
    token = "t" * 5000
    rekey.write(".aws/credentials", f"[default]\n{written_keys('file')}aws_session_token={token}")
    assert identity() == ("file", token)
    rekey.env |= {"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "hush"}
    assert identity() == ("environment", None)


def test_a_named_profile_gives_keys_region_and_endpoint(rekey, proxy):
    del rekey.env["AWS_REGION"], rekey.env["AWS_ENDPOINT_URL"]
    rekey.env |= {"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "~/keys"}
    rekey.write("keys", f"[default]\n{written_keys('other')}[job]\n{written_keys('job')}")
    rekey.write("config", f"[profile job]\nregion = eu-west-1\nendpoint_url = {proxy.url}\n")
    rekey.env["AWS_PROFILE"] = "slip"
    assert '"slip"' in rekey("init", code=1).stderr
    rekey.env["AWS_PROFILE"] = "job"
    rekey("init")
    assert re.search(r"=job/\d+/eu-west-1/dynamodb/", proxy.calls[0].headers["Authorization"])


def test_without_the_variable_home_is_the_users_own(rekey, proxy):
    del rekey.env["HOME"]
    home = os.path.realpath(pwd.getpwuid(os.getuid()).pw_dir)
    from_home = os.path.relpath(rekey.write("keys", "[default]\n" + written_keys("job")), home)
    rekey.env |= {"AWS_CONFIG_FILE": "absent", "AWS_SHARED_CREDENTIALS_FILE": f"~/{from_home}"}
    rekey("init")
    assert signer(proxy.calls[0]) == "job"


@pytest.mark.parametrize("setting", ["sso_session", "role_arn = x\nmfa_serial"])
def test_a_method_that_is_lacking_never_falls_through(rekey, proxy, setting):
    rekey.env["AWS_PROFILE"] = "job"
    rekey.write(".aws/credentials", "[job]\n" + written_keys("someone-else"))
    rekey.write(".aws/config", f"[profile job]\n{setting} = x\n")
    advice = "credential_process = aws configure export-credentials --profile job"
    assert advice in rekey("init", code=1).stderr
    assert proxy.calls == []


def test_a_credential_process_comes_before_the_web_identity_of_a_pod(rekey, proxy):
    rekey.env["AWS_WEB_IDENTITY_TOKEN_FILE"] = "token"
    rekey.write("keys", keys("process"))
    rekey.write(".aws/config", "[default]\ncredential_process = cat keys\n")
    rekey("init")
    assert {signer(call) for call in proxy.calls} == {"process"}


@pytest.mark.parametrize(
    "command, message",
    [
        ("sh -c 'echo hush; echo log in again >&2; exit 1'", "failed: log in again"),
        ("echo hush", "did not give JSON"),
        ("""echo '{"SecretAccessKey": "hush"}'""", "must give both"),
        ("./absent", "cannot run"),
    ],
)
def test_a_failing_process_is_explained_without_its_secrets(rekey, proxy, command, message):
    rekey.write(".aws/config", f"[default]\ncredential_process = {command}\n{written_keys('x')}")
    complaint = rekey("init", code=1).stderr
    assert message in complaint and "hush" not in complaint
    assert proxy.calls == []


def test_a_signal_ends_the_wait_for_a_process(rekey, proxy):
    rekey.write(".aws/config", "[default]\ncredential_process = sh -c ': >began; exec sleep 200'")
    run = rekey.start("init")
    wait_until((rekey.folder / "began").exists)
    run.send_signal(signal.SIGTERM)
    assert "did not finish" not in rekey.finish(run, -signal.SIGTERM).stderr


def test_the_container_gets_its_token_and_no_proxy_does(rekey, proxy, agent):
    agent.answers["GET", "/keys"] = lambda headers: headers["Authorization"] == "pass" and keys("c")
    rekey.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"http://localhost:{agent.server_port}/keys"
    rekey.env |= {"http_proxy": proxy.url, "no_proxy": "127.0.0.1"}
    rekey.env["AWS_CONTAINER_AUTHORIZATION_TOKEN"] = "wrong"
    assert "HTTP 401" in rekey("init", code=1).stderr
    rekey.env["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = str(rekey.write("token", "pass\n"))
    rekey("init")
    rekey.write("token", "pass\r\nX-Other: header")
    assert "stray character" in rekey("init", code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("lifetime, refused", [(2, False), (3600, True)])
def test_keys_are_refreshed_when_due_or_refused(rekey, proxy, agent, lifetime, refused):
    fetches = []

    def next_keys(headers):
        fetches.append(headers)
        return keys("old", lifetime=lifetime) if len(fetches) == 1 else keys("new")

    def refuse_old(call):
        return Reply.error("ExpiredTokenException") if signer(call) == "old" else call.forward()

    rekey.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = agent.url + "/keys"
    rekey("init")
    agent.answers["GET", "/keys"] = next_keys
    if refused:
        proxy.hook = only("PutItem", refuse_old)
    translate(rekey, range(1, 31), "--rate", 20)
    assert (signer(proxy.calls[-1]), len(fetches)) == ("new", 2)
