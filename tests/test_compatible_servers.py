"""Servers that speak Chat Completions, each in its own way."""

import pytest


@pytest.fixture
def ask(api, make_engine, image):
    def ask(*script):
        api.script = list(script)
        return make_engine(model="openai:any").call("vqa", {"image": image, "question": "Which colour?"})

    return ask


def completion(**choice):
    return 200, {"choices": [choice]}


def test_a_context_smaller_than_the_reply_limit_is_enough(ask, api):
    api.context_tokens = 4096
    assert ask("grey")["answer"] == "grey"


def test_a_context_that_is_too_small_is_named(ask, api):
    api.context_tokens = 1100
    assert "context" in ask({"stop": "length"})["summary"]
    api.context_tokens = 512
    assert "larger context" in ask()["summary"]


def test_content_in_parts_is_joined_without_its_thinking(ask):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Blue?"}]},
        {"type": "reasoning", "text": "Green?"},
        {"type": "text", "text": "dark "},
        {"type": "text", "text": "grey"},
    ]
    assert ask(completion(message={"content": parts}))["answer"] == "dark grey"
    assert "declined" in ask(completion(message={"content": [{"type": "refusal", "refusal": "No."}]}))["summary"]


def test_a_reply_that_broke_off_with_an_error_is_no_answer(ask):
    broken = completion(message={"content": "gr"}, finish_reason="error", error={"message": "The upstream hung up"})
    assert "hung up" in ask(broken)["summary"]
