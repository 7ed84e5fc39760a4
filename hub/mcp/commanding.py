"""The tools that move something now. Each gives lines of text, and its docstring is what the assistant reads."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from hub.mcp.arguments import Name, Words
from hub.mcp.client import HubClient, HubError, Json
from hub.words import slug, spell


@dataclass(frozen=True)
class CommandTools:
    """The assistant's tools that set a device, scene or house value."""

    hub: HubClient

    async def set_device(
        self, name: Name, settings: Annotated[list[Words], Field(min_length=1, max_length=20)]
    ) -> list[str]:
        """Command a device, one part of it, or a group such as hall.lights, and wait for what it reports.

        `settings` are such as ["on"], ["off"], ["on", "brightness=40"], ["color=red"], ["close"], ["position=30"],
        ["lock"] or ["mode=heat", "setpoint=20.5"]. A setpoint is in °C, unless it is written as "setpoint=70°F".
        Everyday goals then leave the device alone for a while, and a goal that protects the house refuses.
        Unlocking a lock or opening a gate is refused unless the owner has allowed it.
        """
        return _results(await self.hub.post("devices/set", name=name, words=settings))

    async def set_scene(self, name: Name) -> list[str]:
        """Set one of the scenes that read_house lists. Each device that had to move has its own result."""
        outcome = await self.hub.post("scenes/set", name=name)
        if any(result["result"] == "failed" for result in outcome["results"]):
            raise HubError("COMMAND_FAILED", "not all of the scene was set", *_results(outcome))
        return [*_results(outcome), f"scene.{outcome['name']} = {spell(outcome['holds'])}"]

    async def set_house_value(self, name: Name, value: bool | int | float | Words) -> list[str]:
        """Set one of the house values that read_house lists: a flag, a choice, a number or a time such as "06:30".

        The goals that read it may then act.
        """
        flags = (await self.hub.post("flags/set", flag=name, value=value))["flags"]
        name = slug(name.strip().lower().removeprefix("house."))
        return [f"reported: house.{name} is {spell(flags[name])}."]

    async def hand_back(self, name: Name) -> list[str]:
        """End the hold on a device that someone has set, so that its goals keep it again at once."""
        result = await self.hub.post("devices/release", name=name)
        return [f"{result['device']} {'is back with its goals' if result['was_held'] else 'was not on hold'}."]


def _results(outcome: Json) -> list[str]:
    return [f"{result['result']}: {result['text']}" for result in outcome["results"]]
