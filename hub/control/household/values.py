"""The owner's operations on the house's values and flags."""

from engine_sdk import Value
from hub.actors import OWNER, Actor
from hub.commands.command import Command, CommandCause
from hub.control.authoring.dependents import slip
from hub.control.devices.commands import carry_out
from hub.control.hub import Hub
from hub.control.results.household import FlagList, ScheduleEntry, ValueInfo, ValueList
from hub.control.rights import THE_OWNER, Account
from hub.control.services.house_values import MAX_FLAGS
from hub.errors import Cause, Refusal
from hub.goals.declarations import mentioned
from hub.goals.house_values import ValueText, clock_text, fit, shown
from hub.goals.schedules import DAYS
from hub.words import slug, spell, suggestion, titled
from hub.world.names import HOUSE
from hub.world.people import ANYONE_HOME, home_of
from hub.world.setters import FAMILY, SETTER, VALUE, as_read

Typed = bool | int | float | str


async def flags(hub: Hub) -> FlagList:
    """Every value by its name: those declared, the flags that were ever set, and those that a goal reads."""
    return {"flags": {name: _now(hub, name) for name in value_names(hub)}}


async def values(hub: Hub) -> ValueList:
    """Every value with what a form needs to show and set it."""
    return {"values": [_described(hub, name) for name in value_names(hub)]}


async def set_value(hub: Hub, flag: str, value: Typed, *, account: Account = THE_OWNER) -> FlagList:
    """A name that is not declared is a flag."""
    name = _name(flag)
    known = value_names(hub)
    actor = account.actor
    if account.assistant and name not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no house value {name!r}{suggestion(name, known)}")
    if objection := account.objection_to_effects(hub, SETTER + name, f"{HOUSE}.{name}"):
        raise Refusal(Cause.NOT_PERMITTED, objection)
    fitted = _fitted(hub, name, value, known)
    if hub.heart.movers(SETTER + name) and hub.modes.mode.dispatches:
        # As a command, so that a protective goal can refuse it and the others yield to it.
        cause = CommandCause(f"{actor.label} asked for it")
        await carry_out(hub, Command(actor, SETTER + name, {VALUE: fitted}, cause, FAMILY), account)
    else:
        _put(hub, name, fitted, actor)
    await hub.store.save()
    warning = None if name in known else slip(name, known)
    return await flags(hub) | {"warning": warning} if warning else await flags(hub)


async def add_flag(hub: Hub, flag: str, *, account: Account = THE_OWNER) -> FlagList:
    """Add a flag. One that exists stays as it is, and the result then has `existed`."""
    if _name(flag) in (*hub.world.flags, *value_names(hub)):
        return await flags(hub) | {"existed": True}
    return await set_value(hub, flag, False, account=account)


async def remove_flag(hub: Hub, flag: str, *, actor: Actor = OWNER) -> FlagList:
    name = _name(flag)
    known = value_names(hub)
    if name not in known:
        raise Refusal(Cause.UNKNOWN_NAME, f"there is no flag {name!r}{suggestion(name, known)}")
    if declared := hub.declarations.active.get(f"{HOUSE}.{name}"):
        advice = "take it out there, and run engine setup --activate --prune"
        raise Refusal(Cause.CONFLICT, f"house.{name} is declared in {declared.file}; {advice}")
    if name in hub.layout.declared_names.sensed:
        raise Refusal(Cause.CONFLICT, f"house.{name} follows from the declared people")
    if name == ANYONE_HOME and hub.people.people:  # the people take its place, so goals may go on reading it
        user = next(
            (
                f"the goal {id}"
                for id in hub.heart.goals
                if SETTER + name in hub.heart.goals[id].activation.mandate.entities
            ),
            None,
        )
    else:
        user = _user_of(hub, name)
    if user:
        raise Refusal(Cause.CONFLICT, f"house.{name} cannot be removed while {user} names it")
    hub.values.remove_flag(name, quietly=name == ANYONE_HOME and bool(hub.people.people))
    hub.declarations.refresh()
    hub.journal.did(actor, f"removed the flag house.{name}", entity=SETTER + name)
    await hub.store.save()
    return await flags(hub)


