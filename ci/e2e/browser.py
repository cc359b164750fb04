"""Headless Chromium, driven through DevTools' protocol on a pipe. It is given no network."""

import base64
import json
import os
import select
import shutil
import subprocess
import time

PATIENCE_SECONDS = 120
FLAGS = [
    "--headless",
    "--no-sandbox",  # it refuses to run as root otherwise
    "--no-zygote",
    "--disable-gpu",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--disable-sync",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


def why_unavailable():
    if shutil.which("chromium") is None:
        return "chromium is not installed"
    return None if os.geteuid() == 0 else "keeping chromium off the network needs root"


class Browser:
    """One tab. `problems` has the errors of the page last opened, and `requests` what it loaded."""

    def __init__(self, home):
        # It reads descriptor 3 and writes 4, in a network namespace that has no interface up.
        launch = 'exec unshare --net chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self._process = subprocess.Popen(
            ["sh", "-c", launch, "sh", *FLAGS, f"--user-data-dir={home}/profile", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"PATH": "/usr/bin:/bin", "HOME": str(home)},
        )
        self._unread = b""
        self._count = 0
        self._session = {}
        self._loaded = False
        self.problems = []
        self.requests = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.stdin.close()  # which tells it to leave
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def _receive(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while b"\0" not in self._unread:
            left = max(0, deadline - time.monotonic())
            assert select.select([self._process.stdout], [], [], left)[0], "chromium is silent"
            more = self._process.stdout.read(1 << 20)
            assert more, "chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method in ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"):
            self.problems.append(details)
        elif method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif method == "Page.loadEventFired":
            self._loaded = True
        return message

    def call(self, method, **params):
        self._count += 1
        request = {"id": self._count, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, width=1200, dark=False, scripts=True, media="screen"):
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", media=media, features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.problems, self.requests, self._loaded = [], [], False
        self.call("Page.navigate", url=path.as_uri())
        while not self._loaded:
            self._receive()

    def evaluate(self, expression):
        reply = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def of_all(self, selector, expression):
        """The expression's value for each `element` that the selector finds."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.map((element) => {expression})")

    def texts(self, selector):
        return self.of_all(selector, "element.innerText ?? element.textContent")

    def hover(self, selector, across=0.5, down=0.5):
        """Moves the mouse to that share of the first such element's width and height."""
        box = self.evaluate(
            f"{{const element = document.querySelector({json.dumps(selector)});"
            "element.scrollIntoView({block: 'center'}); element.getBoundingClientRect().toJSON()}"
        )
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, across=0.5, down=0.5):
        place = self.hover(selector, across, down)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])
