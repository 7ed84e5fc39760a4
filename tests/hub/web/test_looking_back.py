"""History, Why, the journal and energy, each reached by its links."""

import html
import re

from hub.control.accounts.access import Access
from hub.control.records import lookback
from integrations.simulator import Load
from tests.hub.web.client import Client
from tests.support.mosquitto import until


async def follow(client, page, *labels):
    for label in labels:
        links = re.findall(r'<a [^>]*href="([^"]+)"[^>]*>(.*?)</a>', page.source, re.DOTALL)
        path = next(path for path, inner in links if re.sub(r"<[^>]*>", "", inner).strip().startswith(label))
        page = await client.get(html.unescape(path))
        assert page.status == 200, path
    return page


def entries(page):
    return re.findall(r'<li id="entry-(\d+)"', page.source)


async def test_why_shows_all_that_happened_a_sheet_at_a_time(home, owner, monkeypatch):
    for count in range(18):
        await home.ask("devices.set", name="lamp", words=["off" if count % 2 else "on"])
    whole = await follow(owner, await owner.get("/"), "Hall", "Lamp", "Why?")
    assert whole.text.count("asks to switch") == 18 and "On 9 times" in whole.text
    monkeypatch.setattr(lookback, "MAX_TOLD", 10)
    seen = entries(page := await owner.get(whole.path))
    while "More happened before this" in page.text:
        seen += entries(page := await follow(owner, page, "More happened before this"))
    assert len(seen) == len(set(seen)) and set(entries(whole)) <= set(seen)
    moment = re.search(r'href="(/devices/lamp/why\?at=[^"]+)"', whole.source)[1]
    assert 'class="asked"' in (await owner.get(moment)).source


async def test_a_rooms_history_leads_to_its_journal_which_keeps_its_filters(home, owner):
    await home.ask("devices.set", name="lamp", words=["on"])
    await home.ask("devices.set", name="radiator", words=["setpoint=23"])
    history = await follow(owner, await owner.get("/"), "Hall", "History")
    assert "Lamp On once" in history.text and "Radiator" not in history.text
    assert ",lamp.on,true," in (await follow(owner, history, "Download CSV")).source
    commands = await follow(owner, history, "Journal", "Commands")
    assert "lamp on" in commands.text and "radiator" not in commands.text and "Hall:" not in commands.text
    wrong = await owner.get("/journal?about=hal&search=x")
    assert "the nearest is" in wrong.text and wrong.value("search") == "x"


async def test_the_past_is_told_in_a_persons_own_formats(home, owner):
    await home.ask("display.set", temperature="F", clock="12")
    await home.ask("devices.set", name="radiator", words=["setpoint=25"])
    for path in "/rooms/den/history", "/journal?kind=commands":
        text = (await owner.get(path)).text
        assert "77 °F" in text and "12:00 PM" in text and "°C" not in text, path


async def test_a_guest_looks_back_on_their_room_alone(home, door):
    await home.ask("devices.set", name="lamp", words=["on"])
    await home.ask("devices.set", name="radiator", words=["setpoint=23"])
    await home.ask("users.add", name="sam", role="guest", rooms=["den"], until="2d")
    async with Client(door.url) as guest:
        guest.http.cookie_jar.update_cookies(
            {f"engine_session_{door.port}": Access(home.directory).open_session("sam")}
        )
        more = await guest.get("/more")
        pages = [await follow(guest, more, *way) for way in (["History"], ["History", "Den"], ["Journal"])]
        assert all("radiator" in page.text.lower() for page in pages[1:])
        assert not any(re.search("hall|lamp", page.source, re.IGNORECASE) for page in pages)
        closed = "/rooms/hall/history", "/rooms/house/history", "/devices/lamp/history", "/history/lamp"
        assert [(await guest.get(path)).status for path in (*closed, "/energy")] == [404] * 4 + [403]


async def test_the_owner_says_what_a_meter_measures(home, owner):
    assert "No device reports power" in (await follow(owner, await owner.get("/more"), "Energy")).text
    Load(home.house, "fuse_box", meter=True, load=9000)
    await until(lambda: home.hub.layout.names.find("fuse_box"))
    page = await owner.get("/energy")
    await owner.post("/energy", id=page.value("id"), counts="house", next="/energy")
    assert [each["counts"] for each in (await home.ask("energy.show"))["devices"]] == ["house"]


async def test_an_odd_address_gets_a_page_and_no_error(home, owner):
    odd = "0", "9" * 15, "-1", "0001-01-01", "9999-12-31", "2026-13-45", "1h", "%00", "99999d"
    keys = {"/energy": "days last", "/rooms/hall/history": "since end day", "/devices/lamp/why": "at end day before"}
    for path, names in (keys | {"/journal": "before day by kind", "/history/hall": "end day"}).items():
        for address in (f"{path}?{name}={value}" for name in names.split() for value in odd):
            assert (await owner.get(address)).status in (200, 400), address
