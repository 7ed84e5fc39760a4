import functools
import re
import urllib.request

import pytest

from tests.faults.site import open_site
from tests.support.installed import SOURCE, install, install_wheel
from tests.support.mosquitto import free_port

pytestmark = pytest.mark.slow
WAYS = {"wheel": install_wheel, "git URL": functools.partial(install, requirement=f"git+{SOURCE.as_uri()}")}


@pytest.mark.parametrize("way", WAYS)
def test_installed_outside_the_checkout_it_keeps_a_goal_and_serves_its_page(tmp_path, way):
    with open_site(tmp_path, 1) as site:
        hub, settings, port = site.hub, site.hub.directory / "engine.toml", free_port()
        hub.program = WAYS[way](tmp_path) / "engine"
        hub.env.pop("PYTHONPATH", None)
        settings.write_text(settings.read_text().replace("port = 0", f"port = {port}"))
        hub.start()
        site.activate()
        assert site.all_follow() and site.all_follow()
        assert "room_0000" in hub.engine("status")
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        page = fetch(f"http://127.0.0.1:{port}/").read().decode()
        assert fetch(f"http://127.0.0.1:{port}{re.search(r'/static/[^?]+?[.]css', page)[0]}").status == 200
