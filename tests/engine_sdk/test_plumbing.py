"""What the hub and its integrations share: the backoff, the check of a URL, and the bound on JSON."""

import json
import tracemalloc

import pytest

from engine_sdk import ContractError
from engine_sdk.backoff import Backoff, pause_after
from engine_sdk.outside_json import JsonTooLargeError, memory_for, parse_json
from engine_sdk.urls import check_url, require_https_unless_local


def test_a_pause_doubles_up_to_its_limit_and_grows_on_from_one_that_was_cut_short():
    backoff = Backoff(1, 30)
    assert [backoff.pause() for _ in range(7)] == [1, 2, 4, 8, 16, 30, 30]
    assert [backoff.pause(at_most=3), backoff.pause()] == [3, 6]
    backoff.reset()
    assert (backoff.pause(), pause_after(10**6, 1, 30)) == (1, 30)


@pytest.mark.parametrize(
    "rest", ["", "a b", "a\nb", "a:0", "a:99999", "[::1", "a/?x", "a/#x", "a\\@b", "me:pw@a", "a/path", "a" * 2000]
)
def test_a_malformed_url_is_refused_without_being_quoted(rest):
    with pytest.raises(ContractError) as refusal:
        check_url(f"https://{rest}", "server", "name.example")
    assert "://" not in str(refusal.value)


def test_a_secret_goes_unencrypted_only_to_the_local_network():
    for typed in "http://pi", "http://pi.local.", "http://10.0.0.2:80/", "http://[::1]", "https://name.example":
        require_https_unless_local(check_url(typed, "server", ""), "server")
    for typed in "http://name.example", "http://pi.local.example", "http://134744072":
        with pytest.raises(ContractError):
            require_https_unless_local(check_url(typed, "server", ""), "server")


COSTLY = {
    "lists": lambda: [[[[[]]]]] * 2000,
    "dicts": lambda: [{f"a{n}": {f"b{n}": {}}} for n in range(2000)],
    "keys": lambda: {f"{n}": f"{n}" for n in range(2731)},  # one more than a dict holds before it grows
    "numbers": lambda: [0.5, 300] * 2000,
    "Latin-1 text": lambda: "a" * 100_000 + "°",
    "other text": lambda: "a" * 100_000 + "€",
    "wide text": lambda: "a" * 100_000 + "€😀",
}


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("kind", COSTLY)
def test_json_is_refused_before_it_takes_more_memory_than_allowed(kind, escaped):
    data = json.dumps(COSTLY[kind](), ensure_ascii=escaped, separators=(",", ":")).encode()
    tracemalloc.start()
    try:
        parsed = parse_json(data, max_memory=memory_for(data))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert parsed == COSTLY[kind]()
    with pytest.raises(JsonTooLargeError):
        parse_json(data, max_memory=int(peak * 0.8))  # the parser reserves a quarter more for a text than it touches


@pytest.mark.parametrize("data", [b"", b"{", b'"\xff"', b"[" * 100_000, b"1" * 5000])
def test_all_that_is_wrong_with_json_is_a_value_error(data):
    with pytest.raises(ValueError):
        parse_json(data)
