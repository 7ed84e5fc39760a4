import asyncio
import os
import signal
from pathlib import Path

import pytest

from hub.clock.virtual import VirtualLoop
from tests.faults.capped import this_process_capped

FAULTS = Path(__file__).parent / "faults"


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every seed, and the faults at full length")


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # run in the background, children would ignore Ctrl-C
    config.addinivalue_line("markers", "virtual: run this async test on virtual time")


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.is_relative_to(FAULTS):
            item.add_marker("slow")
        if item.get_closest_marker("full") and not config.getoption("--full"):
            item.add_marker(pytest.mark.skip(reason="it runs with --full"))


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
