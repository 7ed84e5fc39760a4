"""The examples that the hub keeps, by subject and within bounds."""

from dataclasses import dataclass

from hub.learning.evidence import Example, including
from hub.store.store import Store

KIND = "examples"
MAX_SUBJECTS = 1000


@dataclass(frozen=True)
class StoredExamples:
    examples: tuple[Example, ...]


class Examples:
    def __init__(self, stored: dict[str, StoredExamples], store: Store) -> None:
        self._store = store
        self.by_subject = dict(sorted(stored.items(), key=lambda pair: pair[1].examples[-1].at))

    def of(self, subject: str) -> tuple[Example, ...]:
        return self.by_subject[subject].examples if subject in self.by_subject else ()

    def add(self, subject: str, example: Example) -> tuple[Example, ...]:
        gathered = StoredExamples(including(self.of(subject), example))
        self.by_subject.pop(subject, None)  # so that the subject heard of longest ago is the first
        self.by_subject[subject] = gathered
        self._store.put(KIND, subject, gathered)
        if len(self.by_subject) > MAX_SUBJECTS:
            self.forget(next(iter(self.by_subject)))
        return gathered.examples

    def forget(self, subject: str) -> None:
        if self.by_subject.pop(subject, None):
            self._store.put(KIND, subject, None)
