import asyncio

from hub.control.accounts.access import Access
from tests.hub.web.client import PASSWORD, Client


async def twice(client, path, **fields):
    """As a double tap: the second leaves before the first is answered, and only its answer is shown."""
    first = client.request("POST", path, data={"csrf": client.csrf} | fields, allow_redirects=False)
    return (await asyncio.gather(first, client.post(path, **fields)))[1]


async def test_a_guest_is_invited_joins_once_and_signs_in_by_name(home, door, owner):
    assert "tick the rooms" in (await owner.post("/settings/users", name="Zoë", role="guest")).text.lower()
    made = await twice(owner, "/settings/users", name="Zoë", role="guest", room="den", until="2026-03-09")
    assert "A guest in Den until 2026-03-09 23:59" in made.text
    link = made.value("c-invitation-link").removeprefix(door.url)
    async with Client(door.url) as guest, Client(door.url) as later:
        assert "Zoë" in (await guest.get(link)).text
        assert (await guest.post(link, password="short")).status == 400
        await twice(guest, link, password=PASSWORD)
        assert "Sign out Zoë" in (await guest.get("/more")).text
        assert (await later.post(link, password="another one")).status in (400, 404)
        assert (await later.post("/login", password=PASSWORD)).status == 401
        assert (await later.post("/login", name=" ZOE ", password=PASSWORD, next="/more")).path == "/more"
        await owner.post("/settings/users/zoe", role="member")
        assert (await later.get("/api/v1/goals")).status == 200
        await owner.post("/settings/users/zoe/remove")
        assert (await later.get("/more", allow_redirects=False)).status == 303


async def test_a_member_changes_their_own_password_alone(home, door, owner):
    await home.ask("users.add", name="parent", role="member", password=PASSWORD)
    async with Client(door.url) as member:
        await member.post("/login", name="parent", password=PASSWORD, next="/more")
        wrong = await member.post("/settings/access/password", password="a wrong guess", new_password="another one")
        assert wrong.status == 403
        done = await twice(member, "/settings/access/password", password=PASSWORD, new_password="another one")
        assert done.path == "/settings/access" and "banner bad" not in done.source and "is changed" in done.text
    access = Access(home.directory)
    assert access.signs_in("another one", "parent") and not access.claimed
    assert (await owner.get("/more")).path == "/more"


async def test_a_double_tap_on_claim_leads_to_the_welcome(door, stranger):
    seen = await twice(stranger, "/claim", code=door.claim_code, password=PASSWORD)
    assert seen.path == "/settings/place?welcome"


async def test_the_first_visit_offers_a_restore(door, stranger):
    assert 'name="restore"' in (await stranger.get("/")).source
    assert (await stranger.post("/claim", code=door.claim_code, password=PASSWORD, restore="")).path == "/backup"


async def test_a_double_tap_shows_the_one_token_and_the_page_goes_on_working(home, owner):
    made = await twice(owner, "/settings/access/tokens", name="first")
    token = made.value("c-new-token")
    assert Access(home.directory).token(token) and token not in (await owner.get("/settings/access")).source
    await owner.post("/settings/access/tokens/revoke", name="first")
    again = await owner.post("/settings/access/tokens", name="first")
    assert Access(home.directory).token(again.value("c-new-token"))
    for back in again.value("next"), "/settings/access/tokens":
        paused = await owner.post("/pause", next=back)
        assert paused.status == 200 and paused.path.startswith("/settings/access")


async def test_a_double_tap_activates_and_retires_once_and_says_so(home, owner):
    preview = await owner.post("/files/den.toml", text='[cosy]\nmaintain = "den.lights.on"\n')
    fields = {name: preview.value(name) for name in ("text", "mark", "previewed")}
    for path, said in ("/files/den.toml", "Activated"), ("/goals/cosy/retire", "etired"):
        seen = await twice(owner, path, activate="", **fields)
        assert seen.status == 200 and said in seen.text and "banner bad" not in seen.source


async def test_the_same_form_is_meant_anew_after_someone_elses_change(home, owner):
    await owner.post("/pause")
    await home.ask("resume")
    await owner.post("/pause")
    assert (await home.ask("status"))["paused"]


async def test_an_address_without_a_page_gets_one_of_ours(owner):
    assert (await owner.get("/goals/hall/retire")).path == "/goals/hall"
    assert (await owner.get("/pause")).path == "/"
    missing = await owner.get("/nowhere")
    assert missing.status == 404 and "Go home" in missing.text


async def test_ones_own_password_earns_no_more_guesses_at_anothers(home, door, stranger):
    await home.ask("users.add", name="visitor", role="guest", password=PASSWORD)
    for _ in range(4):
        wrong = await stranger.post("/login", password="a wrong guess")
    assert wrong.status == 401
    await stranger.post("/login", name="visitor", password=PASSWORD, next="/more")
    answers = [(await stranger.post("/login", password="a wrong guess")).status for _ in range(2)]
    assert answers[-1] == 429
