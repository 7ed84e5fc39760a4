"""From a remote's actions to what they ask for: one request for each click, and one for each step of a hold. Pure."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from engine_sdk import ConditionV1
from engine_sdk.remote import Gesture, Intent, Motion
from hub.goals.compiler import movable_ids
from hub.goals.evaluation import Evaluation
from hub.goals.own_readings import live_reads
from hub.goals.remotes import PLAIN_PRESS, BoundRemote, gesture_of
from hub.heart.default_presses import ControlledGroup
from hub.heart.remote_state import HeardPress, PressRequest, RemoteState, Targets
from hub.heart.situation import GoalSituation
from hub.words import fold

SAME_CLICK = 0.3  # some remotes report one click under two names, or through two parts
PAUSE = 1.5  # with less than this between them, presses are one streak, and the reports of a held key one hold
MAX_STREAK = 20
EXPECTED_FOR = 3.0  # how long a press that the device has not answered yet is taken as done by the next one
CHOICE_KEPT_FOR = 60.0
_STEPS_WITHOUT_RELEASE = 2.5
_ENDS = (Motion.RELEASE, Motion.CLICK_END)
_LEVELS = (Intent.UP, Intent.DOWN, Intent.WARMER, Intent.COOLER)


class Presses:
    """One look at one remote. `pending` says that its last request has not come about yet."""

    def __init__(self, remote: BoundRemote, state: RemoteState, situation: GoalSituation, *, pending: bool) -> None:
        self._remote = remote
        self._situation = situation
        self._now = situation.snapshot.now
        self._pending = pending
        self.state = state

    def look(self) -> None:
        """Take the action that is in the snapshot, if one is, or else the next step of a hold."""
        if heard := self._heard():
            self._take(heard)
        elif (hold := self.state.hold) and self._now >= hold.next_at:
            if self._is_overruled():
                self.state = self.state._replace(hold=hold._replace(next_at=math.inf))
                return
            hold, targets = self._controlled().go_on(hold)
            self.state = self.state._replace(hold=hold)
            self._request(hold.action, targets)

    def _heard(self) -> HeardPress | None:
        remote = self._remote
        for source in remote.sources:
            if said := self._situation.snapshot.value(*source.key):
                own = PLAIN_PRESS if said is True else fold(str(said))
                gesture = gesture_of(source.prefix + own, self._situation.registry)
                action = own if own in remote.keys and source.prefix + own not in remote.keys else source.prefix + own
                # Some remotes do not say which key was let go.
                ours = remote.button in ("", gesture.button) or (gesture.motion in _ENDS and not gesture.button)
                if ours or action in remote.keys:
                    return HeardPress(action, gesture, source.key[0], self._now)
        return None

    def _take(self, heard: HeardPress) -> None:
        before = self.state
        motion = heard.gesture.motion
        last = before.heard if before.heard and self._now - before.heard.at < PAUSE else None
        if last and self._is_same_click(last, heard):
            return
        self.state = before._replace(heard=heard, streak=before.streak if last else 0)
        if motion is Motion.HOLD and last and last.action == heard.action and self._is_still_held(heard):
            return
        self.state = self.state._replace(hold=None, undecided=None)
        if motion is Motion.CLICK_END and before.undecided and before.undecided.gesture.button == heard.gesture.button:
            heard = before.undecided
        elif motion is Motion.CLICK and self._must_wait(heard):
            self.state = self.state._replace(undecided=heard)
            return
        choices = self._remote.keys.get(heard.action, ())
        intent = Intent(str(choices[0].value)) if choices and choices[0].op == "intent" else heard.gesture.intent
        if motion in _ENDS and not choices and intent is not Intent.STOP and heard is not before.undecided:
            if motion is Motion.RELEASE and before.hold and self._controlled().travels:
                self._request(heard.action, self._controlled().stop())
            return
        # A knob that keeps turning one way comes to the end of its range, and needs no other limit.
        if not (last and last.gesture.intent is intent and intent in (*_LEVELS, Intent.LEVEL) and not choices):
            self.state = self.state._replace(streak=self.state.streak + 1)
        if self.state.streak > MAX_STREAK:
            return
        if choices and choices[0].op != "intent":
            self._choose(heard.action, choices)
        else:
            self._do(heard.action, replace(heard.gesture, intent=intent))

    def _is_same_click(self, last: HeardPress, heard: HeardPress) -> bool:
        if self._now - last.at >= SAME_CLICK or heard.gesture.motion is not last.gesture.motion:
            return False
        if heard.action == last.action:
            return heard.source_id != last.source_id
        alike = heard.gesture.intent is last.gesture.intent and heard.action not in self._remote.keys
        return alike and "" in (heard.gesture.button, last.gesture.button)

    def _is_still_held(self, heard: HeardPress) -> bool:
        """Whether a hold that is reported again is the same one. With no release, only a key's condition waits."""
        return self.state.hold is not None or heard.action in self._remote.keys

    def _must_wait(self, heard: HeardPress) -> bool:
        """Return whether a key's going down must not toggle yet, because the owner gave its hold or release a job."""
        if heard.action in self._remote.keys:
            return False
        same_key = replace(heard.gesture, motion=Motion.CLICK_END)
        keyed = self._gestures(self._remote.keys)
        if same_key in keyed:
            return True
        has_other_job = any(press.button == same_key.button and press.motion is not Motion.CLICK for press in keyed)
        return has_other_job and same_key.intent is Intent.TOGGLE and same_key in self._gestures(self._remote.actions)

    def _do(self, action: str, gesture: Gesture) -> None:
        controlled = self._controlled()
        intent = gesture.intent
        steps = gesture.steps
        holds = gesture.motion is Motion.HOLD
        if intent is Intent.DIM:
            known = self._gestures(self._remote.actions)
            holds = holds and (not known or any(press.motion is Motion.RELEASE for press in known))
            intent = controlled.either_way(self.state.direction, alternates=holds)
            steps = _STEPS_WITHOUT_RELEASE
        elif intent is Intent.TOGGLE:
            intent = controlled.toggled(self.state.direction)
        if intent is Intent.STOP:
            self._request(action, controlled.stop())
        elif intent in (Intent.ON, Intent.OFF):
            self._request(action, controlled.switch(intent), intent)
        elif intent is Intent.LEVEL:
            levels = (self._situation.snapshot.number(*source.level) for source in self._remote.sources if source.level)
            if (level := next(levels, None)) is not None:
                self._request(action, controlled.slide(level))
        elif intent in _LEVELS and holds:
            hold, targets = controlled.begin_hold(action, intent)
            self.state = self.state._replace(hold=hold)
            self._request(action, targets, intent)
        elif intent in _LEVELS:
            self._request(action, controlled.step(intent, steps, by_knob=gesture.motion is Motion.TURN), intent)

    def _choose(self, action: str, choices: Sequence[ConditionV1]) -> None:
        """Request the key's next condition: the one after that chosen last, or else after the one that holds."""
        evaluation = Evaluation(self._situation.snapshot, {})
        last = self.state.request
        movable = movable_ids(self._situation.activation.goal)
        texts = [choice.text for choice in choices]
        at = -1
        holding = [index for index, choice in enumerate(choices) if evaluation.truth(choice)]
        if last and last.written in texts:
            # A scene that one device cannot quite show must not keep the key from moving on.
            recent = self._now - last.at < CHOICE_KEPT_FOR and not self._is_overruled()
            if (index := texts.index(last.written)) in holding or (recent and self._pending) or not holding:
                at = index if recent or index in holding else -1
        at = holding[0] if at < 0 and holding else at
        for choice in (*choices[at + 1 :], *choices[: at + 1]):
            if possible := _within_reach(choice, evaluation, movable):
                self.state = self.state._replace(request=PressRequest(action, self._now, {}, possible, choice.text))
                return

    def _request(self, action: str, targets: Targets, direction: Intent | None = None) -> None:
        if targets and targets != self._expected():
            request = PressRequest(action, self._now, targets)
            self.state = self.state._replace(request=request, direction=direction or self.state.direction)

    def _controlled(self) -> ControlledGroup:
        return ControlledGroup(self._remote.controlled, self._situation, self._expected())

    def _expected(self) -> Targets:
        last = self.state.request
        expects = last and self._pending and self._now - last.at < EXPECTED_FOR and not self._is_overruled()
        return last.targets if last and expects else {}

    def _is_overruled(self) -> bool:
        """Whether a person has since moved something that the last request was about."""
        last = self.state.request
        if last is None:
            return False
        ids = [id for id, _ in last.choice.reads()] if last.choice else last.targets
        devices = filter(None, map(self._situation.devices.get, ids))
        return any(device.moved_by_hand_at is not None and device.moved_by_hand_at > last.at for device in devices)

    def _gestures(self, actions: Collection[str]) -> list[Gesture]:
        return [gesture_of(action, self._situation.registry) for action in actions]


def _within_reach(node: ConditionV1, evaluation: Evaluation, movable: Collection[str]) -> ConditionV1 | None:
    """Return the part of the condition that can be reached now, if there is one.

    Of alternatives that rest on something that cannot be moved, such as the time, it takes the first that can be
    reached.
    """
    if node.op in ("and", "or"):
        parts = tuple(filter(None, (_within_reach(arg, evaluation, movable) for arg in node.args)))
        whole = len(parts) == len(node.args)
        if node.op == "or" and _rests_on_a_fact(node, movable):
            return parts[0] if parts else None
        return replace(node, args=parts) if whole or (parts and node.op == "or") else None
    return node if not _rests_on_a_fact(node, movable) or evaluation.truth(node) else None


def _rests_on_a_fact(node: ConditionV1, movable: Collection[str]) -> bool:
    if node.op in ("and", "or"):
        return any(_rests_on_a_fact(arg, movable) for arg in node.args)
    return not any(id in movable for id, _ in live_reads(node))
