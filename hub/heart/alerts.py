"""The alerts of all goals: keeping them, and sending their messages."""

import functools
import math
from collections.abc import Mapping
from dataclasses import replace

from engine_sdk import GoalSpecV2, Milestone, PropertySpec, ReadingKey, Value
from hub.actors import Actor
from hub.clock.timeline import ClockGap
from hub.goals.alert_text import filled, with_contacts_named
from hub.heart.alert_state import Alert, AlertInput, AlertMessage, AlertNews, catching_up, follow, next_look
from hub.heart.situation import GoalSituation
from hub.heart.speech import SpeechQueue
from hub.runtime import Runtime
from hub.store.chain import EntryKind
from hub.words import listing
from hub.world.names import HOUSE
from hub.world.world import World

KIND = "alert"


class AlertBoard:
    """Holds each goal's latest alert. An urgent one outlasts its guard, its goal and the hub's process."""

    def __init__(self, runtime: Runtime, speech: SpeechQueue) -> None:
        self._runtime = runtime
        self._speech = speech
        self._alerts: dict[str, Alert] = {}
        self.alerts: Mapping[str, Alert] = self._alerts
        """By goal. One that has ended stays until the goal fires again."""

    def resume(self, stored: Mapping[str, Alert]) -> None:
        """Take up the stored alerts after a start. A text that may not have been spoken goes to the phone instead."""
        self._alerts |= stored
        for goal_id, alert in stored.items():
            if alert.unspoken:
                self._put(goal_id, replace(alert, unspoken=""))
                text = f"{alert.unspoken} (The hub restarted, and this may not have been spoken.)"
                self._runtime.journal.announce(Milestone.ALERT, text, goal_id)

    def stop(self) -> None:
        self._speech.stop()

    def update(self, news: AlertNews, situation: GoalSituation) -> tuple[bool, float]:
        """Take in a step. Returns whether the alert has changed, and when its goal must step again for it."""
        goal = situation.activation.goal
        snapshot = situation.snapshot
        before = self._alerts.get(goal.id)
        text = functools.partial(self._text, situation)
        at = AlertInput(snapshot.now, snapshot.wall, text, self._time, situation.traits.momentary)
        alert, message = follow(before, news, goal, at)
        if alert != before:
            self._put(goal.id, alert)
        if message:
            self._send(message, situation)
        return alert != before, math.inf if alert is None or news.settling else next_look(alert, goal)

    def _text(self, situation: GoalSituation) -> str:
        reads = (key for node in situation.activation.goal.alert_values.values() for key in node.reads())
        self._runtime.watches.catch_up(f"{HOUSE}.{name}" for id, name in reads if id == HOUSE)
        return alert_text(situation, self._runtime.world)

    def end(self, goal: GoalSpecV2) -> None:
        """End the alert of a goal that is retired, or has lost its `alert`."""
        if (alert := self._alerts.get(goal.id)) is None:
            return
        ended = replace(alert, holds=False, unsent=0)
        self._put(goal.id, ended if ended.stands else None)
        if alert.unsent:
            self._announce(AlertMessage(catching_up(alert, self._time, over=False)), goal)

    def acknowledge(self, goal_id: str, actor: Actor, *, goal_is_active: bool) -> Alert:
        alert = replace(self._alerts[goal_id], acknowledged_by=str(actor), unsent=0)
        self._put(goal_id, alert if goal_is_active else None)
        return alert

    def age(self, gap: ClockGap) -> None:
        for goal_id, alert in list(self._alerts.items()):
            self._put(goal_id, aged(alert, gap))

    def _put(self, goal_id: str, alert: Alert | None) -> None:
        before = self._alerts.pop(goal_id, None)
        if alert:
            self._alerts[goal_id] = alert
        self._runtime.store.put(KIND, goal_id, alert)
        if not (alert and before and replace(before, truth=alert.truth) == alert):
            self._runtime.store.commit(vital=bool(alert and alert.urgent))

    def _send(self, message: AlertMessage, situation: GoalSituation) -> None:
        goal = situation.activation.goal
        speaks = bool(goal.speakers) and message.current
        only_spoken = speaks and not (goal.people or goal.urgent)
        if only_spoken:
            self._runtime.journal.say(EntryKind.NOTE, f"To be spoken: {message.text}", goal.id)
            if alert := self._alerts.get(goal.id):
                self._put(goal.id, replace(alert, unspoken=message.text))
        else:
            self._announce(message, goal)
        if speaks:
            self._speech.say(goal.id, message.text, functools.partial(self._spoken, message, goal, only_spoken))

    def _spoken(self, message: AlertMessage, goal: GoalSpecV2, only_spoken: bool, faults: list[str]) -> None:
        if (alert := self._alerts.get(goal.id)) and alert.unspoken == message.text:
            self._put(goal.id, replace(alert, unspoken=""))
        if faults and only_spoken:
            self._announce(message._replace(text=f"{message.text} (Not spoken: {listing(faults)}.)"), goal)
        elif faults:
            self._runtime.journal.say(EntryKind.NOTE, f"The alert was not spoken: {listing(faults)}.", goal.id)

    def _announce(self, message: AlertMessage, goal: GoalSpecV2) -> None:
        self._runtime.journal.announce(
            Milestone.ALERT, message.text, goal.id, goal.urgent, to=goal.people, repeats=message.repeats
        )

    def _time(self, wall: float) -> str:
        clock = self._runtime.clock
        return f"{clock.local(wall):%H:%M:%S}" if clock.trusted() else "an unknown time"


def alert_text(situation: GoalSituation, world: World | None = None) -> str:
    """Return the goal's alert, with the readings between braces filled in.

    Without a `world`, braces stay as typed unless the goal's conditions use their readings too.
    """
    goal = situation.activation.goal
    snapshot = situation.snapshot
    layout = situation.layout

    def read(key: ReadingKey) -> tuple[Value, PropertySpec | None]:
        if world is None or key in snapshot.observations:  # only the snapshot has the event and the plan
            return snapshot.value(*key), snapshot.spec(*key)
        return world.read(key, snapshot.now).evidence(), world.spec(key)

    known = snapshot.observations.keys()
    values = {typed: node for typed, node in goal.alert_values.items() if world or known >= {*node.reads()}}
    if world:
        values = {typed: with_contacts_named(node, layout) for typed, node in values.items()}
    match situation.activation.source.get("for_each"):
        case {"device": device}:
            labels = {"device": layout.label_of_name(device)}
        case [area]:
            labels = {"area": layout.label_of_name(area)}
        case _:
            labels = {}
    return filled(goal.alert or "", values, labels, read, layout.label)


def aged(alert: Alert, gap: ClockGap) -> Alert:
    return replace(alert, quiet_until=gap.age(alert.quiet_until), repeats_from=gap.age(alert.repeats_from))
