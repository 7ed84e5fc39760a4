"""How often `engine ask` gives the right answer, with no model or with a real one.

ENGINE_MODEL_BASE_URL=http://127.0.0.1:8080/v1 ENGINE_MODEL_ID=NAME python -m tests.peers.model_drafts [SET]

With no such variables, the hub has no model.
"""

import collections
import json
import statistics
import subprocess
import sys
import tempfile
import time

from tests.support.daemon import NO_BROKER, Daemon, eventually
from tests.support.requests import HOUSEHOLD, labelled, verdict

SETTINGS = f"{NO_BROKER}[home]\nlatitude = 52.4\nlongitude = 4.9\n[simulator]\nstory = 'none'\n"


def answer_to(hub, words):
    done = subprocess.run([hub.program, "ask", "--json", words], env=hub.env, capture_output=True, text=True)
    if not done.stdout:
        return (done.returncode, done.stderr), done.stderr.strip()[:160]
    answer = json.loads(done.stdout)
    if answer["question"]:
        return answer, f"{answer['question']['text']} {[each['value'] for each in answer['question']['choices']]}"

    assert hub.ask("setup", files={answer["file"]: answer["text"]}), "a draft that was offered is not valid"
    return answer, f"{answer['recipe']} {answer['values']}"


def calls(hub):
    return sum("input_sha256" in json.dumps(entry) for entry in hub.ask("log", limit=1000)["entries"])


def main(which="everyday"):
    verdicts, seconds = collections.Counter(), collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, SETTINGS) as hub:
        hub.start()
        hub.activate(HOUSEHOLD)
        eventually(lambda: all(each["possible"] for each in hub.ask("recipes.list")["recipes"]))
        for case in labelled(which):
            before, began = calls(hub), time.monotonic()
            answer, shown = answer_to(hub, case["say"])
            took, by = time.monotonic() - began, "model" if calls(hub) > before else "code"
            kind = next((each for each in ("recipe", "missing", "asks") if each in case), "no recipe")
            seconds[by].append(took)
            verdicts[kind, verdict(case, answer)] += 1
            print(f"{verdict(case, answer):18}{by:6}{case['say']}\n{'':24}{shown}", flush=True)
    print(f"{sum(n for (_, each), n in verdicts.items() if each == 'right')} of {verdicts.total()}: {dict(verdicts)}")
    for by, each in seconds.items():
        print(f"{len(each)} by {by}, median {statistics.median(each):.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
