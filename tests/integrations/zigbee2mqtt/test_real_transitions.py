"""`over` through real Zigbee2MQTT, judged by what the lamps are sent."""

import time

import pytest

from tests.integrations.zigbee2mqtt.bridge import Lamp
from tests.integrations.zigbee2mqtt.test_real_bridge import house, shows
from tests.support.daemon import eventually

pytestmark = pytest.mark.peers


def test_a_lamp_spreads_a_change_itself_and_its_reports_are_not_a_persons(tmp_path):
    dawn, dusk = Lamp("dawn"), Lamp("dusk")
    with house(tmp_path, [dawn, dusk]) as (hub, bridge, _):
        for lamp in dawn, dusk:
            shows(hub, f"{lamp.name}.brightness", 50)
        hub.ask("devices.set", name="dusk", words=["on"])
        hub.activate(
            '[up]\nmaintain = "dawn.brightness == 100"\nover = "24s"\n[down]\nmaintain = "dusk.off"\nover = "24s"'
        )
        for _ in range(4):
            time.sleep(5)
            for lamp in dawn, dusk:
                bridge.report(lamp, "genLevelCtrl", currentLevel=max(lamp.level, 1))
        eventually(lambda: (dawn.level, dusk.on) == (254, False))
        eventually(lambda: time.sleep(0.5) or {each["code"] for each in hub.ask("status")["goals"]} == {"met"})
        assert all(100 < lamp.commands[-1][1]["transtime"] <= 240 for lamp in (dawn, dusk))
        assert [payload["level"] for _, payload in dawn.commands] == [3, 254] and len(dusk.commands) == 2
        moves = [each["text"] for each in hub.ask("log", limit=1000)["entries"] if each["kind"] == "moved"]
        assert moves == []
