"""The page, and who may see the setup code."""

import pytest

from hub.control.accounts.access import Access
from hub.control.operations import perform
from hub.control.rights import Account
from hub.errors import Cause, Refusal
from integrations import simulator as sim
from tests.hub.flows.conftest import door  # noqa: F401 (a fixture)
from tests.hub.web.browser import check_for_flaws, phone, press, shows


@pytest.fixture(autouse=True)
async def _started(home, siri, den):
    sim.Lamp(den, "lamp")
    sim.Lock(den, "front_lock")
    sim.PowerMeter(den, "meter")
    await home.start()


@pytest.mark.slow
async def test_one_tap_shows_the_code_and_leads_on_to_the_ticks(home, siri, door):  # noqa: F811
    async with phone() as page:
        session = Access(home.directory).open_session()
        await page.context.add_cookies([{"name": f"engine_session_{door.port}", "value": session, "url": door.url}])
        await page.goto(f"{door.url}/more")
        await press(page, "Apple Home", "link")
        await press(page, "Turn on")
        assert await page.get_by_label("Setup code").first.input_value() == (await siri.call())["setup_code"]
        assert (await page.get_by_role("img", name="QR code").bounding_box())["width"] >= 200
        await check_for_flaws(page)
        await press(page, "Choose what is shared", "link")
        await shows(page, "Front lock")


@pytest.mark.virtual
@pytest.mark.parametrize("role", ["member", "guest"])
async def test_only_an_owner_gets_the_setup_code(home, siri, role):
    await home.ask("plugins.set", name="homekit", changes={"port": 0})
    assert (await siri.call())["setup_code"]
    for operation, arguments in ("homekit.show", {}), ("flows.start", {"flow": "homekit.pair"}):
        with pytest.raises(Refusal) as refusal:
            await perform(home.hub, operation, arguments, Account("mia", role))
        assert refusal.value.cause is Cause.NOT_PERMITTED
    assert not any(each.read_only for each in home.catalog["homekit"].manifest.operations), "nor a read-only token"
