"""The least that a client can do: send ready-made bytes, and find where each reply ends. The time
that this takes is the server's."""

import contextlib
import re
import select
import socket
import time
from collections.abc import Iterable

IN_FLIGHT = 64
HEAD = re.compile(rb"HTTP/1.1 (\d+).*?content-length: (\d+).*?\r\n\r\n", re.DOTALL | re.IGNORECASE)


def request(operation: str, body: str) -> bytes:
    """The emulators want a signature, but do not check it."""
    return (
        f"POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Amz-Target: DynamoDB_20120810.{operation}\r\n"
        "Authorization: AWS4-HMAC-SHA256 Credential=t/20270101/us-east-1/dynamodb/aws4_request, "
        "SignedHeaders=host, Signature=0\r\nX-Amz-Date: 20270101T000000Z\r\n"
        f"Content-Type: application/x-amz-json-1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def receive(link: socket.socket) -> bytes:
    """Gives the body of a reply, which must be a success."""
    reply = b""
    while more := link.recv(1 << 16):
        reply += more
        if (head := HEAD.match(reply)) and len(reply) >= head.end() + int(head[2]):
            if head[1] == b"200":
                return reply[head.end():]
            break
    raise ConnectionError(reply)


def connect(port: int) -> socket.socket:
    link = socket.create_connection(("127.0.0.1", port))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def call(port: int, operation: str, body: str) -> bytes:
    with connect(port) as link:
        link.sendall(request(operation, body))
        return receive(link)


def time_requests(port: int, requests: Iterable[bytes]) -> float:
    started, unsent, links = time.perf_counter(), iter(requests), {}
    with contextlib.ExitStack() as stack:
        poller = stack.enter_context(select.epoll())
        for _, first in zip(range(IN_FLIGHT), unsent):
            link = stack.enter_context(connect(port))
            links[link.fileno()] = link
            poller.register(link, select.EPOLLIN)
            link.sendall(first)
        while links:
            for descriptor, _ in poller.poll():
                receive(links[descriptor])
                if following := next(unsent, None):
                    links[descriptor].sendall(following)
                else:
                    poller.unregister(links.pop(descriptor))
    return time.perf_counter() - started
