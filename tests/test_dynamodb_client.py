"""The wire: errors, retries, time limits, clocks, signatures and TLS."""

import calendar
import email.utils
import json
import re
import signal
import ssl
import subprocess
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import servers
from support.ids import refusal, start_translation, translate
from support.program import PATIENCE, wait_until
from support.proxy import Reply, cut_off, only, throttle
from support.surroundings import Surroundings


@pytest.fixture
def hang():
    """A fault that does not answer while the test lasts."""
    over = threading.Event()
    yield lambda call: over.wait(PATIENCE) and None
    over.set()


def test_passing_errors_are_retried(rekey, proxy):
    names = "Throttling LimitExceeded TransactionInProgress TransactionConflict"
    replies = [Reply.error(f"{name}Exception") for name in names.split()]
    replies += [Reply.error("RequestLimitExceeded"), Reply(200, b"not JSON")]
    replies += [Reply.error("ReplicatedWriteConflictException", 409)]
    replies += [Reply(status, b"<html>") for status in (429, 500, 502, 503, 504)]
    unsent = {str(n): reply for n, reply in enumerate(replies, 1)}
    proxy.hook = only(
        "PutItem",
        lambda call: unsent.pop(call.request["Item"]["old_id"]["S"], None) or call.forward(),
    )
    translate(rekey, list(unsent))
    assert rekey.report("in.out")["dynamodb"]["retries"] == len(replies)


@pytest.mark.parametrize(
    "reply, message",
    [
        (Reply.error("AccessDeniedException"), "dynamodb:PutItem"),
        (Reply.error("AccessDeniedException", message="KMS key access denied"), "kms:Decrypt"),
        (Reply.error("ValidationException"), "ValidationException: injected"),
        (Reply.error("ResourceNotFoundException"), "the table's name"),
        (Reply.error("ExpiredTokenException"), "renew"),
        (Reply.error("InvalidSignatureException", message="no\ntoken:hush"), "Exception: no ("),
        (Reply.of({"__type": "a#Odd:http://b#c", "Message": "\x1b[2J"}, 400), "Odd: \\x1b[2J"),
        (Reply(404, b"<html>"), "HTTP 404"),
    ],
)
def test_lasting_errors_stop_the_run_at_once(rekey, proxy, reply, message):
    proxy.hook = only("PutItem", lambda call: reply)
    assert message in refusal(rekey, [1])
    assert proxy.counts["PutItem"] == 1


def test_endless_throttling_means_try_later(rekey, proxy):
    proxy.hook = only("PutItem", throttle)
    assert "ProvisionedThroughputExceeded" in refusal(rekey, [1, 2], "--retry-for", 0.3, code=75)
    assert proxy.counts["PutItem"] > 2


def test_an_unreachable_server_means_try_later(rekey, proxy):
    proxy.shutdown()
    proxy.server_close()
    assert "127.0.0.1" in refusal(rekey, [1], "--retry-for", 0.1, code=75)


@pytest.mark.parametrize("address", ["http://me:hush@127.0.0.1:x", "ftp://me:hush@127.0.0.1:1"])
def test_a_mistyped_proxy_is_refused_without_its_password(rekey, proxy, address):
    rekey.env["http_proxy"] = address
    complaint = refusal(rekey, [1], "--retry-for", 1)
    assert "http_proxy" in complaint
    assert "hush" not in complaint + rekey.report("in.out")["error"]


