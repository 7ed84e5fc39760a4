"""A plugin from outside, installed by pip, and a real `kill -9` at each stage of a command's life."""

import signal

import pytest

from tests.support.daemon import NO_BROKER, Daemon, eventually, install_dials
from tests.support.dials.dials import commands

pytestmark = pytest.mark.slow
STAGES = ["concretize", "before_io", "after_io", "oracle"]


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return install_dials(tmp_path_factory.mktemp("site"))


def die_at(hub, stage, goal):
    hub.start()
    hub.ask("mode", name="paused")
    hub.activate(goal)
    assert hub.stop() == 0
    hub.start(DIALS_DIE_AT=stage)
    hub.ask("mode", name="supervised")
    assert hub.process.wait(60) == -signal.SIGKILL
    hub.start()
    hub.ask("mode", name="supervised")


def check_journal(hub):
    """Every command that reached the world has its intent, and every intent its outcome."""

    def attempts(kind):
        return {each["body"]["attempt"] for each in hub.ask("log", limit=1000)["entries"] if each["kind"] == kind}

    assert {each["id"] for each in commands(hub.directory)} <= attempts("intent")
    eventually(lambda: attempts("intent") == attempts("outcome"))
    assert hub.ask("log.verify")["entries"] > 0
    return attempts("intent")


@pytest.mark.parametrize("stage", STAGES)
def test_an_idempotent_command_is_made_good(tmp_path, env, stage):
    with Daemon(tmp_path, f"{NO_BROKER}[dials]", env) as hub:
        die_at(hub, stage, '[seven]\nmaintain = "dial.level == 7"')
        eventually(lambda: hub.status("seven") == "monitoring")
        assert [each["level"] for each in commands(tmp_path)] == [7]
        assert len(check_journal(hub)) == 1 + (stage == "before_io")


@pytest.mark.parametrize("stage", STAGES)
def test_a_command_that_is_not_idempotent_is_carried_out_once(tmp_path, env, stage):
    with Daemon(tmp_path, f"{NO_BROKER}[dials]\nlag = 1.5", env) as hub:
        die_at(hub, stage, '[one]\nachieve = "tally.count >= 1"')
        eventually(lambda: hub.status("one") == "completed")
        check_journal(hub)
        assert [each["by"] for each in commands(tmp_path)] == [1]
