"""Servers that object to a request as hosted ones do. The errors' shapes are from public bug reports."""

import json

import pytest

from hub.brains.model.canary import sing
from hub.brains.model.endpoint import BadAnswer, ModelEndpoint, ModelUnavailable
from tests.support.model import Raw, Server, completion, proposing

GOOD = proposing("lamp", on=True)


def objection(text, parameter=None, status=400):
    error = {"message": text, "type": "invalid_request_error", "param": parameter}
    return Raw(status, json.dumps({"error": error}).encode())


def reply(message, finish_reason="stop", **keys):
    return Raw(200, json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}], **keys}).encode())


def reasons_as_openai(request):
    if "max_tokens" in request:
        text = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return objection(text, "max_tokens")
    if request.get("temperature", 1) != 1:
        return objection("Unsupported value: 'temperature' does not support 0 with this model.", "temperature")
    return completion("", "length") if request["max_completion_tokens"] < 3000 else GOOD(request)


def knows_only_max_tokens(request):
    return Raw(422, b'{"loc": ["body", "max_completion_tokens"]}') if "max_tokens" not in request else GOOD(request)


def thinks_within_max_tokens(request):
    usage = {"completion_tokens_details": {"reasoning_tokens": 510}}
    return reply({"content": '{"ki'}, "length", usage=usage) if request["max_tokens"] < 3000 else GOOD(request)


def thinks_in_a_small_context(request):
    if request["max_tokens"] > 4096:
        return objection("'max_tokens' or 'max_completion_tokens' is too large")
    if request["max_tokens"] < 1000:
        return reply({"content": None, "reasoning_content": "Well"}, "length", usage=None)
    return GOOD(request)


def answers_in_parts(request):
    parts = [{"type": "thinking", "thinking": [{"text": "Well"}]}, {"type": "text", "text": json.dumps(GOOD(request))}]
    return reply({"content": parts})


def has_strict_rules(request):
    if request["response_format"]["json_schema"]["strict"]:
        return objection("Invalid schema for response_format 'decision': 'maxLength' is not permitted.")
    return GOOD(request)


@pytest.fixture
def server():
    with Server() as server:
        server.endpoint = ModelEndpoint(f"{server.url}/chat/completions", "scripted", None, 60)
        yield server


@pytest.mark.parametrize(
    ("behaviour", "first", "later"),
    [
        (reasons_as_openai, 3, 1),
        (knows_only_max_tokens, 1, 1),
        (thinks_within_max_tokens, 2, 1),
        (thinks_in_a_small_context, 5, 1),
        (answers_in_parts, 1, 1),
        (has_strict_rules, 2, 2),
    ],
)
async def test_each_server_gives_an_answer_with_no_setting(server, behaviour, first, later):
    server.says(behaviour)
    calls = []
    assert (await sing(server.endpoint, calls.append))["sensible"] and len(server.requests) == first
    assert (await sing(server.endpoint, calls.append))["sensible"] and len(server.requests) == first + later
    assert len(calls) == 2


async def test_a_server_that_objects_to_everything_is_given_up_on_and_teaches_nothing(server):
    server.says(objection("schema, temperature, max_completion_tokens"))
    with pytest.raises(ModelUnavailable, match="status 400"):
        await sing(server.endpoint)
    assert len(server.requests) == 4
    server.says(GOOD)
    await sing(server.endpoint)
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize(
    ("answer", "fault", "requests"),
    [
        (completion("", "length"), "cut off at 16512", 2),
        (completion('{"kind": "wait", "rationale": "and and', "length"), "cut off at 512", 1),
        (reply({"content": None, "refusal": "No."}), "is a refusal: No.", 1),
    ],
)
async def test_only_thinking_gets_more_room_and_only_once(server, answer, fault, requests):
    server.says(answer)
    with pytest.raises(BadAnswer, match=fault):
        await sing(server.endpoint)
    assert len(server.requests) == requests
