"""Passes milestones on, urgent ones first, within what an ntfy server allows."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from engine_sdk import ContractError, LifecycleEventV1, Plugin, PluginContext, load_static_manifest
from integrations.ntfy.delivery_log import Allowance, Delivery, DeliveryLog
from integrations.ntfy.messages import MAX_SEPARATE_ALERTS, NtfyMessage, Priority, compose
from integrations.ntfy.server import NotDelivered, NtfyServer, configured_server

if TYPE_CHECKING:
    from engine_sdk.flows import FlowRequest, Step

# a server allows 60, then one every 5 s
REQUEST_BURST = 55
REQUEST_SECONDS = 5
# Alerts have an allowance that nothing else spends. Milestones get what all messages together leave of another.
# That makes at most 200 in a day, which leaves 50 of ntfy.sh's 250 for urgent ones.
ALERT_BURST = 30
SHARED_BURST = 20
DAILY_SECONDS = 576
TEST_BURST = 20
TEST_SECONDS = 3600
PATIENCE_SECONDS = 40  # the hub allows a call 60 s
LATE_SECONDS = 300


class Notifier:
    """The lifecycle observer. What it cannot send now, the hub offers again."""

    id = "ntfy.observer"
    _context: PluginContext
    _delivery_log: DeliveryLog
    _requests: Allowance
    _alerts: Allowance
    _shared: Allowance
    _tests: Allowance

    def __init__(self, plugin_id: str) -> None:
        self.plugin_id = plugin_id
        self._server: NtfyServer | None = None

    def open(self, context: PluginContext) -> None:
        self._context = context
        self._server = configured_server(context.settings, context.hub_dir)
        self._requests = Allowance(REQUEST_BURST, REQUEST_SECONDS, context.clock.now)
        self._alerts = Allowance(ALERT_BURST, DAILY_SECONDS, context.clock.wall)
        self._shared = Allowance(SHARED_BURST, DAILY_SECONDS, context.clock.wall)
        self._tests = Allowance(TEST_BURST, TEST_SECONDS, context.clock.wall)
        allowances = {"alerts": self._alerts, "shared": self._shared, "tests": self._tests}
        self._delivery_log = DeliveryLog(context.data_dir / "delivered.json", allowances)

    async def observe(self, events: Sequence[LifecycleEventV1]) -> None:
        """A topic that fails, or a message that must wait, holds up no other."""
        if not (server := self._server):
            return
        deadline = self._context.clock.now() + PATIENCE_SECONDS
        faults: dict[str, NotDelivered] = {}
        held: NotDelivered | None = None
        for topic, message in self._waiting(server, events):
            if topic in faults:
                continue
            if why := self._must_wait(message):
                held = NotDelivered(why)
                continue
            await self._await_turn(deadline)
            try:
                await server.publish(topic, self._title(message), message.text, message.priority)
            except NotDelivered as fault:
                faults[topic] = fault
            else:
                self._spend(message)
                self._delivery_log.record(_delivery(event, topic, server) for event in message.events)
        if trouble := next(iter(faults.values()), held):
            raise trouble

    async def send_test(self) -> None:
        """Send a test message at once, so that the owner hears whether the server took it."""
        if not (server := self._server):
            raise NotDelivered("No topic is set.")
        for topic in server.topics_for(()):
            if self._tests.left() < 1 or self._requests.left() < 1 + MAX_SEPARATE_ALERTS:
                raise NotDelivered("There have been many messages, so try again in a while.")
            self._requests.spend()
            await server.publish(topic, "Test", "This is a test from your hub.", Priority.ALERT)
            self._tests.spend()
            self._shared.spend(floor=-ALERT_BURST)

    def _waiting(self, server: NtfyServer, events: Sequence[LifecycleEventV1]) -> list[tuple[str, NtfyMessage]]:
        """Return each waiting message with its topic, the most pressing first."""
        deliveries = [_delivery(event, topic, server) for event in events for topic in server.topics_for(event.to)]
        by_topic: dict[str, list[LifecycleEventV1]] = {}
        for delivery in self._delivery_log.undelivered(deliveries):
            by_topic.setdefault(delivery.address or server.topic or "", []).append(delivery.event)
        spare = [int(allowance.left()) // max(len(by_topic), 1) for allowance in (self._alerts, self._shared)]
        messages = [(topic, message) for topic, own in by_topic.items() for message in compose(own, *spare)]
        return sorted(messages, key=lambda pair: -pair[1].priority)

    def _allowance(self, message: NtfyMessage) -> Allowance:
        if message.priority is not Priority.ALERT:
            return self._shared
        return self._tests if message.events[0].test else self._alerts

    def _must_wait(self, message: NtfyMessage) -> str | None:
        """Why the message is left for a later call, or None to send it now.

        Only an urgent one may wait within this call. Any other would delay an urgent one that comes meanwhile.
        """
        if message.priority is Priority.URGENT:
            return None
        if self._allowance(message).left() < 1 and message.events[0].test:
            return "There have been many test messages, so the next is held back for a while."
        # The server's own rate is shared too, and the last of it is kept for alerts.
        needed = 1 if self._allowance(message) is self._alerts else 1 + MAX_SEPARATE_ALERTS
        if self._allowance(message).left() < 1 or self._requests.left() < needed:
            return "Ordinary notifications are held back for a while, to keep room for urgent ones."
        return None

    async def _await_turn(self, deadline: float) -> None:
        wait = self._requests.seconds_until(1)
        if self._context.clock.now() + wait > deadline:
            raise NotDelivered("More notifications are waiting than the ntfy server takes at once.")
        await asyncio.sleep(wait)
        self._requests.spend()

    def _spend(self, message: NtfyMessage) -> None:
        self._shared.spend(floor=-ALERT_BURST)
        if (own := self._allowance(message)) is not self._shared:
            own.spend()

    def _title(self, message: NtfyMessage) -> str:
        """A phone shows when a message came, so one that was held up says when it happened."""
        clock = self._context.clock
        events = message.events
        oldest = min((event.at for event in events if not (event.repeats or event.test)), default=events[-1].at)
        if not clock.trusted() or clock.wall() - oldest < LATE_SECONDS:
            return message.title
        return f"{message.title} ({datetime.fromtimestamp(oldest, ZoneInfo(self._context.place.timezone)):%a %H:%M})"


def _delivery(event: LifecycleEventV1, topic: str, server: NtfyServer) -> Delivery:
    return Delivery(event, "" if topic == server.topic else topic)


class Ntfy(Plugin):
    """The plugin: the notifier, and the flow that sets it up and tests it."""

    def __init__(self) -> None:
        manifest = load_static_manifest(Path(__file__).parent)
        self._notifier = Notifier(manifest.id)
        super().__init__(manifest, lifecycle_observers=[self._notifier])

    async def start(self, context: PluginContext) -> None:
        self._notifier.open(context)

    async def run_flow(self, request: "FlowRequest") -> "Step":
        from engine_sdk.flows import START, Step
        from integrations.ntfy import setup

        if request.step != "test":
            return await setup.run_flow(request)
        try:
            await self._notifier.send_test()
        except NotDelivered as fault:
            raise ContractError(setup.for_the_form(str(fault))) from None
        return Step(next=START, notice="The server has taken a test message. It should be on your phone now.")


def load_plugin() -> Ntfy:
    return Ntfy()
