"""From a board on a port to a kept goal with the real `engine` command, and then `kill -9`."""

import contextlib
import json

import pytest

from tests.firmware.rig.boards import HEATER, VALVE, uno
from tests.support.daemon import NO_BROKER, Daemon, eventually

pytestmark = pytest.mark.peers
GOALS = """
[warm]
maintain = "20 <= greenhouse_heater.temperature <= 22"
using    = ["greenhouse_heater"]

[water]
when      = "after(house.dry, '15s')"
maintain  = "greenhouse_valve.open"
otherwise = "greenhouse_valve.closed"
"""


def litres(daemon):
    entities = daemon.ask("world.observe")["entities"]
    return next((each["observations"]["water"]["value"] for each in entities if each["name"] == "greenhouse_water"), 0)


def test_an_uno_stays_safe_and_keeps_count_when_the_hub_is_killed(tmp_path):
    with contextlib.closing(uno(tmp_path / "port")) as board, Daemon(tmp_path, NO_BROKER) as daemon:
        board.run(20_000)
        with board.in_real_time():
            daemon.start()
            daemon.engine("controllers", "adopt", "greenhouse", "port")
            daemon.activate(GOALS)
            eventually(lambda: board.level(HEATER))
            board.pulse(450)
            shown = daemon.engine("controllers", "show", "greenhouse")
            assert "5 to 30 °C" in shown and "set to 21 °C, heating" in shown and "when its power came on" in shown
            assert "greenhouse 1.0" in daemon.engine("controllers", "list")
            lines = daemon.engine("controllers", "monitor", "greenhouse", "--count", 21, "--json").splitlines()
            assert {json.loads(each)["sent"] for each in lines} == {True, False}
            daemon.ask("flags.set", flag="dry", value=True)
            eventually(lambda: board.level(VALVE))
            daemon.kill()
            killed_at = board.now
        board.pulse(450)
        board.run(16_000)
        assert 0 < board.edges(HEATER)[1] - killed_at <= 10_000 + 50
        opened, closed = board.edges(VALVE)
        assert closed - opened == pytest.approx(15_000, abs=20)
        with board.in_real_time():
            daemon.start()
            assert eventually(lambda: litres(daemon)) == 2
