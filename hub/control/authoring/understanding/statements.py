"""What each part of a request wants done, and when. The same words in another order can ask for the opposite."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hub.control.authoring.understanding.terms import PAUSE, Term

_JOINS = frozenset([PAUSE, "and", "but", "then"])
_CONDITIONAL = frozenset(["when", "whenever", "if", "while", "once", "unless"])
_ORDERS = frozenset(["turn", "switch", "put", "tell", "notify", "warn", "please"])
_DOING = frozenset(["turn", "switch", "put", "run", "activate", "use", "set", "trigger"])
_DONE = frozenset(["on", "off", "notify", "announce", "dim", "close", "open", "raise", "water", "wake", "lamp", "ring"])
_FILLERS = frozenset(["want", "to", "ever", "longer", "more", "be", "it", "you", "the", "my", "our", "any"])
_LEAD_IN = frozenset(["please", "can", "could", "you", "i", "do"])
_HELPERS = frozenset(["do", "must", "should", "shall", "may"])
_DAYS = frozenset(["weekday", "weekend", "some_days"])
_RUNNING = frozenset(["heat", "radiator", "heater", "water", "plants", "sprinkler"])


@dataclass(frozen=True)
class Statement:
    """One clause of a request: what it wants done or forbids, and on what condition."""

    action: Sequence[Term]
    condition: Sequence[Term]

    @functools.cached_property
    def said(self) -> str:
        return " ".join(term.said for term in [*self.action, *self.condition])

    @functools.cached_property
    def meanings(self) -> frozenset[str]:
        """Return each meaning, plain and after `do:` or `if:`, and each word as it was written after `=`."""
        parts = (
            ("do:", self.action),
            ("if:", [term for at, term in enumerate(self.condition) if not self._is_denied(at)]),
        )
        return frozenset(
            word_or_meaning
            for part, terms in parts
            for term in terms
            for word_or_meaning in (
                *term.meanings,
                *(part + meaning for meaning in term.meanings),
                *(f"={word}" for word in term.said.split()),
            )
        )

    @functools.cached_property
    def forbids(self) -> bool:
        """Return whether this is a ban, as "don't turn it on" and "stop telling me" are, but "don't let me forget" is
        not.
        """
        return any(self._forbids_from(at) for at in range(len(self.action)))

    def _forbids_from(self, at: int) -> bool:
        word = self.action[at]
        after = self.action[at + 1 :]
        rest = [term for term in after if term.text not in _FILLERS]
        if not rest:
            return False
        is_first = all(term.text in _LEAD_IN for term in self.action[:at])
        is_wish = "want" in (term.text for term in after[:2])
        is_deed = rest[0].text in _DOING or bool(rest[0].meanings & _DONE)
        is_message = any(term.said.endswith("s") and term.meanings & {"notify", "announce"} for term in rest[:3])
        is_thing = after[0].text != "to" and any(term.devices or "plants" in term.meanings for term in rest[:3])
        match word.text:
            case "dont" | "never" | "not" | "shouldnt" | "mustnt" if is_wish:
                return is_deed or (is_thing and "to" not in (term.text for term in after[:2]))
            case "dont" | "never":
                return is_deed and (is_first or self.action[at - 1].text in _HELPERS)
            case "not" | "shouldnt" | "mustnt":
                return is_deed
            case "no" | "no motion" | "disable" | "deactivate":
                return is_first and (is_message or is_thing)
            case "stop" | "quit":
                return is_first and (is_message or (is_deed and after[0].said.split()[0].endswith("ing")))
        return word.text == "off" and is_message

    def _is_denied(self, at: int) -> bool:
        """Return whether the term is negated by the one before, as "is there" is in "nobody is there"."""
        return at > 0 and "empty" in self.condition[at - 1].meanings


def statements(terms: Sequence[Term]) -> list[Statement]:
    """A condition that stands alone, as in "if it is damp, run the fan", goes with the action after it."""
    found: list[Statement] = []
    for statement in map(_statement, _clauses(terms)):
        if found and not found[-1].action and not statement.condition:
            statement = Statement(statement.action, found.pop().condition)
        found.append(statement)
    return found


def only_stops(said: Sequence[Statement]) -> bool:
    """Return whether a request stops something and starts nothing, as "heating off at 22:00" does.

    A number before the stop may be a start, as in "heating at 7, off at 22:00".
    """
    clauses = [[*statement.action, *statement.condition] for statement in said]
    if any(map(_starts, clauses)):
        return False
    timed = [clause for clause in clauses if any(term.quantity for term in clause)]
    is_only_a_time = len(timed) == 1 and all(term.quantity or not term.meanings for term in timed[0])
    return any(map(_stops, timed[:1] if timed and not is_only_a_time else clauses))


def _starts(clause: Sequence[Term]) -> bool:
    """Return whether it has an "on" that is not the one in "on weekdays"."""
    words = [*(term for term in clause if term.text != "the"), Term(PAUSE, PAUSE)]
    return any("on" in term.meanings and not then.meanings & _DAYS for term, then in itertools.pairwise(words))


def _stops(clause: Sequence[Term]) -> bool:
    """Return whether it has an "off" or a "no heating", that does not stand between two numbers."""
    for at, (term, then) in enumerate(itertools.pairwise([*clause, Term(PAUSE, PAUSE)])):
        if "off" in term.meanings or ("not" in term.meanings and then.meanings & _RUNNING):
            return not (any(early.quantity for early in clause[:at]) and any(late.quantity for late in clause[at:]))
    return False


def _clauses(terms: Sequence[Term]) -> Iterator[Sequence[Term]]:
    start = 0
    for at, term in enumerate([*terms, Term(PAUSE, PAUSE)]):
        if term.text in _JOINS:
            if at > start:
                yield terms[start:at]
            start = at + 1


def _statement(clause: Sequence[Term]) -> Statement:
    def begins_condition(term: Term) -> bool:
        return term.text.split()[0] in _CONDITIONAL or bool(term.meanings & {"sunset", "above", "below"})

    at = next((at for at, term in enumerate(clause) if begins_condition(term)), len(clause))
    if at:
        return Statement(clause[:at], clause[at:])
    order = next((at for at, term in enumerate(clause) if term.said.split()[0] in _ORDERS), len(clause))
    return Statement(clause[order:], clause[:order])
