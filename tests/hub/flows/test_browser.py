"""What only a browser shows: Enter, a file, progress that moves on by itself, and a login that fits a phone."""

import pytest
from playwright.async_api import expect

from hub.control.accounts.access import Access
from tests.hub.web.browser import phone, press, shows
from tests.support.mosquitto import free_port

IS_WHOLE = "(it) => it.scrollWidth <= it.clientWidth && it.getBoundingClientRect().right <= innerWidth"


@pytest.mark.slow
async def test_flows_on_a_phone(home, door):
    home.hub.settings.web.__dict__["host"] = "127.0.0.2"  # so that the broker opens to no real network
    async with phone() as page:
        session = Access(home.directory).open_session()
        await page.context.add_cookies([{"name": f"engine_session_{door.port}", "value": session, "url": door.url}])
        await page.goto(f"{door.url}/more")
        await press(page, "Broker", "link")
        await page.get_by_label("Port to listen on").fill(str(free_port()))
        await page.keyboard.press("Enter")
        await shows(page, "So far only programs")
        await page.get_by_role("button", name="Open it").evaluate("(it) => it.append(', in many words'.repeat(5))")
        await press(page, "Open it to my network")
        password = await page.get_by_label("Password", exact=True).input_value()
        assert len(password) == 24 and await page.locator("pre", has_text=password).evaluate(IS_WHOLE)

        await press(page, "More", "link")
        await page.get_by_role("link", name="Connect the coop").click()
        await page.get_by_label("Key").fill("right")
        await page.get_by_label("Heated").uncheck()
        await page.get_by_label("Plan").set_input_files({"name": "a", "mimeType": "text/plain", "buffer": b"round"})
        await page.get_by_label("Key").press("Enter")
        await shows(page, "Running: True, west False round")

        for link in "Devices", "Add a device", "Add a hen":
            await page.get_by_role("link", name=link).first.click()
        await page.get_by_role("button", name="Search").click()
        await expect(page.get_by_role("progressbar")).to_be_visible()
        (home.directory / "hen").touch()
        await page.get_by_label("Name").fill("Berta")
        await press(page, "Save")
        await expect(page.get_by_role("link", name="Berta")).to_have_attribute("href", "/devices/berta")
