import pytest

from integrations.simulator import Lamp
from tests.support.lan import lan
from tests.support.matter import serve_matter

__all__ = ["lan"]


@pytest.fixture
async def server(lan):
    return await serve_matter(lan, Lamp(lan.house.room("hall"), "lamp", brightness=40))
