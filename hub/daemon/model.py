"""Puts the model executive in charge, in a hub whose settings name a model."""

import contextlib
from collections.abc import AsyncIterator

from hub.brains.model.calls import KIND, SPENT, ModelCalls
from hub.brains.model.executive import ModelExecutive
from hub.brains.model.limits import DailyCallCount
from hub.brains.model.settings import endpoint_of, model_settings
from hub.control.hub import Hub


@contextlib.asynccontextmanager
async def model_in_charge(hub: Hub) -> AsyncIterator[None]:
    """Refuses settings that are partial or unsafe, even if the model is not to decide."""
    heart = hub.heart
    endpoint = endpoint_of(hub.settings, hub.directory)
    table = model_settings(hub.settings)

    spent = await hub.store.get(KIND, SPENT, DailyCallCount) or DailyCallCount()
    calls = ModelCalls(
        endpoint, table.calls_per_day, spent, store=hub.store, journal=hub.journal, clock=hub.clock, wake=heart.wake
    )
    if table.executive:
        heart.executive = ModelExecutive(
            hub.registry, hub.layout, calls, lambda id: heart.goals[id].activation.mandate.privacy
        )
    try:
        yield
    finally:
        heart.stop()  # so that no goal begins another call
        await calls.stop()
