"""Serves moto on 127.0.0.1, one request at a time: moto_serial.py PORT.

Stock moto is not atomic under concurrent requests. It also copies the whole table for every action
of a transaction; here each table is copied once per request. And it holds an S3 signature against
a half-decoded address; here against the one that was sent.
"""

import copy
import logging
import sys
import threading
import types
from typing import Any

from moto.dynamodb import models
from moto.iam import access_control
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple

app = DomainDispatcherApplication(create_backend_app)
lock = threading.Lock()
snapshots: dict[int, models.Table] = {}
current: dict[str, Any] = {}


def deepcopy(value: Any) -> Any:
    if not isinstance(value, models.Table):
        return copy.deepcopy(value)
    if id(value) not in snapshots:
        snapshots[id(value)] = copy.deepcopy(value)
    return snapshots[id(value)]


def sent_request(self: Any) -> Any:
    self._path = "http://s3" + current["RAW_URI"]
    return access_control.IAMRequestBase._create_aws_request(self)


def serial(environ: dict[str, Any], start_response: Any) -> list[bytes]:
    with lock:
        snapshots.clear()
        current.update(environ)
        return list(app(environ, start_response))


models.copy = types.SimpleNamespace(deepcopy=deepcopy, copy=copy.copy)
access_control.S3IAMRequest._create_aws_request = sent_request
logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple("127.0.0.1", int(sys.argv[1]), serial, threaded=True)
