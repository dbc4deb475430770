"""A proxy in front of an emulator, which counts requests and injects faults.

A fault is a function from a Call to a Reply (or to None, to cut the connection). It reaches the
server with call.forward(), and may change call.request first. Set `proxy.hook` to one, or use
proxy.inject() to apply several at random:

    proxy.inject(0.15, *FAULTS)
    proxy.hook = only("PutItem", times(2, throttle))
"""

import collections
import dataclasses
import http.client
import itertools
import json
import random
import socket
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclasses.dataclass
class Reply:
    status: int
    body: bytes
    headers: dict = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, document, status=200):
        return cls(status, json.dumps(document).encode())

    @classmethod
    def error(cls, name, status=400, **more):
        document = {"__type": f"com.amazonaws.dynamodb.v20120810#{name}", "message": "injected"}
        return cls.of(document | more, status)

    def json(self):
        return json.loads(self.body)


class Call:
    def __init__(self, upstream, headers, body, path="/"):
        self.upstream = upstream
        self.path = path
        self.headers = headers
        self.body = body
        self.operation = headers["X-Amz-Target"].rpartition(".")[2]
        self.request = json.loads(body)
        self.time = time.monotonic()

    def forward(self):
        # The very bytes where possible, since they are signed.
        unchanged = self.request == json.loads(self.body)
        body = self.body if unchanged else json.dumps(self.request).encode()
        headers = {k: v for k, v in self.headers.items() if k.lower() != "content-length"}
        self.upstream.request("POST", "/", body, headers)
        reply = self.upstream.getresponse()
        return Reply(reply.status, reply.read())


# ---- Faults ----


def throttle(call):
    return Reply.error("ProvisionedThroughputExceededException")


def fail_after_write(call):
    call.forward()
    return Reply.error("InternalServerError", 500)


def cut_off(call):
    call.forward()


def corrupt(call):
    """Changes the last digit, as a UUID's might be, and keeps the true checksum."""
    reply = call.forward()
    body = bytearray(reply.body + b" ")
    digits = [at for at, byte in enumerate(body) if chr(byte).isdigit()]
    if digits:
        body[digits[-1]] ^= 1
    return Reply(reply.status, bytes(body), {"x-amz-crc32": zlib.crc32(reply.body)})


def leave_unprocessed(call):
    if call.operation != "BatchGetItem":
        return call.forward()
    ((table, wanted),) = call.request["RequestItems"].items()
    half = len(wanted["Keys"]) // 2
    wanted["Keys"], left = wanted["Keys"][:half], wanted["Keys"][half:]
    reply = call.forward().json() if half else {"Responses": {table: []}}
    return Reply.of(reply | {"UnprocessedKeys": {table: wanted | {"Keys": left}}})


def stale_reads(call):
    """Every read that is not consistent finds nothing."""
    if call.operation == "BatchGetItem":
        ((table, wanted),) = call.request["RequestItems"].items()
        if not wanted.get("ConsistentRead"):
            return Reply.of({"Responses": {table: []}, "UnprocessedKeys": {}})
    elif call.operation in ("GetItem", "Query", "Scan") and not call.request.get("ConsistentRead"):
        return Reply.of({} if call.operation == "GetItem" else {"Items": [], "Count": 0})
    return call.forward()


def strip_condition(call):
    call.request.pop("ConditionExpression", None)
    return call.forward()


def conflict(call):
    """As if a transaction held the item; of a transaction's items, the last."""
    if call.operation == "TransactWriteItems":
        reasons = [{"Code": "None"} for _ in call.request["TransactItems"]]
        reasons[-1] = {"Code": "TransactionConflict"}
        return Reply.error("TransactionCanceledException", CancellationReasons=reasons)
    if call.operation in ("PutItem", "UpdateItem", "DeleteItem"):
        return Reply.error("TransactionConflictException")
    return call.forward()


FAULTS = (throttle, fail_after_write, cut_off, corrupt, leave_unprocessed)


def only(operation, fault):
    return lambda call: fault(call) if call.operation == operation else call.forward()


def times(count, fault):
    seen = itertools.count()
    return lambda call: fault(call) if next(seen) < count else call.forward()


# ---- The server ----


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.target.port, 120)
        with self.server.lock:
            self.server.connections += 1
        try:
            super().handle()
        finally:
            self.upstream.close()

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        reply = len(body) == size and self.server.answer(
            Call(self.upstream, self.headers, body, self.path)
        )
        if not reply:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        headers = {"Content-Length": len(reply.body), "x-amz-crc32": zlib.crc32(reply.body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | reply.headers).items())
        self.wfile.write(f"HTTP/1.1 {reply.status} -\r\n{lines}\r\n".encode() + reply.body)


class Proxy(ThreadingHTTPServer):
    """A context manager. `calls`, `counts` (by operation), `connections` and `peak` (in flight)
    cover the time since the last reset(). With an ssl.SSLContext it serves https."""

    request_queue_size = 1024
    handler = Handler

    def __init__(self, target, tls=None):
        super().__init__(("127.0.0.1", 0), self.handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.target = target
        self.hook = Call.forward
        self.lock = threading.Lock()
        self.in_flight = 0
        self.reset()

    def reset(self):
        self.calls = []
        self.counts = collections.Counter()
        self.connections = self.peak = 0

    def inject(self, share, *faults, seed=1):
        chance = random.Random(seed)
        self.hook = lambda call: (
            chance.choice(faults)(call) if chance.random() < share else call.forward()
        )

    def answer(self, call):
        with self.lock:
            self.calls.append(call)
            self.counts[call.operation] += 1
            self.in_flight += 1
            self.peak = max(self.peak, self.in_flight)
        try:
            return self.hook(call)
        finally:
            with self.lock:
                self.in_flight -= 1

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # clients are killed on purpose
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
