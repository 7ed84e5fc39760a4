"""A plugin words a fault for someone who edits engine.toml. A form has fields, and no file or line."""

import contextlib
import re
from collections.abc import Iterator, Mapping

from hub.errors import Refusal
from hub.sentences.language import say

_ABOUT_THE_FILE = re.compile(r"^the plugin \S+ is not running: |^.*?engine\.toml(:\d+)?: \w+(: |\.)|\[\w+\] ")


@contextlib.contextmanager
def in_the_words_of_the_form(fields: Mapping[str, str]) -> Iterator[None]:
    """`fields` has, for what the plugin says of its settings, the words of the form."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.cause, *(reworded(detail, fields) for detail in refusal.details)) from None


def reworded(detail: str, fields: Mapping[str, str]) -> str:
    text = _ABOUT_THE_FILE.sub("", detail)
    for key, words in fields.items():
        text = text.replace(key, say(words))
    return text
