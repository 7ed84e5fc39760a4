"""`/implement` in the real Pi, installed from a wheel under a path with spaces."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import threading

import pytest

from tests.hub.changes.pi.harness import MODULES, NODE, Pi, calling, saying
from tests.support.daemon import eventually
from tests.support.installed import SOURCE, install_wheel
from tests.support.model import SILENCE, Raw, Server

pytestmark = pytest.mark.peers
HALL = "goals/hall.toml"
READ, EDIT, DONE = calling("read", path=HALL), calling("replace", path=HALL, old="2m", new="5m"), saying("Done.")


@pytest.fixture(scope="module")
def extension(tmp_path_factory):
    engine = install_wheel(tmp_path_factory.mktemp("wheel") / "my hüb") / "engine"
    return subprocess.check_output([engine, "change", "extension"], cwd="/", text=True).removesuffix("\n")


@pytest.fixture
def pi(repo, tmp_path):
    with Server() as model, Pi(repo, model, tmp_path / "my home") as pi:
        yield pi


def test_the_extension_fits_the_types_of_pi(tmp_path):
    shutil.copytree(SOURCE / "hub/changes/pi", tmp_path / "pi")
    (tmp_path / "node_modules").symlink_to(MODULES)
    options = "--strict --noEmit --skipLibCheck --allowImportingTsExtensions --noUnusedLocals --types node"
    options += " --target es2022 --module esnext --moduleResolution bundler"
    command = [NODE, MODULES / "typescript/bin/tsc", *options.split(), *tmp_path.glob("pi/*.ts")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_once_installed_it_reports_a_candidate_or_a_refusal(pi, repo, extension, tmp_path):
    assert pi.run("install", extension)[0] == 0
    pi.start(cwd=repo.top / "goals")
    shutil.copy(repo.contract, tmp_path / "my home/my contract.toml")

    pi.model.says(calling("read", path="secret"), EDIT, READ, EDIT, DONE)
    ref = pi.implement('@"~/my contract.toml"')["candidate_ref"]
    assert repo.candidates() == [ref] and f"git show {ref}" in pi.shown
    assert repo.git("show", f"{ref}:{HALL}").endswith('linger = "5m"')
    first, last = pi.model.requests[0], pi.model.requests[-1]
    assert (first["model"], [tool["function"]["name"] for tool in first["tools"]]) == ("small:1b", ["read", "replace"])
    assert "Keep the hall lit" in json.dumps(first) and "hunter2" not in json.dumps(last)
    told = [each["content"].startswith("Refused") for each in last["messages"] if each["role"] == "tool"]
    assert told == [True, True, False, False]

    pi.model.says(calling("replace", path="secret", old="hunter2", new="x"), DONE)
    assert pi.implement("../../contract.toml")["cause"] == "NOT_PERMITTED" and "secret" in pi.shown
    asked = len(pi.model.requests)
    assert pi.implement("missing.toml")["cause"] == "INVALID_FILE" and "missing.toml" in pi.shown
    assert pi.implement("")["cause"] == "INVALID_VALUE"
    assert (len(pi.model.requests), repo.candidates()) == (asked, [ref])


def test_a_model_that_goes_astray_leaves_no_candidate(pi, repo, extension):
    pi.start("--extension", extension)
    pi.model.says(calling("bash", command="ls"))
    assert pi.implement()["cause"] == "MODEL_FAILED"
    pi.model.says(READ, EDIT, saying("And now I", "length"))
    assert pi.implement()["cause"] == "COMMAND_FAILED"
    pi.model.says(Raw(401, b'{"error": {"message": "wrong key"}}'))
    assert pi.implement()["cause"] == "COMMAND_FAILED" and "wrong key" in pi.shown
    assert repo.candidates() == []


def test_it_uses_a_model_and_a_key_that_only_the_first_pi_knows(pi, repo, extension, tmp_path):
    (pi.settings / "models.json").unlink()
    status, said = pi.run("--extension", extension, "--print", f"/implement {repo.contract}")
    assert status == 1 and "NO_MODEL" in said
    cost = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], 0)
    model = {"id": "own", "name": "Own", "input": ["text"], "cost": cost, "contextWindow": 32000, "maxTokens": 999}
    provider = {"baseUrl": pi.model.url, "api": "openai-completions", "apiKey": "other", "models": [model]}
    (own := tmp_path / "own.ts").write_text(f'export default pi => pi.registerProvider("own", {json.dumps(provider)})')
    pi.model.says(READ, EDIT, DONE)
    options = "--extension", extension, "--extension", own, "--model", "own/own", "--api-key", "typed"
    status, said = pi.run(*options, "--print", f"/implement {repo.contract}")
    assert status == 0 and repo.candidates()[0] in said, said
    assert {key for _, key in pi.model.heard} == {"Bearer typed"}


def test_a_time_out_is_reported_after_the_clean_up(pi, extension):
    pi.start("--extension", extension, "--implement-timeout", "3")
    assert pi.implement()["cause"] == "TIMED_OUT"


def test_escape_cancels_and_is_reported_after_the_clean_up(pi, repo, extension):
    screen, terminal = pty.openpty()
    pi.spawn("--extension", extension, f"/implement {repo.contract}", stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "r+b", buffering=0) as file:
        threading.Thread(target=lambda: eventually(lambda: pi.model.requests) and file.write(b"\x1b")).start()
        shown = b""
        while not re.search(rb"Refused: \w+\W", shown):
            shown += file.read(65536)
        assert b"INTERRUPTED" in shown and pi.leftovers() == []


@pytest.mark.parametrize("how", ["quits", "is killed"])
def test_nothing_is_left_when_pi_ends_in_the_middle(pi, repo, extension, how):
    pi.model.says(READ, EDIT, SILENCE)
    pi.start("--extension", extension)
    pi.send(type="prompt", message=f"/implement {repo.contract}")
    eventually(lambda: len(pi.model.requests) == 3)
    pi.send(type="prompt", message=f"/implement {repo.contract}")
    assert pi.report()["details"]["cause"] == "CONFLICT" and pi.leftovers()
    pi.process.send_signal(signal.SIGTERM if how == "quits" else signal.SIGKILL)
    pi.process.wait()
    eventually(lambda: not pi.leftovers(), 0 if how == "quits" else 60)
    assert repo.candidates() == []


def test_after_the_engine_is_killed_its_agent_ends_and_the_next_change_clears_up(pi, repo, extension):
    pi.start("--extension", extension)
    pi.send(type="prompt", message=f"/implement {repo.contract}")
    eventually(lambda: pi.model.requests)
    next(each for each in pi.helpers() if each.ppid() == pi.process.pid).kill()
    assert pi.report()["details"]["cause"] == "ENGINE_FAILED"
    eventually(lambda: not pi.helpers())
    pi.model.says(DONE)
    assert pi.implement()["cause"] == "NO_CHANGE"


def test_an_engine_that_is_missing_or_talks_nonsense_is_refused(pi, extension, tmp_path):
    engine = tmp_path / "other engine"
    pi.env["ENGINE_PROGRAM"] = str(engine)
    pi.start("--extension", extension)
    assert pi.implement()["cause"] == "NO_ENGINE"
    for script in (
        "echo hello",
        "echo null",
        """echo '{"version": 2, "ok": true, "cause": null, "details": [], "candidate_ref": "x"}'""",
        """echo '{"version": 1, "ok": true, "cause": null, "details": []}'""",
        "exec yes",
        r"head -c 50000000 /dev/zero >&2; printf '\033[2J' >&2; exit 1",
    ):
        engine.write_text(f"#!/bin/sh\n{script}\n")
        engine.chmod(0o755)
        assert pi.implement()["cause"] == "ENGINE_FAILED", script
        assert len(pi.shown) < 2000 and pi.shown.replace("\n", "").isprintable()
