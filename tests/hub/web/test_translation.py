"""The page is ready for translation: its words pass `say`."""

import re
from pathlib import Path

import hub.web

TEMPLATES = Path(hub.web.__file__).parent / "templates"
NO_PROSE = r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", r"<(code|pre|textarea)\b.*?</\1>", r"<[^>]*>|&\w+;|Engine Hub|house\."


def words_outside_say(source):
    for pattern in NO_PROSE:
        source = re.sub(pattern, " ", source, flags=re.DOTALL)
    return re.findall(r"[A-Za-z]{2,}", source)


def test_no_template_has_words_of_its_own():
    assert words_outside_say('<a href="/">{{ say("Go") }} home</a> <code>engine run</code>') == ["home"]
    found = {file.name: words_outside_say(file.read_text()) for file in TEMPLATES.rglob("*.html")}
    assert not {name: words for name, words in found.items() if words}, 'write each as {{ say("...") }}'
