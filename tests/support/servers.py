"""The emulators of DynamoDB and S3, on free loopback ports. scripts/lib/servers.sh installs them.

As a program, runs a command with a server up and the AWS variables pointing at it:
    servers.py dynalite|moto|minio COMMAND...
"""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
INSTALLED = Path(os.environ.get("REKEY_SERVERS", HERE.parents[1] / "build/servers")).absolute()
SECRET = "test-secret"
MINIO_SETTINGS = {
    "MINIO_ROOT_USER": "test",
    "MINIO_ROOT_PASSWORD": SECRET,
    "MINIO_UPDATE": "off",
    "MINIO_BROWSER": "off",
}


class Refusal(Exception):
    """An error from the server; its text starts with the error's name."""


def unsigned(service, key_id="test"):
    """The emulators want an Authorization header, and do not check it unless told to."""
    return {
        "Authorization": f"AWS4-HMAC-SHA256 Credential={key_id}/20270101/us-east-1/{service}/"
        "aws4_request, SignedHeaders=host, Signature=0",
        "X-Amz-Date": "20270101T000000Z",
    }


class Server:
    """Speaks to an emulator directly, as another service would."""

    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def post(self, body, headers):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 120)) as link:
            link.request("POST", "/", body, headers)
            reply = link.getresponse()
            return reply.status, reply.read()

    def call(self, operation, **request):
        headers = {
            "Content-Type": "application/x-amz-json-1.0",
            "X-Amz-Target": f"DynamoDB_20120810.{operation}",
        }
        status, body = self.post(json.dumps(request), headers | unsigned("dynamodb"))
        reply = json.loads(body or "{}")
        if status != 200:
            raise Refusal(f"{reply['__type'].rpartition('#')[2]}: {reply}")
        return reply

    def create_table(self, name, keys=("old_id",), key_type="S", **more):
        self.call(
            "CreateTable",
            TableName=name,
            KeySchema=[
                {"AttributeName": key, "KeyType": role}
                for key, role in zip(keys, ("HASH", "RANGE"))
            ],
            AttributeDefinitions=[{"AttributeName": k, "AttributeType": key_type} for k in keys],
            **(more or {"BillingMode": "PAY_PER_REQUEST"}),
        )
        while self.call("DescribeTable", TableName=name)["Table"]["TableStatus"] != "ACTIVE":
            time.sleep(0.005)

    def tables(self):
        names, page = [], {"LastEvaluatedTableName": None}
        while "LastEvaluatedTableName" in page:
            after = {"ExclusiveStartTableName": names[-1]} if names else {}
            page = self.call("ListTables", **after)
            names += page["TableNames"]
        return names

    def put(self, table, **strings):
        self.call("PutItem", TableName=table, Item={k: {"S": v} for k, v in strings.items()})

    def items(self, table):
        items, after = [], {}
        while True:
            page = self.call("Scan", TableName=table, ConsistentRead=True, **after)
            items += page["Items"]
            if "LastEvaluatedKey" not in page:
                return items
            after = {"ExclusiveStartKey": page["LastEvaluatedKey"]}

    def mappings(self, table):
        """From old_id to new_id, without rekey's own records."""
        return {
            item["old_id"]["S"]: item.get("new_id", {}).get("S")
            for item in self.items(table)
            if not item["old_id"]["S"].startswith("rekey#")
        }


def table_name():
    """One that no other test on the same server has."""
    return f"test-{uuid.uuid4().hex[:12]}"


def command_for(name, port):
    if name == "moto":
        return INSTALLED / "moto/bin/python", HERE / "moto_serial.py", str(port)
    if name == "minio":
        options = f"server --quiet --address 127.0.0.1:{port} --certs-dir certs data"
        return INSTALLED / "minio/bin/minio", *options.split()
    options = f"--host 127.0.0.1 --port {port} --createTableMs 0 --deleteTableMs 0"
    return INSTALLED / "dynalite/node_modules/.bin/dynalite", *options.split()


@contextlib.contextmanager
def running(name, **variables):
    with socket.socket() as reserved, tempfile.TemporaryDirectory() as folder:
        # Bound but not listening: the port is kept from others, yet the server can take it.
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        command = command_for(name, port)
        if not command[0].exists():
            raise RuntimeError(f"{name} is not installed in {INSTALLED}; run scripts/test")
        env = {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"} | variables
        env |= MINIO_SETTINGS if name == "minio" else {}
        process = subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.DEVNULL)
        try:
            await_listener(name, process, port)
            yield Server(port)
        finally:
            process.kill()
            process.wait()


def serves(port):
    """MinIO listens before it is ready."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 120)) as link:
        link.request("GET", "/minio/health/cluster")
        return link.getresponse().status == 200


def await_listener(name, process, port):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0 and (name != "minio" or serves(port)):
                return
        time.sleep(0.02)
    raise RuntimeError(f"{name} did not start")


def main(name="", *command):
    if name not in ("dynalite", "moto", "minio") or not command:
        sys.exit(__doc__)
    with running(name) as server:
        env = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
        env |= {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": server.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }
        return subprocess.run(command, env=env).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
