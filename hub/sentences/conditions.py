"""A whole condition as a clause: "someone is in the hall and it is between sunset and 23:00"."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from engine_sdk import PLAN, ConditionV1, Operator, ValueKind
from hub.goals.binding import MIRRORED
from hub.sentences.facts import NEGATED, Fact, Facts, key_of, number_in, sides_of
from hub.sentences.labels import spaced
from hub.sentences.language import MAX_LISTED, all_of, as_typed, one_of, say, say_for, span, stretch, template

MAX_DEPTH = 4
MAX_PARTS = 40  # of one `and` or `or` that are put into words; the rest are counted

Clause = Fact | str
_TIMES: Mapping[Operator, str] = {
    "<": template("fewer than {count} times"),
    "<=": template("at most {count} times"),
    ">": template("more than {count} times"),
    ">=": template("at least {count} times"),
    "==": template("{count} times"),
    "!=": template("more or less often than {count} times"),
}


def level_in(node: ConditionV1) -> ConditionV1 | None:
    """The comparison that the owner wrote, where binding has added that a lamp which is off is at zero."""
    if node.op == "or" and len(node.args) == 2 and (level := level_in(node.args[0])):
        rests = node.args[1]
        return level if rests.op == "not" and rests.args == node.args[0].args[:1] else None
    if node.op != "and" or len(node.args) != 2 or node.args[0].op != "read" or node.args[1].op not in MIRRORED:
        return None
    return node.args[1] if any(side.text == node.args[0].text for side in node.args[1].args) else None


def is_ending(node: ConditionV1) -> bool:
    """Whether it is what `ended(c)` stands for: `changed(c) and not c`."""
    return node.op == "and" and [arg.op for arg in node.args] == ["changed", "not"] and node.text.startswith("ended(")


@dataclass(frozen=True)
class Clauses(Facts):
    """Says that a condition is true, or that it is false. It looks at no reading."""

    depth: int = 0

    def of(self, node: ConditionV1, true: bool = True) -> str:
        return str(self.clause(node, true))

    def clause(self, node: ConditionV1, true: bool) -> Clause:
        if form := FORMS.get(node.op):
            return form(self, node, true)
        return Fact(self.value(node), say("true") if true else say("false"))

    def of_truth(self, node: ConditionV1) -> str:
        if node.op == "count":
            clause = self.of(node.args[0])
            return say("how often, in the last {span}, {clause}", span=stretch(number_in(node)), clause=clause)
        return say("whether {clause}", clause=self.of(node))

    def of_branches(self, first: str, second: str, test: ConditionV1) -> str:
        return say("{first} if {clause}, and else {second}", first=first, clause=self.of(test), second=second)

    def _if(self, node: ConditionV1, true: bool) -> Clause:
        return self.of_branches(self.of(node.args[0], true), self.of(node.args[1], true), node.args[2])

    def _joined(self, node: ConditionV1, true: bool) -> Clause:
        if isinstance(node.value, str) and (named := self.of_name(node.value, true)):
            return named
        if only := level_in(node) or (node.args[0] if len(node.args) == 1 else None):
            return self.clause(only, true)
        if is_ending(node):
            return self._ended(node.args[0].args[0], true)
        if within := self._range(node, true):
            return within
        together = (node.op == "and") == true
        if self.depth >= MAX_DEPTH:
            return say("further conditions are met")
        parts = list(self._parts(node, true, together))
        inner = replace(self, depth=self.depth + 1)
        clauses = [inner.clause(*part) for part in parts[:MAX_PARTS]]
        texts = [str(clause) for clause in (_merged(clauses) if together else clauses)]
        texts = list(dict.fromkeys(texts))
        if len(texts) == 1 and len(parts) <= MAX_PARTS:
            return _merged(clauses)[0]
        if len(texts) > MAX_LISTED or len(parts) > MAX_PARTS:
            shown = texts[: MAX_LISTED - 1]
            rest = template("further conditions are met") if together else template("another condition is met")
            texts = [*shown, say(rest)]
        # A comma marks the main join where a part has joins of its own.
        if any(not isinstance(clause, Fact) or clause.number > 1 or "," in clause.state for clause in _merged(clauses)):
            pair = template("{first}, and {last}") if together else template("{first}, or {last}")
            text = say(pair, first=", ".join(texts[:-1]), last=texts[-1])
        else:
            text = all_of(texts) if together else one_of(texts)
        return say("either {clauses}", clauses=text) if self.depth and not together else text

    def _parts(self, node: ConditionV1, true: bool, together: bool) -> Iterator[tuple[ConditionV1, bool]]:
        """Yield each part, with whether it is said to be true. An `and` within an `and` is taken apart."""
        for part in node.args:
            sense = true
            while part.op == "not":
                part = part.args[0]
                sense = not sense
            joined = part.op in ("and", "or") and not (
                part.value or level_in(part) or is_ending(part) or self._range(part, sense)
            )
            if joined and (((part.op == "and") == sense) == together or len(part.args) == 1):
                yield from self._parts(part, sense, together)
            else:
                yield part, sense

    def _range(self, node: ConditionV1, true: bool) -> Fact | None:
        """Two bounds on one reading. A span that crosses New Year or north is an `or`."""
        parts = [level_in(arg) or arg for arg in node.args] if len(node.args) == 2 else []
        if not parts or any(part.op not in ("<", "<=", ">", ">=") for part in parts):
            return None
        (one, first_op, low), (other, last_op, high) = sorted(map(sides_of, parts), key=lambda sides: "<" in sides[1])
        wraps = node.text.startswith("between(")
        if one != other or ">" not in first_op or "<" not in last_op or (node.op == "or" and not wraps):
            return None
        state = say("between {low} and {high}", low=self.value(low, one), high=self.value(high, one))
        return self.of_value(one, state if true else say("not {value}", value=state))

    def _compared(self, node: ConditionV1, true: bool) -> Clause:
        left, op, right = sides_of(node)
        if op in ("==", "!=") and right.op == "const" and isinstance(right.value, bool):
            return self.clause(left, (right.value == (op == "==")) == true)
        if op in ("==", "!=") and self._is_truth(left) and self._is_truth(right):
            other = self.of(right, (op == "==") == true)
            return say("{clause} exactly when {guard}", clause=self.of(left), guard=other)
        if left.op == "count" and isinstance(fact := self.clause(left.args[0], True), Fact):
            return say_for(
                "{subject} has been {state} {often} in the last {span}",
                "{subject} have been {state} {often} in the last {span}",
                fact.number,
                often=say(_TIMES[op if true else NEGATED[op]], count=self.value(right)),
                span=stretch(number_in(left)),
                **fact.fields,
            )
        return self.of_comparison(node, true)

    def _is_truth(self, node: ConditionV1) -> bool:
        if node.op == "was":
            return self._is_truth(node.args[0])
        if node.op == "read":
            return node.entity_id != PLAN and self._kind(node) is ValueKind.BOOLEAN
        return node.op in FORMS and node.op not in ("const", "if")

    def _every(self, node: ConditionV1, true: bool) -> Clause:
        group = self.labels.group(str(node.value))
        if not node.args:
            return Fact(group, say("gone"), 2)
        subject = group if true else say("one of {things}", things=group)
        first = node.args[0]
        return replace(self, groups={first.entity_id: subject}, group_number=2 if true else 1).clause(first, true)

    def _held(self, node: ConditionV1, true: bool) -> Clause:
        clause = self.clause(node.args[0], True)
        time = span(number_in(node))
        if not isinstance(clause, Fact):
            form = template("for {span} now, {clause}") if true else template("it is not yet {span} that {clause}")
            return say(form, span=time, clause=clause)
        count = clause.number
        fields = {"span": time, **clause.fields}
        if true:
            return say_for(
                "{subject} has been {state} for {span}", "{subject} have been {state} for {span}", count, **fields
            )
        return say_for(
            "it is not yet {span} that {subject} has been {state}",
            "it is not yet {span} that {subject} have been {state}",
            count,
            **fields,
        )

    def _after(self, node: ConditionV1, true: bool) -> Clause:
        clause = self.clause(node.args[0], True)
        time = stretch(number_in(node))
        if true and isinstance(clause, Fact):
            return say_for(
                "{subject} has been {state} in the last {span}",
                "{subject} have been {state} in the last {span}",
                clause.number,
                span=time,
                **clause.fields,
            )
        if true:
            return say("it came about in the last {span} that {clause}", span=time, clause=clause)
        return say("“{clause}” has not come about in the last {span}", span=time, clause=clause)

    def _ended(self, condition: ConditionV1, true: bool) -> Clause:
        if not true:
            return say("“{clause}” has not just ended", clause=self.of(condition))
        clause = self.clause(condition, False)
        if isinstance(clause, Fact):
            return clause._replace(state=say("{state} again", state=clause.state))
        return say("it is no longer so that {clause}", clause=self.of(condition))

    def _toggle(self, node: ConditionV1, true: bool) -> Clause:
        subject = node.args[0]
        if subject.op == "read" and subject.property == "pressed":
            return Fact(self.labels.owner(key_of(subject)), say("toggled on") if true else say("toggled off"))
        state = template("toggled on by “{clause}”") if true else template("toggled off by “{clause}”")
        return Fact(say("the goal"), say(state, clause=self.of(subject)), merges=False)

    def _watched(self, node: ConditionV1) -> str:
        """What `changed` or `unknown` is about."""
        spec = self.labels.spec(key_of(node)) if node.op == "read" else None
        return self.of_truth(node) if spec and spec.kind == "boolean" else self.value(node)

    def _changed(self, node: ConditionV1, true: bool) -> Clause:
        form = template("there is a change in {value}") if true else template("there is no change in {value}")
        return say(form, value=self._watched(node.args[0]))

    def _unknown(self, node: ConditionV1, true: bool) -> Clause:
        return Fact(self._watched(node.args[0]), say("unknown") if true else say("known"), merges=False)

    def _was(self, node: ConditionV1, true: bool) -> Clause:
        clause = self.clause(node.args[0], true)
        if isinstance(clause, Fact):
            return say_for(
                "{subject} was {state} before", "{subject} were {state} before", clause.number, **clause.fields
            )
        return say("it was so before that {clause}", clause=clause)

    def _press(self, node: ConditionV1, true: bool) -> Clause:
        remote = self.labels.remote(node.entity_id)
        if node.value is not None:
            remote = say("the button “{button}” of {remote}", button=as_typed(str(node.value)), remote=remote)
        pressed = Fact(remote, say("pressed") if true else say("not pressed"))
        if true and node.args:
            return say("{clause} while {guard}", clause=pressed, guard=all_of([self.of(arg) for arg in node.args]))
        return pressed

    def _keys(self, node: ConditionV1, true: bool) -> Clause:
        things = [
            self.labels.group(str(arg.value)) if arg.op == "every" else self.labels.thing(arg.entity_id)
            for arg in node.args
            if arg.op != "key"
        ]
        works = [say("it works {things}", things=all_of(things))] if things else []
        return "; ".join([*works, *(self.of(arg) for arg in node.args if arg.op == "key")])

    def _key(self, node: ConditionV1, true: bool) -> Clause:
        key = as_typed(spaced(str(node.value)))
        choices = one_of([self.of(arg) for arg in node.args])
        return say("“{key}” asks that {clause}", key=key, clause=choices)

    def _while_on(self, node: ConditionV1, true: bool) -> Clause:
        clause = self.clause(node.args[0], true)
        if true and isinstance(clause, Fact):
            state = say_for("{state} whenever it is on", "{state} whenever they are on", clause.number, **clause.fields)
            return clause._replace(state=state, merges=False)
        return clause


def _merged(clauses: Sequence[Clause]) -> list[Clause]:
    """Things that are in the same state share their verb."""
    alike: dict[object, list[Clause]] = {}
    for clause in dict.fromkeys(clauses):
        alike.setdefault((clause.state,) if isinstance(clause, Fact) and clause.merges else clause, []).append(clause)
    merged = []
    for first, *others in alike.values():
        if others and isinstance(first, Fact):
            subjects = [clause.subject for clause in (first, *others) if isinstance(clause, Fact)]
            first = Fact(all_of(subjects), first.state, len(subjects))
        merged.append(first)
    return merged


def _constant(_: Clauses, node: ConditionV1, true: bool) -> Clause:
    return say("nothing more is asked") if bool(node.value) == true else say("something impossible is asked")


def _restore(_: Clauses, node: ConditionV1, true: bool) -> Clause:
    return Fact(say("everything"), say("as it was before") if true else say("not yet as it was before"), merges=False)


FORMS: Mapping[Operator, Callable[[Clauses, ConditionV1, bool], Clause]] = {
    "and": Clauses._joined,
    "or": Clauses._joined,
    **dict.fromkeys(MIRRORED, Clauses._compared),
    "not": lambda self, node, true: self.clause(node.args[0], not true),
    "member": lambda self, node, true: self.clause(node.args[0], true),
    "in": lambda self, node, true: self.of_choice(node.args[0], list(node.args[1].args), true),
    "intent": lambda self, node, true: say("what it controls goes “{intent}”", intent=spaced(str(node.value))),
    "const": _constant,
    "restore": _restore,
    "read": Clauses.of_reading,
    "between": Clauses.of_span,
    "every": Clauses._every,
    "held": Clauses._held,
    "after": Clauses._after,
    "toggle": Clauses._toggle,
    "changed": Clauses._changed,
    "unknown": Clauses._unknown,
    "was": Clauses._was,
    "press": Clauses._press,
    "keys": Clauses._keys,
    "key": Clauses._key,
    "if": Clauses._if,
    "while_on": Clauses._while_on,
}
"""By op. The others give a value, which `Facts.value` words."""
