import re

import pytest

from tests.support.home import installed


@pytest.fixture
async def home(home):
    home.hub.host.catalog |= {name: it for name, it in installed().items() if name not in home.catalog}
    return home


async def test_a_plugin_that_is_turned_on_starts_or_leads_to_a_form_or_says_what_it_lacks(home, owner):
    for name in installed().keys() - {"mqtt", *home.hub.registry.plugins}:  # MQTT would take the usual port
        seen = await owner.post("/plugins", name=name, on="true")
        assert seen.status == 200 and not re.search(r"\.toml|engine \w+ \w+|must contain", seen.text), (name, seen.text)
        assert str(home.directory) not in seen.text
        assert name in home.hub.registry.plugins or seen.path != "/plugins" or "It needs" in seen.text, name
