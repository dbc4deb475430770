"""An S3 server that checks signatures, a client for it, and the proxy's part for S3."""

import contextlib
import hashlib
import hmac
import http.client
import json
import re
import socket
import time
import uuid
from urllib.parse import parse_qs, quote, unquote, unquote_plus, urlencode

from support import proxy, servers
from support.proxy import Reply


def found(name, text):
    return re.findall(f"<{name}>(.*?)</{name}>", text.decode(), re.DOTALL)


class Storage:
    def __init__(self, server, key_id, secret):
        self.port, self.url, self.key_id, self.secret = server.port, server.url, key_id, secret
        self.variables = {"AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret}

    def signed(self, method, path, query, body):
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope, digest = f"{stamp[:8]}/us-east-1/s3/aws4_request", hashlib.sha256(body).hexdigest()
        headers = {"host": self.url[7:], "x-amz-content-sha256": digest, "x-amz-date": stamp}
        names, lines = ";".join(headers), [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join([method, path, query, *lines, "", names, digest]).encode()
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(request).hexdigest()}"
        key = f"AWS4{self.secret}".encode()
        for part in (*scope.split("/"), text):
            key = hmac.digest(key, part.encode(), "sha256")
        proof = f"Credential={self.key_id}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        return headers | {"authorization": f"AWS4-HMAC-SHA256 {proof}"}

    def call(self, method, path, body=b"", **fields):
        path, query = quote(path), urlencode(sorted(fields.items()), quote_via=quote)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as link:
            target = f"{path}?{query}" if query else path
            link.request(method, target, body, self.signed(method, path, query, body))
            reply = link.getresponse()
            text = reply.read()
        if reply.status >= 300:
            raise servers.Refusal(text)
        return text


class Bucket:
    def __init__(self, storage):
        self.storage, self.name = storage, f"test-{uuid.uuid4().hex[:12]}"
        self.url = f"s3://{self.name}"
        storage.call("PUT", f"/{self.name}")

    def put(self, key, content):
        self.storage.call("PUT", f"/{self.name}/{key}", content)
        return f"{self.url}/{key}"

    def get(self, key):
        return self.storage.call("GET", f"/{self.name}/{key}")

    def keys(self, prefix=""):
        page = self.storage.call("GET", f"/{self.name}", **{"encoding-type": "url"})
        keys = map(unquote_plus if found("EncodingType", page) else str, found("Key", page))
        return sorted(key for key in keys if key.startswith(prefix))

    def uploads(self):
        return found("UploadId", self.storage.call("GET", f"/{self.name}", uploads=""))


@contextlib.contextmanager
def running_moto():
    """It checks every call after the first three, which make the keys."""
    with servers.running("moto", INITIAL_NO_AUTH_ACTION_COUNT="3") as server:
        headers = servers.unsigned("iam") | {"Content-Type": "application/x-www-form-urlencoded"}

        def iam(action, **fields):
            fields |= {"Action": action, "Version": "2010-05-08", "UserName": "job"}
            return server.post(urlencode(fields), headers)[1]

        allowed = {"Effect": "Allow", "Action": "*", "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
        iam("CreateUser")
        iam("PutUserPolicy", PolicyName="all", PolicyDocument=policy)
        keys = iam("CreateAccessKey")
        yield Storage(server, *found("AccessKeyId", keys), *found("SecretAccessKey", keys))


@contextlib.contextmanager
def running_minio():
    with servers.running("minio") as server:
        yield Storage(server, "test", servers.SECRET)


# ---- The proxy ----


class Call:
    def __init__(self, upstream, method, target, headers, body):
        self.upstream, self.method, self.target = upstream, method, target
        self.headers, self.body = headers, body
        path, _, query = target.partition("?")
        self.key = unquote(path[1:].partition("/")[2])
        self.fields = {name: value for name, (value,) in parse_qs(query, True).items()}
        self.operation = {
            "GET": "GetObject" if self.key else "ListObjectsV2",
            "PUT": "UploadPart" if self.fields else "PutObject",
            "POST": f"{'Create' if 'uploads' in self.fields else 'Complete'}MultipartUpload",
            "DELETE": "AbortMultipartUpload",
        }[method]

    def forward(self):
        self.upstream.request(self.method, self.target, self.body or None, dict(self.headers))
        reply = self.upstream.getresponse()
        hops = "connection", "content-length", "transfer-encoding"
        headers = {k.lower(): v for k, v in reply.getheaders() if k.lower() not in hops}
        return Reply(reply.status, reply.read(), headers)


class Handler(proxy.Handler):
    def relay(self):
        size = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(size)
        reply = len(body) == size and self.server.answer(
            Call(self.upstream, self.command, self.path, self.headers, body)
        )
        if reply:
            headers = {"content-length": len(reply.body)} | reply.headers
            lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            self.wfile.write(f"HTTP/1.1 {reply.status} -\r\n{lines}\r\n".encode() + reply.body)
        if not reply or headers["content-length"] != len(reply.body):
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_PUT = do_POST = do_DELETE = relay


class Proxy(proxy.Proxy):
    handler = Handler

    def __init__(self, target):
        super().__init__(target)
        self.hook = Call.forward


def error(code, status, **headers):
    text = f"<Error><Code>{code}</Code><Message>injected</Message></Error>"
    return Reply(status, text.encode(), headers)


def slow_down(call):
    return error("SlowDown", 503)


def deny(call):
    return error("AccessDenied", 403)


def cut_short(call, kept=None):
    reply = call.forward()
    reply.headers["content-length"] = len(reply.body)
    reply.body = reply.body[: kept or len(reply.body) // 2]
    return reply


def error_in_200(call):
    return error("InternalError", 500 if call.operation == "GetObject" else 200)
