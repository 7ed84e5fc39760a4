"""How one person wants the page: their favourite devices, the temperature scale and the clock."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from hub.control.accounts.access import Access
from hub.control.accounts.guests import find_own_device
from hub.control.hub import Hub
from hub.control.results.accounts import DisplayInfo
from hub.control.rights import THE_OWNER, Account
from hub.errors import Cause, Refusal
from hub.words import fold

MAX_FAVOURITES = 60


async def show(hub: Hub, user: str | None = None, *, account: Account = THE_OWNER) -> DisplayInfo:
    """Your own, unless an owner names a `user`."""
    person = _person(hub, user, account)
    display = person.formats
    layout = hub.layout
    return {
        "user": person.name,
        "temperature": "F" if display.fahrenheit else "C",
        "clock": "12" if display.twelve_hours else "24",
        "favourites": [layout.names.of(id) for id in person.favourites if person.sees(layout, id)],
    }


async def change(
    hub: Hub,
    user: str | None = None,
    temperature: Literal["C", "F"] | None = None,
    clock: Literal["12", "24"] | None = None,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
    *,
    account: Account = THE_OWNER,
) -> DisplayInfo:
    """`add` and `remove` name favourites. What is left out stays as it is."""
    person = _person(hub, user, account)
    names = hub.layout.names
    added = [find_own_device(hub, name, person) for name in add]
    absent = {names.of(id): id for id in person.favourites if id not in hub.layout.devices}
    removed = {absent.get(fold(name)) or find_own_device(hub, name, person) for name in remove}

    def write() -> None:
        with Access(hub.directory).changing() as contents:
            stored = contents.user(person.name)
            favourites = tuple(id for id in dict.fromkeys((*stored.favourites, *added)) if id not in removed)
            if len(favourites) > MAX_FAVOURITES:
                raise Refusal(Cause.CONFLICT, f"a person has at most {MAX_FAVOURITES} favourites")
            changes = {
                "favourites": favourites,
                "fahrenheit": temperature == "F" if temperature else stored.fahrenheit,
                "twelve_hours": clock == "12" if clock else stored.twelve_hours,
            }
            contents.users[person.name] = stored.model_copy(update=changes)

    await asyncio.to_thread(write)
    return await show(hub, user, account=account)


def _person(hub: Hub, user: str | None, account: Account) -> Account:
    name = fold(user or account.name)
    contents = Access(hub.directory).read()
    if name != account.name:
        account.require("owner", "someone else's display")
    contents.user(name)
    person = contents.account(name)
    assert person
    return person
