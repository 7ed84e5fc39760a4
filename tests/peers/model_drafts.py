"""How often a real model drafts the right goal, through the real `engine ask`.

ENGINE_MODEL_BASE_URL=http://127.0.0.1:8080/v1 ENGINE_MODEL_ID=NAME python -m tests.peers.model_drafts [practice]
"""

import collections
import json
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from hub.control.authoring.recipes import cookbook
from hub.errors import Cause
from hub.words import parse_duration
from tests.support.daemon import NO_BROKER, Daemon, eventually

SETTINGS = (
    f"{NO_BROKER}[home]\nlatitude = 52.4\nlongitude = 4.9\n[simulator]\nstory = 'none'\n[model]\ntimeout = '5m'\n"
)
DECLINED = (Cause.INVALID_VALUE, Cause.UNKNOWN_NAME)


def is_right(case, draft):
    """What the request leaves open must be the cookbook's value: one that the model made up is wrong."""
    if draft["recipe"] != case.get("recipe"):
        return False
    for name, slot in cookbook()[draft["recipe"]].slots.items():
        plain = {"duration": parse_duration, "number": float}.get(slot.kind, str)
        if plain(draft["values"][name]) != plain(case["values"].get(name, slot.example)):
            return False
    return True


def judge(hub, case):
    done = subprocess.run([hub.program, "ask", "--json", case["say"]], env=hub.env, capture_output=True, text=True)
    if done.returncode:
        rightly = done.returncode in DECLINED and "recipe" not in case
        return "rightly refused" if rightly else "no draft", done.stderr.strip()[:160]
    draft = json.loads(done.stdout)
    (file := hub.directory / "draft.toml").write_text(draft["text"])
    hub.engine("setup", file)  # fails the run if a draft that was offered is not valid
    return "right draft" if is_right(case, draft) else "valid but wrong draft", f"{draft['recipe']} {draft['values']}"


def main(which="test"):
    cases = tomllib.loads(Path(__file__).with_name("model_requests.toml").read_text())[which]
    verdicts, seconds = collections.Counter(), []
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, SETTINGS) as hub:
        hub.start()
        eventually(lambda: all(each["possible"] for each in hub.ask("recipes.list")["recipes"]))
        for case in cases:
            began = time.monotonic()
            verdict, got = judge(hub, case)
            seconds.append(time.monotonic() - began)
            verdicts[verdict] += 1
            print(f"{verdict:22} {case['say']}\n{'':22} {got}", flush=True)
    print(f"Of {len(cases)}: {dict(verdicts)}; median {statistics.median(seconds):.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
