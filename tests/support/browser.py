"""Headless Chromium, driven over its DevTools pipe. It can look up no host."""

import base64
import contextlib
import fcntl
import json
import os
import select
import subprocess

from support.program import PATIENCE, wait_until

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe""".split()


class Browser:
    def __init__(self, commands, replies):
        self.commands, self.replies, self.unread, self.session = commands, replies, b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                assert select.select([self.replies], [], [], PATIENCE)[0], "Chromium hangs"
                more = os.read(self.replies, 1 << 20)
                assert more, "Chromium has ended"
                self.unread += more
            line, _, self.unread = self.unread.partition(b"\0")
            if "id" in (reply := json.loads(line)):
                assert "error" not in reply, reply
                return reply["result"]

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, path):
        self.evaluate("window.stale = true")
        self.call("Page.navigate", url=path.as_uri())
        wait_until(lambda: self.evaluate("!window.stale && document.readyState == 'complete'"))

    def emulate(self, width, scheme, media):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)

    def screenshot(self, most_height):
        width, height = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": min(height, most_height), "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])


@contextlib.contextmanager
def running(profile):
    (their_input, commands), (replies, their_output) = os.pipe(), os.pipe()
    # Chromium wants the pipes as 3 and 4. Moved up first, neither can be in the other's way.
    theirs = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (their_input, their_output)]
    command = ["bash", "-c", 'exec "$@" 3<&{} 4>&{}'.format(*theirs), "-", "chromium", *FLAGS]
    command += [f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    with subprocess.Popen(command, pass_fds=theirs, stderr=subprocess.DEVNULL) as process:
        for end in (their_input, their_output, *theirs):
            os.close(end)
        try:
            yield Browser(commands, replies)
        finally:
            process.terminate()
            os.close(commands)
            os.close(replies)
