import json
import signal
import subprocess
from pathlib import Path

import pytest

from hub.errors import Cause
from tests.support.daemon import Daemon, eventually


@pytest.fixture
def daemon(tmp_path):
    (record := tmp_path / "site/coop-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: coop\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[engine.plugins]\ncoop = tests.support.coop:Coop\n")
    with Daemon(tmp_path / "hub", env={"PYTHONPATH": f"{record.parent}:{Path(__file__).parents[3]}"}) as daemon:
        daemon.start()
        yield daemon


def running(daemon, *arguments, answers):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [daemon.program, "flows", "run", *arguments]
    process = subprocess.Popen(command, env=daemon.env, cwd=daemon.directory, text=True, **pipes)
    process.stdin.write(answers)
    process.stdin.flush()
    return process


def test_a_script_answers_a_flow_and_a_plugins_operations_are_commands(daemon):
    (daemon.directory / "plan.txt").write_text("\ufeffround")
    connect = running(daemon, "coop.connect", "door=Red", answers="1\nopen sesame\n\neast\nn\nplan.txt\n")
    printed = "".join(connect.communicate())
    assert "<b>Red</b> door" in printed and "Running: True, east False round" in printed and "sesame" not in printed

    cancelled = running(daemon, "coop.add", "--json", answers="1\n")
    eventually(lambda: '"status": "progress"' in cancelled.stdout.readline())
    cancelled.send_signal(signal.SIGINT)
    cancelled.communicate()
    assert cancelled.returncode == Cause.INTERRUPTED

    add = running(daemon, "coop.add", answers="1\nBerta\nYard\n")
    eventually(lambda: "Call her" in add.stdout.readline())
    (daemon.directory / "hen").touch()
    assert "She is in" in add.communicate()[0] and daemon.ask("devices.show", name="berta")["area"] == "yard"

    assert json.loads(daemon.engine("coop", "feed", "berta", "--grams", 5, "--json")) == {"grams": 5}
    assert daemon.json("coop") == daemon.json("coop", "list") == json.loads(daemon.engine("--json", "coop"))
    daemon.engine("coop", "feed", "other", status=Cause.UNKNOWN_NAME)
