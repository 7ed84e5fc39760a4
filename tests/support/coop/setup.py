from pathlib import Path

from engine_sdk.flows import START, Button, Field, FieldKind, Item, ItemKind, Offer, Option, Setting, Step

FIELDS = (
    Field("key", "Key", FieldKind.SECRET, required=True),
    Field("perches", "Perches", FieldKind.INTEGER, 2, minimum=1),
    Field("side", "Side", FieldKind.CHOICE, "west", options=(Option("east"), Option("west", "To the west"))),
    Field("heated", "Heated", FieldKind.CHECKBOX, True),
    Field("plan", "Plan", FieldKind.FILE),
)


async def run_flow(request):
    values = request.values
    if request.step == START:
        items = Item(f"<b>{values.get('door', 'A')}</b> door"), Item("coop://1", ItemKind.QR, "Its code")
        return Step(items=items, fields=FIELDS, buttons=(Button("save", "Connect"), Button("test", "Test")))
    if request.step == "test":
        return Step(stay=True, notice="It answers.")
    if request.step == "save":
        key = Setting(("doors", "front", "key_file"), values["key"], secret=True)
        return Step(settings=(key, Setting(("perches",), values["perches"])), next="saved", state=values)
    said = "{side} {heated} {plan}".format_map(request.state)
    return Step(items=(Item(f"Running: {request.situation.running}, {said}"),))


async def offers(situation):
    found = [] if situation.settings else Path(situation.hub_dir).glob("*.door")
    return [Offer("coop.connect", "A coop was found.", {"door": door.stem}) for door in found]