def _put(hub: Hub, name: str, value: Value, actor: Actor) -> None:
    """A person tells the hub how things are. That sends nothing, so it works in every mode."""
    if hub.world.flags.get(name) != value or name in hub.values.texts:
        hub.values.set(name, value)
        hub.journal.did(actor, f"set house.{name} to {spell(_now(hub, name))}", entity=SETTER + name)


def _name(typed: str) -> str:
    name = slug(typed.strip().lower().removeprefix("house."))
    if not name or name == "available":
        raise Refusal(Cause.INVALID_VALUE, f"{typed[:80]!r} cannot be the name of a flag")
    return name


def _fitted(hub: Hub, name: str, typed: Typed, known: list[str]) -> Value:
    text = hub.values.texts.get(name)
    id = f"{HOUSE}.{name}"
    if id in hub.layout.declared_names.conditions or (text is None and id in hub.layout.declared_names.readings):
        raise Refusal(Cause.INVALID_VALUE, f"{id} follows from other readings, so it cannot be set")
    undeclared = (name for name in known if name in hub.world.flags and name not in hub.values.texts)
    if name not in hub.world.flags and len(list(undeclared)) >= MAX_FLAGS:
        raise Refusal(Cause.INVALID_VALUE, f"a house has at most {MAX_FLAGS} flags")
    try:
        return fit(typed, hub.values.spec(name))
    except ValueError as error:
        if text or name in known:
            raise Refusal(Cause.INVALID_VALUE, f"for {id}, {error}") from None
        detail = f"{id} is not declared, so it can only be true or false{suggestion(name, hub.values.texts)}"
        raise Refusal(Cause.INVALID_VALUE, detail) from None


def value_names(hub: Hub) -> list[str]:
    read = (as_read(key) for kept in hub.heart.goals.values() for key in kept.scope.inputs)
    names = {*(name for entity_id, name in read if entity_id == HOUSE), *hub.world.flags}
    return sorted(name for name in names if name == slug(name))  # the rest are routines'


def _now(hub: Hub, name: str) -> Value:
    return shown(hub.world.read((HOUSE, name), hub.clock.now()).value, hub.values.spec(name))


def _user_of(hub: Hub, name: str) -> str | None:
    sources = {f"the goal {id}": kept.activation.source for id, kept in hub.heart.goals.items()}
    sources |= {id: declaration.source for id, declaration in hub.declarations.active.items()}
    return next((user for user, source in sources.items() if f"{HOUSE}.{name}" in mentioned(source)), None)


def _anyone(hub: Hub) -> str:
    return " or ".join(map(home_of, sorted(hub.people.people)))


def _described(hub: Hub, name: str) -> ValueInfo:
    declared = hub.values.texts.get(name)
    text = declared or ValueText()
    turn = declared and hub.values.next_turn(name)
    schedule: list[ScheduleEntry] = [
        {
            "from": clock_text(entry.start),
            "value": shown(entry.value, text.spec),
            "days": [DAYS[n] for n in sorted(entry.days)],
        }
        for entry in text.entries
    ]
    return {
        "name": name,
        "label": titled(name),
        "kind": "derived" if name in hub.layout.declared_names.sensed else text.kind,
        "value": _now(hub, name),
        "declared": declared is not None,
        "choices": list(text.choices),
        "min": text.min,
        "max": text.max,
        "step": text.step,
        "unit": text.unit,
        "is": _anyone(hub) if name in hub.layout.declared_names.sensed else text.derived.text if text.derived else None,
        "schedule": schedule,
        "next": {"at": hub.moment(turn.wall), "value": shown(turn.value, text.spec)} if turn else None,
    }
