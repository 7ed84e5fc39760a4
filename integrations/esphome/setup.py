"""The flow that adds a node. Its first step imports nothing of ESPHome, since anyone may only be looking."""

import asyncio
from dataclasses import replace

from engine_sdk import Adopter, Adoption, Announcement, ContractError, SecretNeeded
from engine_sdk.flows import (
    START,
    Button,
    Field,
    FieldKind,
    FlowRequest,
    Item,
    Option,
    Placement,
    Setting,
    Situation,
    Step,
)
from integrations.esphome.target import TARGET

_OTHER = "other"


async def run_flow(request: FlowRequest, plugin: Adopter | None = None) -> Step:
    values = request.values
    state = request.state
    if request.step == START:
        return _which(request.situation)
    if request.step == "place":
        placement = Placement(
            state["device"], "" if values["name"] == state["name"] else values["name"], values["room"]
        )
        return Step(placements=(placement,), items=(Item(f"{values['name']} is added."),))
    address = state["address"] if request.step == "key" else values["address"] or values.get("found")
    if address in (None, "", _OTHER):
        raise ContractError("Type the device's address.")
    key = values.get("key")
    announced = (announcement for announcement in request.situation.announcements if announcement.address == address)
    plugin = plugin or await asyncio.to_thread(_new_adopter)
    try:
        adoption = await plugin.adopt(request.situation.settings, next(announced, Announcement(address)), key)
    except SecretNeeded as needed:
        if key:
            raise ContractError("It does not accept that key.") from None
        return Step(
            items=(Item(str(needed)),),
            fields=(Field("key", "Encryption key", FieldKind.SECRET, required=True),),
            buttons=(Button("key", "Connect"),),
            state={"address": address},
        )
    return _name_it(adoption, key)


def _new_adopter() -> Adopter:
    from integrations.esphome.adopter import EsphomeAdopter

    return EsphomeAdopter()


def _which(situation: Situation) -> Step:
    tables = situation.settings.get("devices")
    added = (
        {table.get("id") for table in tables.values() if isinstance(table, dict)} if isinstance(tables, dict) else ()
    )
    found = {
        announcement.name: announcement
        for announcement in situation.announcements
        if announcement.properties.get("mac", "") not in added
    }
    options = [
        Option(announcement.address, f"{announcement.properties.get('friendly_name') or name} ({announcement.address})")
        for name, announcement in sorted(found.items())
    ]
    address = Field("address", "Address", required=not options, placeholder="192.0.2.40", max_length=300)
    if not options:
        return Step(
            items=(Item("The hub hears no new ESPHome device. If yours is on, type its address."),),
            fields=(address,),
            buttons=(Button("connect", "Connect"),),
        )
    other = Option(_OTHER, "Another one, by its address")
    choice = Field("found", "Device", FieldKind.CHOICE, default=options[0].value, options=(*options, other))
    return Step(
        fields=(choice, replace(address, hint="Only for another one.")), buttons=(Button("connect", "Connect"),)
    )


def _name_it(adoption: Adoption, key: str | None) -> Step:
    settings = [Setting((*adoption.keys, name), value) for name, value in adoption.settings.items()]
    if adoption.secret_key:
        settings.append(Setting((*adoption.keys, adoption.secret_key), key, secret=True))
    name = adoption.name.replace("_", " ").capitalize()
    return Step(
        settings=tuple(settings),
        notice="It is connected.",
        fields=(Field("name", "Name", default=name, required=True), Field("room", "Room", FieldKind.ROOM)),
        buttons=(Button("place", "Save"),),
        state={"device": f"{TARGET}:{adoption.settings['id']}", "name": name},
    )
