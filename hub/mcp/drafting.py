"""The tools for writing a goal. Each gives lines of text, and its docstring is what the assistant reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from typing import Annotated

from pydantic import Field

from hub.mcp.arguments import GoalText, Name, Time, Words
from hub.mcp.client import HubClient, Json
from hub.mcp.reading import quoted
from hub.words import listing, spell

MAX_TURNS = 30  # of one goal


@dataclass(frozen=True)
class DraftTools:
    """The assistant's tools for writing, previewing and submitting a goal."""

    hub: HubClient

    async def goal_guide(self) -> list[str]:
        """How to write a goal: the syntax in short, and the cookbook's recipes. Read it before you draft."""
        lines = (resources.files("hub.mcp") / "guide.md").read_text(encoding="utf-8").split("\n")
        for recipe in (await self.hub.get("recipes"))["recipes"]:
            lacks = f" This house lacks {listing(recipe['lacks'])}." if recipe["lacks"] else ""
            lines.append(f"- {recipe['id']}: {recipe['summary']}{lacks}")
        return lines

    async def show_recipe(self, recipe: Name) -> list[str]:
        """One recipe of the cookbook: its text with $slots, and what in this house fits each slot."""
        [found] = (await self.hub.get("recipes", recipe=recipe))["recipes"]
        return [
            f"{found['id']}: {found['summary']}",
            *(f"This house lacks {lack}." for lack in found["lacks"]),
            *(f"  {name}: {_slot(slot)}" for name, slot in found["slots"].items()),
            "",
            *found["text"].split("\n"),
        ]

    async def fill_recipe(
        self, recipe: Name, values: Annotated[dict[Name, Words | float], Field(max_length=30)], name: Name | None = None
    ) -> list[str]:
        """The text of a goal, from a recipe and a value for each slot. Nothing is kept: give it to draft_goal.

        `name` is the new goal's.
        """
        return str((await self.hub.post("recipes/fill", recipe=recipe, values=values, name=name))["text"]).split("\n")

    async def preview_goal(self, text: GoalText) -> list[str]:
        """Check a goal's text against the house: its mistakes, or what it means, may move and would do now.

        Nothing is kept or moved.
        """
        return [*_preview(await self.hub.post("drafts/preview", text=text)), "This is a preview. Nothing was kept."]

    async def replay_goal(self, text: GoalText, since: Time = "7d") -> list[str]:
        """When a goal's text would have fired in the recorded past, and what it would have asked for.

        Nothing is kept or moved. To replay the keys of an active goal, give them another name.
        """
        return list(_replay((await self.hub.post("drafts/preview", text=text, replay=since))["preview"]["replay"]))

    async def draft_goal(
        self, text: GoalText, note: Annotated[str, Field(max_length=300, description="What you were asked for.")] = ""
    ) -> list[str]:
        """Leave a new goal for an owner to accept. Until then it does nothing, so do not say that it is active.

        A draft cannot change what exists. To correct one of yours, withdraw it and draft anew.
        """
        draft = await self.hub.post("drafts/add", text=text, note=note)
        return [
            f"The draft {draft['id']} waits for an owner. It is not active, and does nothing yet.",
            f"An owner accepts it at {self.hub.url / 'drafts' / draft['id']}",
            *_preview(draft),
        ]

    async def list_drafts(self) -> list[str]:
        """The drafts that still wait. One that is gone was accepted or discarded, and read_journal says which."""
        lines = []
        for draft in (await self.hub.get("drafts"))["drafts"]:
            lines.append(f"{draft['id']}: {listing(draft['goals'])}, by {draft['drafter']} at {draft['drafted_at']}")
            lines.append(f"  {quoted(draft['text'][:500])}{'...' * (len(draft['text']) > 500)}")
        return lines or ["No draft waits."]

    async def withdraw_draft(self, id: Name) -> list[str]:
        """Take back a draft of your own."""
        return [f"The draft {(await self.hub.post('drafts/discard', id=id))['id']} is withdrawn."]


def _slot(slot: Json) -> str:
    if slot["choices"] is not None:
        return f"{slot['label']} ({slot['kind']}); these fit: {listing(slot['choices'], 40) or 'none'}"
    ends = "".join(f", {key} {spell(slot[key])}" for key in ("minimum", "maximum", "unit") if slot[key] is not None)
    such_as = f"; such as {listing(slot['suggestions'], 20)}" if slot["suggestions"] else ""
    return f"{slot['label']} ({slot['kind']}{ends}); default {quoted(slot['example'])}{such_as}"


def _preview(result: Json) -> Iterator[str]:
    preview = result["preview"]
    yield from (f"Caution, which the owner is shown: {caution}." for caution in result["cautions"])
    yield from (f"Warning: {warning}." for warning in preview["warnings"])
    yield from (f"{declaration['id']} is new: {declaration['text']}" for declaration in preview["declarations"])
    for goal in preview["goals"]:
        yield f"{goal['id']}: {goal['purpose']}"
        yield f"  Reads: {listing(goal['reads'], 20)}"
        yield f"  May move: {listing(goal['may_move'], 40) or 'nothing; it only watches'}"
        yield f"  Would now: {listing(goal['would'], 10) or 'send nothing; ' + goal['reason']}"
        yield from (f"  Warning: {warning}" for warning in goal["warnings"])


def _replay(replay: Json) -> Iterator[str]:
    yield f"Replay from {replay['since']} to {replay['until']}{'' if replay['complete'] else ', its limit'}."
    yield replay["caveat"]
    if replay["history_begins"]:
        yield f"History begins at {replay['history_begins']}. Before that, only the time and the sun are known."
    yield from (f"The hub was off from {gap['since']} to {gap['until']}." for gap in replay["gaps"][-10:])
    for goal in replay["goals"]:
        counted = "Times it would have fired" if goal["guard"] else "Times it would have been unmet"
        yield f"{goal['id']}. {counted}: {goal['fired']}" if goal["played"] else f"{goal['id']} cannot be replayed."
        yield from (f"  Note: {note['text']}" for note in goal["notes"])
        if earlier := goal["earlier_turns"] + len(goal["turns"][:-MAX_TURNS]):
            yield f"  {earlier} earlier turns are left out."
        for turn in goal["turns"][-MAX_TURNS:]:
            details = turn["why"], listing(turn["would"]), turn["alert"] and f"says {quoted(turn['alert'])}"
            yield f"  {turn['at']} {'; '.join(filter(None, (turn['kind'], *details)))}"
