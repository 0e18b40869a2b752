"""Drives headless Chromium through its DevTools pipe, which needs no driver and no socket."""

import base64
import itertools
import json
import subprocess

FLAGS = """--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run
--disable-component-update --disable-extensions --no-proxy-server --window-size=1280,900
--remote-debugging-pipe""".split()


class Browser:
    def __init__(self, program, profile):
        # Chromium reads commands from descriptor 3 and answers on 4. No host name resolves.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec timeout 600 "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *FLAGS]
            + [f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ids = itertools.count()
        self._session = {}
        self._unread = b""
        self.events = []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self._session = {}
        self._write("Browser.close", {})
        self._process.communicate(timeout=60)

    def _write(self, method, params):
        command = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        return command["id"]

    def _read(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        wanted = self._write(method, params)
        while (message := self._read()).get("id") != wanted:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path, fragment=""):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri() + fragment)
        while not self.seen("Page.loadEventFired"):
            self._read()

    def value(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(n => n.textContent)")

    def point_at(self, x, y):
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
