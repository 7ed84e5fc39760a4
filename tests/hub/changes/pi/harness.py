"""The real Pi, with a home of its own, its own network use off, and a scripted model on loopback."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.model import Raw

NODE = Path(sys.prefix, "zigbee2mqtt/node/bin/node")
MODULES = Path(sys.prefix, "pi/node_modules")
PI = [NODE, MODULES / "@mariozechner/pi-coding-agent/dist/cli.js"]


def _streamed(delta, finish_reason):
    chunks = ({"delta": delta, "finish_reason": None}, {"delta": {}, "finish_reason": finish_reason})
    events = [json.dumps({"id": "1", "choices": [{"index": 0, **each}]}) for each in chunks]
    body = "".join(f"data: {each}\n\n" for each in [*events, "[DONE]"])
    return Raw(200, body.encode(), {"Content-Type": "text/event-stream"})


def saying(text, finish_reason="stop"):
    return _streamed({"role": "assistant", "content": text}, finish_reason)


def calling(tool, **arguments):
    call = {
        "index": 0,
        "id": "call",
        "type": "function",
        "function": {"name": tool, "arguments": json.dumps(arguments)},
    }
    return _streamed({"role": "assistant", "tool_calls": [call]}, "tool_calls")


class Pi:
    """Use it as a context manager."""

    def __init__(self, repo, model, home):
        self.repo, self.model, self.process = repo, model, None
        self.settings = home / ".pi/agent"
        self.settings.mkdir(parents=True)
        # Nothing else of this machine's environment, which may hold the key of a real model.
        self.env = {name: value for name, value in repo.env.items() if name.startswith("GIT_")}
        self.env |= {"HOME": str(home), "PATH": "/usr/bin:/bin", "TMPDIR": str(repo.temporary), "TERM": "xterm"}
        self.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        provider = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "k", "models": [{"id": "small:1b"}]}
        (self.settings / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        self._before = repo.checkout()

    def spawn(self, *arguments, cwd=None, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        self.process = subprocess.Popen([*PI, *arguments], cwd=cwd or self.repo.top, env=self.env, text=True, **streams)
        return self.process

    def run(self, *arguments, **options):
        """Returns its exit status and all that it printed."""
        said = "".join(self.spawn(*arguments, **options).communicate())
        return self.process.returncode, said

    def start(self, *arguments, **options):
        self.spawn("--mode", "rpc", *arguments, **options)

    def send(self, **command):
        print(json.dumps(command), file=self.process.stdin, flush=True)

    def report(self):
        for line in self.process.stdout:
            event = json.loads(line)
            assert event["type"] != "extension_error", event
            if event["type"] == "message_end" and event["message"].get("customType") == "implement":
                return event["message"]
        raise AssertionError(self.process.stderr.read())

    def implement(self, typed=None):
        """Returns the receipt. By the time it is reported, nothing is left."""
        self.send(type="prompt", message=f"/implement {self.repo.contract if typed is None else typed}")
        message = self.report()
        assert self.leftovers() == []
        self.shown = message["content"]
        return message["details"]

    def helpers(self):
        """Every process that this Pi started, however far down."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                # Pi's process title overwrites what can be seen of its environment.
                inside = Path(process.cwd()).is_relative_to(self.repo.top.parent)
                found += [process] if inside and process.pid != self.process.pid else []
        return found

    def leftovers(self):
        now = self.repo.checkout()
        changed = [path for path in now.keys() | self._before.keys() if now.get(path) != self._before.get(path)]
        return [*self.helpers(), *self.repo.temporary.glob("engine-*"), *changed]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.communicate()
