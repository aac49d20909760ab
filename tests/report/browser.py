"""Headless Chromium with no network, driven over its DevTools pipe."""

import json
import os
import select
import subprocess

from tests.required import require_program

FLAGS = [
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--disable-background-networking"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-sandbox",  # which cannot start as root, as in a container
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader"),  # WebGL without a GPU
]
PATIENCE_S = 180


class Browser:
    def __init__(self, profile):
        command = [require_program("chromium"), *FLAGS, f"--user-data-dir={profile}", "about:blank"]
        # Chromium wants the pipe on descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.unread, self.calls, self.events, self.session = b"", 0, [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call(
            "Network.emulateNetworkConditions",
            offline=True,
            latency=0,
            downloadThroughput=0,
            uploadThroughput=0,
        )
        self.call(
            "Emulation.setDeviceMetricsOverride", width=1240, height=900, deviceScaleFactor=1, mobile=False
        )

    def close(self):
        self.process.stdin.close()  # Chromium quits when its pipe does
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self._next()).get("id") != self.calls:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def _next(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            piece = os.read(self.process.stdout.fileno(), 1 << 20)
            assert piece, "Chromium has quit"
            self.unread += piece
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._next()
        self._settle()

    def click(self, element):
        """`element` is a script that gives one."""
        self.run(f"{element}.dispatchEvent(new MouseEvent('click'))")
        self._settle()

    def drag(self, element):
        self.run(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.run(f"{element}.getBoundingClientRect().toJSON()")
        for kind, along in (("Pressed", 0.5), ("Moved", 0.55), ("Moved", 0.7), ("Released", 0.7)):
            x, y = box["x"] + along * box["width"], box["y"] + box["height"] / 2
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, button="left", buttons=1)
        self._settle()

    def _settle(self):
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def run(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def _seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    @property
    def errors(self):
        """Since the page was opened."""
        return [
            *self._seen("Runtime.exceptionThrown"),
            *(said for said in self._seen("Runtime.consoleAPICalled") if said["type"] in ("error", "assert")),
            *(logged for logged in self._seen("Log.entryAdded") if logged["entry"]["level"] == "error"),
        ]

    @property
    def requests(self):
        urls = [sent["request"]["url"] for sent in self._seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith(("data:", "blob:"))]
