"""The flows that plugins suggest unasked, as when a stick has been plugged in."""

import asyncio
import contextlib
from collections.abc import Sequence

from engine_sdk import artifact_sha256
from engine_sdk.flows import Offer
from hub.control.connections.flows import calls, declared
from hub.control.connections.flows.state import state_of
from hub.control.hub import Hub
from hub.control.results.flows import DismissedOffer, FlowOffer
from hub.control.rights import Account
from hub.errors import Cause, Refusal

DISMISSED = "dismissed_offer"
ANSWER_SECONDS = 2.0
MAX_OFFERS = 10


async def offers(hub: Hub, account: Account, wait: float | None = None) -> list[FlowOffer]:
    """Return the offers that this person may follow. A plugin that takes longer than `wait` gives its last answer."""
    flows = declared.flows(hub.host.catalog)
    asking = state_of(hub).asking_for_offers
    open_to = {
        id: flow for id, flow in flows.items() if flow.spec.offered and account.has_role(declared.role_of(flow.spec))
    }
    plugins = dict.fromkeys(flow.plugin for flow in open_to.values())
    if not plugins:
        return []
    for plugin in plugins:
        if plugin not in asking or asking[plugin].done():
            asking[plugin] = hub.tasks.spawn(_ask(hub, plugin))
    await asyncio.wait([asking[plugin] for plugin in plugins], timeout=wait)
    made = [(plugin, offer) for plugin in plugins for offer in state_of(hub).offers.get(plugin, ())]
    own = [offer for plugin, offer in made if offer["flow"] in open_to and open_to[offer["flow"]].plugin == plugin]
    return [offer for offer in own if not await hub.store.get(DISMISSED, offer["id"], bool)]


async def dismiss(hub: Hub, id: str, account: Account) -> DismissedOffer:
    offer = next((offer for offer in await offers(hub, account) if offer["id"] == id), None)
    if offer is None:
        raise Refusal(Cause.UNKNOWN_NAME, "that is no longer offered")
    hub.store.put(DISMISSED, id, True)
    await hub.store.save()
    return {"dismissed": offer}


async def _ask(hub: Hub, plugin: str) -> None:
    answer: Sequence[object] = ()
    with contextlib.suppress(Refusal):
        made = await calls.ask(hub, plugin, "offers", calls.situation(hub, plugin), object, ANSWER_SECONDS)
        answer = made if isinstance(made, list | tuple) else ()
    state_of(hub).offers[plugin] = [
        {
            "id": artifact_sha256([offer.flow, offer.values])[:12],
            "flow": offer.flow,
            "text": offer.text,
            "values": dict(offer.values),
        }
        for offer in answer[:MAX_OFFERS]
        if isinstance(offer, Offer)
    ]