@pytest.mark.parametrize(
    "scheme, status, message",
    [("http", 407, "user name"), ("https", 407, "user name"), ("https", 403, "refuses")],
)
def test_a_proxys_refusal_stops_the_run_at_once(rekey, scheme, status, message):
    class Refusing(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.send_response_only(status)
            self.end_headers()

        do_POST = do_CONNECT

    asked = []
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        rekey.env[f"{scheme}_proxy"] = f"http://me:hush@127.0.0.1:{server.server_port}"
        rekey.env["AWS_ENDPOINT_URL"] = f"{scheme}://127.0.0.1:{server.server_port}"
        complaint = rekey("init", "--store", "dynamodb://ids", code=1).stderr
    assert message in complaint and "hush" not in complaint and len(asked) == 1


@pytest.mark.slow
def test_a_name_is_given_up_soon_only_if_it_has_never_resolved(rekey, proxy):
    surroundings = Surroundings(rekey)
    rekey.env["AWS_ENDPOINT_URL"] = proxy.url.replace("127.0.0.1", "dynamodb.invalid")
    assert "check the region" in refusal(rekey, [1])

    def lose_the_name(call):
        proxy.hook = cut_off
        surroundings.resolve(False)
        surroundings.skip(61)  # past libcurl's memory of it
        return cut_off(call)

    surroundings.resolve(True)
    proxy.hook = only("PutItem", lose_the_name)
    assert "resolve host" in refusal(rekey, [1], "--retry-for", 64, code=75)


@pytest.mark.parametrize("answers_by_arn", [False, True])
def test_an_arn_names_the_table_and_its_region(rekey, proxy, table, answers_by_arn):
    arn = f"arn:aws:dynamodb:us-east-1:123456789012:table/{table}"

    def by_name(call):
        assert arn.encode() in call.body
        call.request = json.loads(call.body.decode().replace(arn, table))
        reply = call.forward()
        if answers_by_arn:
            reply.body = reply.body.replace(f'"{table}":'.encode(), f'"{arn}":'.encode())
        return reply

    (known,) = translate(rekey, [1])
    proxy.hook = by_name
    rekey.env |= {"REKEY_STORE": f"dynamodb://{arn}", "AWS_REGION": "eu-west-1"}
    assert known in rekey("lookup", "order", 1).stdout
    assert translate(rekey, [1, 2])[0] == known
    assert "/us-east-1/dynamodb/" in proxy.calls[-1].headers["Authorization"]


@pytest.mark.slow
def test_an_endpoints_path_is_signed_as_botocore_signs_it(rekey, proxy):
    rekey.env["AWS_ENDPOINT_URL"] += "/a%20b//c~d+e/"
    rekey("init")
    call = proxy.calls[0]
    names = re.search("SignedHeaders=([^,]*)", call.headers["Authorization"])[1].split(";")
    request = [proxy.url + call.path, {n: call.headers[n] for n in names}, call.body.decode()]
    script = """if True:
        import json, sys
        from botocore import auth, awsrequest, credentials
        url, headers, body = json.load(sys.stdin)
        request = awsrequest.AWSRequest("POST", url, headers, body.encode())
        request.context["timestamp"] = headers["x-amz-date"]
        signer = auth.SigV4Auth(credentials.Credentials("test", "test"), "dynamodb", "us-east-1")
        text = signer.string_to_sign(request, signer.canonical_request(request))
        print(signer.signature(text, request))
    """
    theirs = subprocess.check_output(
        [servers.INSTALLED / "moto/bin/python", "-c", script], input=json.dumps(request), text=True
    )
    assert call.path == "/a%20b//c~d+e/"
    assert call.headers["Authorization"].endswith(f"Signature={theirs.strip()}")


@pytest.mark.slow
def test_a_silent_server_means_try_later(rekey, proxy, hang):
    proxy.hook = hang
    assert "timed out" in refusal(rekey, [1], "--retry-for", 0.1, code=75)


def test_a_signal_does_not_wait_for_replies(rekey, proxy, hang):
    proxy.hook = only("PutItem", hang)
    run = start_translation(rekey, range(1, 101), "--concurrency", 8)
    wait_until(lambda: proxy.counts["PutItem"] == 8)
    run.send_signal(signal.SIGTERM)
    rekey.finish(run, -signal.SIGTERM)
    report = rekey.report("in.out")
    assert (report["status"], report["dynamodb"]["retries"]) == ("interrupted", 0)


@pytest.mark.slow
def test_connections_are_limited_to_what_the_heap_affords(rekey, proxy, hang):
    proxy.hook = only("PutItem", hang)
    run = start_translation(rekey, range(1, 1001), "--concurrency", 4096)
    wait_until(lambda: proxy.counts["PutItem"] >= 512)
    run.send_signal(signal.SIGTERM)
    rekey.finish(run, -signal.SIGTERM)
    assert rekey.report("in.out")["dynamodb"]["requests"] == len(proxy.calls)
    assert proxy.counts["PutItem"] == 512


def test_a_wrong_clock_is_corrected_from_the_reply(rekey, proxy):
    def an_hour_ahead(call):
        now = time.time() + 3600
        signed = calendar.timegm(time.strptime(call.headers["X-Amz-Date"], "%Y%m%dT%H%M%SZ"))
        if abs(signed - now) < 300:
            return call.forward()
        reply = Reply.error("InvalidSignatureException")
        reply.headers["Date"] = email.utils.formatdate(now, usegmt=True)
        return reply

    proxy.hook = an_hour_ahead
    translate(rekey, [1])
    assert rekey.report("in.out")["dynamodb"]["retries"] == 1


def test_certificates_are_verified(rekey, connect, dynalite):
    subprocess.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem".split(),
        cwd=rekey.folder, check=True, capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(rekey.folder / "ca.pem", rekey.folder / "key.pem")
    proxy = connect(dynalite, tls=tls)
    assert "AWS_CA_BUNDLE" in rekey("init", code=1).stderr
    rekey.env |= {"AWS_CA_BUNDLE": "ca.pem"}
    rekey.env |= {"AWS_ENDPOINT_URL": proxy.url.replace("127.0.0.1", "localhost")}
    assert "localhost" in rekey("init", code=1).stderr
    assert proxy.calls == []
    rekey.env |= {"AWS_ENDPOINT_URL": proxy.url}
    rekey("init")


def query(server, service, action, **form):
    """Gives the elements of the reply from one of the XML services."""
    headers = servers.unsigned(service) | {"Content-Type": "application/x-www-form-urlencoded"}
    status, body = server.post(urllib.parse.urlencode(form | {"Action": action}), headers)
    assert status == 200, body
    return dict(re.findall(r"<(\w+)>([^<]*)</", body.decode()))


@pytest.mark.slow
def test_a_server_that_checks_signatures_accepts_ours(rekey, table):
    def policy(**statement):
        statements = [{"Effect": "Allow", "Action": "*"} | statement]
        return json.dumps({"Version": "2012-10-17", "Statement": statements})

    everything = {"PolicyName": "all", "PolicyDocument": policy(Resource="*")}
    trust = policy(Action="sts:AssumeRole", Principal={"AWS": "*"})
    with servers.running("moto", INITIAL_NO_AUTH_ACTION_COUNT="6") as moto:
        query(moto, "iam", "CreateUser", UserName="job")
        query(moto, "iam", "PutUserPolicy", UserName="job", **everything)
        user = query(moto, "iam", "CreateAccessKey", UserName="job")
        role = query(moto, "iam", "CreateRole", RoleName="job", AssumeRolePolicyDocument=trust)
        query(moto, "iam", "PutRolePolicy", RoleName="job", **everything)
        session = query(moto, "sts", "AssumeRole", RoleArn=role["Arn"], RoleSessionName="job")

        rekey.env |= {"AWS_ENDPOINT_URL": moto.url, "REKEY_STORE": f"dynamodb://{table}"}
        for keys in user, session:
            rekey.env["AWS_ACCESS_KEY_ID"] = keys["AccessKeyId"]
            rekey.env["AWS_SESSION_TOKEN"] = keys.get("SessionToken", "")
            rekey.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
            assert "credentials" in rekey("init", code=1).stderr
            rekey.env["AWS_SECRET_ACCESS_KEY"] = keys["SecretAccessKey"]
            rekey("init", "--kind", "order:text")
            translate(rekey, ["é" + keys["AccessKeyId"]])

        rekey.env |= {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SESSION_TOKEN": ""}
        rekey.write(
            ".aws/config",
            f"[default]\nrole_arn = {role['Arn']}\nsource_profile = default\n"
            f"aws_access_key_id = {user['AccessKeyId']}\n"
            f"aws_secret_access_key = {user['SecretAccessKey']}\n",
        )
        translate(rekey, ["assumed"])
