import pytest

from tests.support.zigbee import ZigbeeHome


@pytest.fixture
async def home(tmp_path):
    home = ZigbeeHome(tmp_path)
    yield home
    await home.close()
