"""Finding credentials, the region and the endpoint as the AWS tools do."""

import os
import pwd
import re
import signal
import threading

import pytest

from support.agent import ROLES, agent_fixture, assume, keys  # noqa: F401
from support.ids import refusal, translate
from support.program import PATIENCE, wait_until
from support.proxy import Reply, only


def written_keys(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = hush\n"


def signer(call):
    return re.search("Credential=([^/]*)", call.headers["Authorization"])[1]


def sts_error(code, message="injected", status=400):
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, f"<ErrorResponse>{error}</ErrorResponse>".encode())


def in_turn(*answers):
    """The last one stays."""
    left = list(answers)

    def answer(request):
        this = left.pop(0) if len(left) > 1 else left[0]
        return this(request) if callable(this) else this

    return answer


@pytest.fixture
def proxy(rekey, connect, dynalite):
    """The program starts with no keys at all."""
    del rekey.env["AWS_ACCESS_KEY_ID"], rekey.env["AWS_SECRET_ACCESS_KEY"]
    return connect(dynalite)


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
    agent.answers["GET", "/keys"] = lambda request: (
        request.headers["Authorization"] == "pass" and keys("c")
    )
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

    def next_keys(request):
        fetches.append(request)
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


# ---- Instance metadata ----


@pytest.fixture
def instance(rekey, agent):
    del rekey.env["AWS_EC2_METADATA_DISABLED"]
    rekey.env["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = agent.url
    return agent


def test_busy_metadata_is_retried_and_then_means_try_later(rekey, proxy, instance):
    token = "PUT", "/latest/api/token"
    instance.answers[token] = in_turn(*(Reply(status, b"") for status in (429, 500, 503)), "ticket")
    rekey("init")
    instance.answers[token] = in_turn(Reply(503, b""))
    complaint = refusal(rekey, [1], "--retry-for", 0.1, code=75)
    assert "HTTP 503" in complaint and "no AWS credentials" not in complaint


def test_absent_metadata_means_no_credentials(rekey, proxy, instance):
    instance.shutdown()
    instance.server_close()
    complaint = rekey("init", code=1).stderr
    assert "found no AWS credentials" in complaint and "HopLimit" not in complaint


@pytest.mark.slow
def test_a_token_that_never_comes_points_to_the_hop_limit(rekey, proxy, instance):
    over = threading.Event()
    instance.answers["PUT", "/latest/api/token"] = lambda request: over.wait(PATIENCE) and None
    complaint = refusal(rekey, [1], "--retry-for", 1)
    over.set()
    assert "HttpPutResponseHopLimit" in complaint


@pytest.mark.slow
@pytest.mark.parametrize("lifetime", [-60, 2])
def test_keys_outlive_their_expiry_in_an_outage(rekey, proxy, instance, lifetime):
    rekey("init")
    instance.requests.clear()
    old = keys("old", lifetime=lifetime)
    instance.answers["GET", ROLES + "job"] = in_turn(old, Reply(500, b""))
    translate(rekey, range(1, 41), "--rate", 10)
    assert sum(request.command == "PUT" for request in instance.requests) <= 2


@pytest.mark.slow
def test_refused_keys_in_an_outage_mean_try_later(rekey, proxy, instance):
    rekey("init")
    instance.answers["GET", ROLES + "job"] = in_turn(keys("old"), Reply(500, b""))
    proxy.hook = only("PutItem", lambda call: Reply.error("ExpiredTokenException"))
    assert "have expired" in refusal(rekey, [1], "--retry-for", 3, code=75)


# ---- Roles ----


def arn(role):
    return f"arn:aws:iam::123456789012:role/{role}"


def assumptions(agent):
    """Who asked for which role."""
    return [
        (request.headers["Authorization"] and signer(request), request.form["RoleArn"])
        for request in agent.requests
        if request.form
    ]


@pytest.fixture
def sts(rekey, agent):
    rekey.env["AWS_ENDPOINT_URL_STS"] = agent.url
    return agent


@pytest.fixture
def pod(rekey, sts):
    rekey.write("token", "a+token/of=the&pod.hush\n")
    rekey.env |= {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": arn("pod")}
    return sts


def test_a_pod_trades_its_token_for_keys(rekey, proxy, pod):
    rekey.write(".aws/credentials", "[default]\n" + written_keys("someone-else"))
    pod.answers["POST", "/"] = in_turn(
        sts_error("Throttling"), sts_error("IDPCommunicationError"), "<cut", assume
    )
    rekey("init")
    assert assumptions(pod) == [(None, arn("pod"))] * 4
    assert pod.requests[0].form["WebIdentityToken"] == "a+token/of=the&pod.hush"
    assert {signer(call) for call in proxy.calls} == {"pod"}
    assert proxy.calls[0].headers["X-Amz-Security-Token"] == "pod-token"
    del rekey.env["AWS_ROLE_ARN"]
    assert "AWS_ROLE_ARN" in rekey("init", code=1).stderr


@pytest.mark.slow
def test_a_refresh_reads_the_token_anew(rekey, proxy, pod):
    def briefly(request):
        rekey.write("token", "rotated")
        return assume(request, lifetime=2).replace(">pod<", ">old<")

    rekey("init")
    pod.answers["POST", "/"] = in_turn(briefly, assume)
    translate(rekey, range(1, 31), "--rate", 20)
    assert pod.requests[-1].form["WebIdentityToken"] == "rotated"
    assert signer(proxy.calls[-1]) == "pod"


@pytest.mark.parametrize(
    "reply, message, code",
    [
        (sts_error("AccessDenied", status=403), "sts:AssumeRoleWithWebIdentity", 1),
        (sts_error("ValidationError", "bad: a+token/of=the&amp;pod.hush"), "bad: ...", 1),
        ("<Other>hush</Other>", "STS must give both", 1),
        (Reply(503, b"hush"), arn("pod"), 75),
    ],
)
def test_a_refusal_by_sts_is_explained_without_secrets(rekey, proxy, pod, reply, message, code):
    pod.answers["POST", "/"] = in_turn(reply)
    complaint = refusal(rekey, [1], "--retry-for", 0.1, code=code)
    assert message in complaint and "hush" not in complaint
    assert proxy.calls == []


@pytest.mark.parametrize(
    "source, first",
    [
        ("source_profile = near\n" + written_keys("near"), None),
        ("source_profile = user\n[profile user]\n" + written_keys("user"), "user"),
        ("source_profile = user\n[profile user]\ncredential_process = cat keys", "process"),
        ("credential_source = EcsContainer", "container"),
        ("credential_source = Ec2InstanceMetadata", "instance"),
        ("web_identity_token_file = keys", ""),
    ],
)
def test_roles_are_assumed_in_a_chain(rekey, proxy, sts, instance, source, first):
    rekey.write("keys", keys("process"))
    rekey.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = sts.url + "/keys?for=job"
    sts.answers["GET", "/keys?for=job"] = sts.answers["GET", "/keys"]
    rekey.write(
        ".aws/config",
        f"[default]\nrole_arn = {arn('far')}\nsource_profile = near\nexternal_id = a b&c\n"
        "role_session_name = nightly\nduration_seconds = 900\n"
        f"[profile near]\nrole_arn = {arn('near')}\n{source}\n",
    )
    rekey("init")
    nearer = [] if first is None else [(first or None, arn("near"))]
    assert assumptions(sts) == [*nearer, ("near", arn("far"))]
    last = sts.requests[-1]
    assert "/us-east-1/sts/" in last.headers["Authorization"]
    wanted = {"ExternalId": "a b&c", "RoleSessionName": "nightly", "DurationSeconds": "900"}
    assert wanted.items() <= last.form.items()
    assert {signer(call) for call in proxy.calls} == {"far"}


def test_a_role_may_build_on_keys_in_the_environment(rekey, proxy, sts):
    rekey.env |= {"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "hush"}
    rekey.write(".aws/config", f"[default]\nrole_arn={arn('job')}\ncredential_source=Environment")
    rekey("init")
    assert (assumptions(sts), signer(proxy.calls[0])) == ([("environment", arn("job"))], "job")


@pytest.mark.parametrize(
    "source, message",
    [
        ("", "needs either"),
        ("source_profile = a\ncredential_source = Environment", "needs either"),
        ("source_profile = absent", "is absent"),
        ("source_profile = a\n[profile a]\nrole_arn = x\nsource_profile = default", "circle"),
        ("source_profile = a\n[profile a]\nsso_session = x", "credential_process"),
        ("credential_source = Ec2InstanceMetadata", "turned off"),
        ("credential_source = Other", "must be Environment"),
    ],
)
def test_a_role_without_a_sound_source_never_falls_through(rekey, proxy, sts, source, message):
    rekey.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = sts.url + "/keys"
    rekey.write(".aws/config", f"[default]\nrole_arn = {arn('job')}\n{source}\n")
    assert message in rekey("init", code=1).stderr
    assert proxy.calls == sts.requests == []
