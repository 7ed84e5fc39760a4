"""The protocol's `attempt` and `call`, with a script in the place of an editor's agent."""

import json
import subprocess
import sys

import pytest

from hub.changes import protocol

HALL = "goals/hall.toml"
READ, EDIT = {"tool": "read", "path": HALL}, {"tool": "replace", "path": HALL, "old": "2m", "new": "5m"}
# It ignores every refusal, and exits with 0.
AGENT = """
import json, sys
from hub.changes.protocol import answer
assert "Keep the hall lit" in sys.stdin.read()
for call in json.loads(sys.argv[1]):
    answer(json.dumps({"version": 1, "operation": "call", "repo": ".", "call": call}).encode())
"""


@pytest.mark.parametrize(
    ("calls", "cause"),
    [
        ([None, EDIT, *[READ] * 7, EDIT], None),
        ([EDIT], "CONFLICT"),
        ([READ, EDIT, *[READ] * 7], "LOOP"),
        ([READ, EDIT, *({"tool": "read", "path": f"goals/{n}.toml"} for n in range(39))], "LOOP"),
        ([READ, EDIT, None, None, None, READ], "MODEL_FAILED"),
    ],
)
def test_an_editors_agent_is_held_to_the_rules_of_an_attempt(repo, calls, cause):
    before, agent = repo.checkout(), [sys.executable, "-c", AGENT, json.dumps(calls)]
    request = {"version": 1, "operation": "attempt", "repo": str(repo.top), "contract": str(repo.contract)}
    done = subprocess.run(
        [repo.program, "change", "protocol"],
        input=json.dumps(request | {"agent": agent}).encode(),
        env=repo.env,
        capture_output=True,
    )
    receipt = json.loads(done.stdout)
    assert receipt["cause"] == cause, done.stderr
    assert repo.candidates() == ([] if cause else [receipt["candidate_ref"]])
    assert (repo.checkout(), list(repo.temporary.iterdir())) == (before, [])


def test_a_call_outside_an_attempt_changes_nothing(repo):
    before, request = repo.checkout(), {"version": 1, "operation": "call", "repo": str(repo.top), "call": EDIT}
    assert protocol.answer(json.dumps(request).encode())["cause"] == "CONFLICT"
    assert repo.checkout() == before
