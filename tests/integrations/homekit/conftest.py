import pytest

from tests.integrations.homekit.rig import Controller, no_network
from tests.support.mqtt_home import MqttHome


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    monkeypatch.setattr("integrations.homekit.network.serve", no_network)


@pytest.fixture
def siri(home):
    return Controller(home)


@pytest.fixture
def den(home):
    return home.house.room("den")


@pytest.fixture
async def over_mqtt(tmp_path):
    home = MqttHome(tmp_path)
    yield Controller(home)
    await home.close()
