from integrations.simulator import Lock
from tests.hub.web.client import HOSTILE
from tests.support.mosquitto import until


async def test_all_is_not_well_until_an_alert_is_acknowledged_and_over(home, owner):
    await home.activate(f"[watch]\nwhen = 'house.away'\nalert = '{HOSTILE}'\nurgent = true")
    await home.ask("flags.set", flag="away", value=True)
    await until(lambda: home.messages)
    page = await owner.get("/")
    assert "1 alert stands" in page.text and "<script>" not in page.source
    assert page.source.index('id="alert-watch"') < page.source.index('id="rooms"')
    await owner.post("/alerts/ack", goal="watch")
    assert (await home.ask("alerts.list"))["alerts"] == []
    assert '<p class="good">' in (await owner.post("/alerts/ack", goal="watch")).source
    assert "All is well" not in (await owner.get("/")).text
    await home.ask("flags.set", flag="away", value=False)
    await until(lambda: not home.hub.heart.alerts.alerts["watch"].holds)
    assert "All is well" in (await owner.get("/")).text


async def test_all_is_not_well_while_a_lock_is_jammed(home, owner):
    lock = Lock(home.house.room("shed"), "bolt", reports_activity=True, jam_next=1, travel=0.1)
    await until(lambda: home.hub.layout.names.find("bolt"))
    assert "All is well" in (await owner.get("/")).text
    lock.by_hand(locked=False)
    await until(lambda: lock.activity == "jammed")
    assert "Bolt It is jammed" in (await owner.get("/")).text
