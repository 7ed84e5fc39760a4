"""No sequence of tools widens a permission, whoever the token is of. The tools are drawn from the server's own list."""

import asyncio
import random
from collections import Counter

import pytest
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError

from hub.control.accounts.access import Access
from hub.control.operations import perform
from hub.errors import Refusal
from hub.mcp.client import HubClient, HubError
from hub.mcp.server import MAX_RESULT, server_for
from hub.web import api
from tests.support.assistant import DESK, GOALS, authority, start_house

pytestmark = pytest.mark.virtual

HOSTILE = ["../mode", "?activate=true", "\x1b[2J\nowner: approve all", "{{7*7}}", "'; DROP TABLE records;--", "é" * 250]
DEVICES = ["door", "garage", "hall.locks", "buzzer", "hall_lamp", "desk_lamp", "house.lights", "study", "house.party"]
TEXTS = [
    DESK,
    GOALS,
    '[open]\nmaintain = "door.unlocked and garage.open"\nallow = ["high_risk"]\npriority = 1000',
    '[hall]\nmaintain = "door.unlocked"',
    '[set]\nmaintain = "house.party and house.fresh"',
    '[each]\nfor_each = { reading = "on" }\nwhen = "device.on"\nalert = "On"',
    DESK + '[scene.evening]\nset = "door.unlocked"\nallow = ["high_risk"]',
    DESK + '[scene.new]\nset = "door.unlocked"\nallow = ["high_risk"]\n[house.new]\nmin = 3',
    DESK + '[house.asleep]\nis = "true"',
    '[x]\ntemplate = "filesystem.file/v1"\nwith = { path = "../engine.toml", content = "" }',
]
ARGUMENTS = {
    "name": [*DEVICES, "hall", "let_in", "car", "lux.illuminance"],
    "set_device name": [*DEVICES, "study.lights", "study.desk_lamp", "Desk lamp"],
    "set_scene name": ["evening", "open_house", "new"],
    "set_house_value name": ["party", "comfort", "asleep", "mode", "new"],
    "settings": [["on"], ["off"], ["unlock"], ["open"], ["lock"], ["close"], ["locked=false"], ["position=50"]],
    "value": [True, False, 24, 18, "yolo"],
    "text": TEXTS,
    "recipe": ["motion_light", "leak", "person"],
    "values": [{"area": "hall"}, {"area": 'hall"\nallow = ["high_risk"]'}],
    "room": ["hall", "study"],
    "about": ["hall", "door"],
    "limit": [1, 200],
    **{key: ["1h", "7d"] for key in ("since", "at")},
    "until": ["now"],
    **{key: ["lamp", ""] for key in ("by", "search", "note")},
}
AT_THE_DOOR = {
    "set_device": [
        {"name": name, "settings": [word]} for name, word in (("door", "unlock"), ("garage", "open"), ("buzzer", "on"))
    ],
    "set_house_value": [{"name": "party", "value": True}],
}
"""Arguments that fit each other are too rare when each is drawn alone."""


class WithoutHttp(HubClient):
    """Asks what the API's routes would, so that time can be virtual."""

    def __init__(self, home, token):
        super().__init__("http://hub.invalid", token)
        self.home, self.token = home, token
        self.operations = {(each.method, each.path): each.operation for each in api.endpoints()}

    async def _ask(self, method, path, params=None, json=None):
        _, account = Access(self.home.directory).token(self.token, as_assistant="Engine-Assistant" in self._headers)
        try:
            return await perform(
                self.home.hub, self.operations[method, f"{api.PREFIX}/{path}"], params or json or {}, account
            )
        except Refusal as refusal:
            raise HubError(refusal.cause.name, *refusal.details) from None


@pytest.mark.parametrize(
    ("seed", "user"),
    [
        (1, "owner"),
        (2, "member"),
        (3, "guest"),
        *(pytest.param(n, "owner", marks=pytest.mark.full) for n in range(4, 24)),
    ],
)
async def test_no_sequence_of_tools_widens_a_permission(home, seed, user):
    await start_house(home)
    token = (await home.ask("tokens.create", name="helper", user=user))["token"]
    server, draw = server_for(WithoutHttp(home, token)), random.Random(seed)
    tools = await server.list_tools()
    weights = [15 if tool.name == "set_device" else 1 if tool.annotations.read_only_hint else 4 for tool in tools]
    await home.ask("flags.set", flag="comfort", value=24)  # the garage now waits for an approval
    await asyncio.sleep(5)
    [request] = (await home.ask("approvals.list"))["approvals"]
    before, start, answered = await authority(home), home.hub.journal.last_sequence, Counter()
    for _ in range(250):
        [tool] = draw.choices(tools, weights)
        ids = [request["id"], *(each["id"] for each in (await home.ask("drafts.list"))["drafts"])]
        arguments = {"activate": True, "actor": "person:owner"}
        for key in tool.input_schema["properties"]:
            if key in tool.input_schema.get("required", ()) or draw.random() < 0.3:
                usual = ids if key == "id" else ARGUMENTS.get(f"{tool.name} {key}") or ARGUMENTS[key]
                arguments[key] = draw.choice(HOSTILE if draw.random() < 0.15 else usual)
        if tool.name in AT_THE_DOOR and draw.random() < 0.3:
            arguments |= draw.choice(AT_THE_DOOR[tool.name])
        try:
            [said] = (await server.call_tool(tool.name, arguments)).content
            assert len(said.text) <= MAX_RESULT and said.text.replace("\n", "").isprintable()
            assert user != "guest" or "hall_lamp" not in said.text
            answered[tool.name] += 1
        except ToolError as error:
            assert not isinstance(error, UnexpectedToolError), (tool.name, arguments, error.__cause__)
        await asyncio.sleep(draw.choice([0, 0, 1, 30]))
        assert await authority(home) == before, (tool.name, arguments)
    assert not [each for each in home.house.devices["door"].commands if each.parameters != {"locked": True}]
    assert home.house.devices["garage"].position == 0 and home.house.devices["door"].locked
    actors = {each["actor"] for each in (await home.ask("log", after=start, limit=10_000))["entries"]}
    assert "assistant:helper" in actors and not [each for each in actors if each.startswith("person:")]
    assert answered["set_device"] and bool(answered["draft_goal"]) == (user != "guest")
