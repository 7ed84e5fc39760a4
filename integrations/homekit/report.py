"""How the bridge stands, as data for scripts and as items for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from engine_sdk.flows import Item, ItemKind, Tone
from integrations.homekit.bridge import HomeKitBridge
from integrations.homekit.catalog import MAX_ACCESSORIES, LeftOutReason
from integrations.homekit.driver import setup_uri
from integrations.homekit.services import AUXILIARY

MAX_LISTED = 2000
MAX_NAME_LENGTH = 100
_HOW_TO_PAIR = (
    "In the Home app, choose Add Accessory and scan this code, or type the setup code under More Options. "
    "The phone must be on the same network as the hub. When the app says that the bridge is not certified, "
    "choose Add Anyway."
)
_HEADINGS = {
    LeftOutReason.LIMIT: "No room in Apple Home",
    LeftOutReason.WITHHELD: "Not shared",
    LeftOutReason.UNSUPPORTED: "Of a kind that Apple Home cannot show",
}


def data_of(bridge: HomeKitBridge, problem: str | None) -> dict[str, Any]:
    state = bridge.driver.state
    code = state.pincode.decode()
    accessories = [
        {
            "aid": entry.aid,
            "name": entry.name,
            "services": [service.type for service in entry.services],
            "missing": [
                service.name
                for service in entry.services
                if bridge.is_missing(service) and service.type not in AUXILIARY
            ],
        }
        for entry in bridge.catalog.values()
    ]
    left_out = [{"name": name[:MAX_NAME_LENGTH], "reason": reason} for name, reason in bridge.left_out()[:MAX_LISTED]]
    return {
        "setup_code": code,
        "setup_uri": setup_uri(code, state.setup_id),
        "paired": state.paired,
        "port": state.port,
        "problem": problem,
        "accessories": sorted(accessories, key=lambda accessory: str(accessory["name"]).casefold()),
        "left_out": left_out,
    }


def missing_in(data: Mapping[str, Any]) -> list[str]:
    return [name for accessory in data["accessories"] for name in accessory["missing"]]


def items_of(data: Mapping[str, Any]) -> Iterator[Item]:
    if data["problem"]:
        yield Item(data["problem"], tone=Tone.BAD)
    if data["paired"]:
        yield Item("The hub is paired with Apple Home. To let others in, invite them in the Home app.", tone=Tone.GOOD)
    else:
        yield Item(_HOW_TO_PAIR)
        yield Item(data["setup_uri"], ItemKind.QR, "The QR code for the Home app")
        yield Item(data["setup_code"], ItemKind.COPY, "Setup code")
    left_out = {
        reason: [left_out["name"] for left_out in data["left_out"] if left_out["reason"] is reason]
        for reason in LeftOutReason
    }
    if over := left_out[LeftOutReason.LIMIT]:
        limit = f"Apple Home takes {MAX_ACCESSORIES} accessories from a bridge, and has no room for {len(over)} more."
        yield Item(f"{limit} Untick what you can do without.", tone=Tone.WARN)
    advice = "Locks, gates and what tells who is home stay out until you tick them."
    yield Item(advice, ItemKind.ROW, "Choose what is shared", grant=True)
    lists = {
        "In Apple Home": [accessory["name"] for accessory in data["accessories"]],
        "Missing from the hub, and shown as No Response": missing_in(data),
        **{_HEADINGS[reason]: names for reason, names in left_out.items()},
    }
    for heading, names in lists.items():
        if names:
            yield Item("\n".join(names), ItemKind.CODE, f"{heading} ({len(names)})")
