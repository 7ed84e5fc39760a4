import asyncio
import os

import pytest

from hub.clock.virtual import VirtualLoop
from tests.faults.capped import this_process_capped


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the faults at full length, which takes over an hour")


def pytest_configure(config):
    config.addinivalue_line("markers", "virtual: run this async test on virtual time")


def pytest_asyncio_loop_factories(config, item):
    return {"virtual": VirtualLoop} if item.get_closest_marker("virtual") else {"real": asyncio.new_event_loop}


@pytest.fixture
async def home(tmp_path):
    from tests.support.home import Home

    home = Home(tmp_path)
    yield home
    await home.close()


@pytest.fixture
def cap():
    with this_process_capped():
        yield


@pytest.fixture(autouse=True, scope="session")
def _no_model_of_the_developers():
    for key in "BASE_URL", "ID", "API_KEY":
        os.environ.pop(f"ENGINE_MODEL_{key}", None)
