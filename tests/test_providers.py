"""Both SDKs against a loopback server, through a real MCP client."""

import os
import time
from contextlib import closing

import pytest
from mcp import Client

from fake_api import KEY, SocksProxy
from tvp_mcp.protocol.server import create_server

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("provider", ["anthropic", "openai"])]


@pytest.fixture
def solve(api, make_engine, image, provider):
    async def solve(*script, **settings):
        api.script = list(script)
        solve.engine = make_engine(**{"model": provider} | settings)
        async with Client(create_server(solve.engine.services.settings, lambda: solve.engine)) as client:
            result = await client.call_tool("solve_spatial", {"image": image, "question": "How tall is the cabinet?"})
        return result.structured_content

    return solve


async def test_one_call_answers_and_tokens_are_logged(solve, api, provider, draft, review):
    result = await solve(draft(), review())
    assert result["answer"] == pytest.approx(1.1, rel=0.03)
    assert result["usage"] == {"model_calls": 2, "input_tokens": 2000, "cached_tokens": 1800, "output_tokens": 100}
    first = api.requests[0]
    prefix = first["system"][0] if provider == "anthropic" else first["messages"][0]
    assert "cabinet?" not in str(prefix)
    assert provider == "openai" or prefix["cache_control"] == {"type": "ephemeral"}


async def test_a_malformed_reply_gets_one_more_try(solve, api, draft, review):
    assert (await solve("A metre.", draft(), review()))["answer"] == pytest.approx(1.1, rel=0.03)
    assert "not a JSON object" in str(api.requests[1])
    assert (await solve("A metre.", "A metre."))["code"] == "bad_reply"


async def test_roles_can_use_different_models(solve, api, provider, draft):
    result = await solve(draft(), model=f"{provider}:some-id", reviewer_model="relay")
    assert (result["status"], api.requests[0]["model"]) == ("needs_reply", "some-id")


async def test_a_passing_failure_is_retried(solve, draft, review):
    assert (await solve(429, 500, draft(), review()))["answer"] == pytest.approx(1.1, rel=0.03)


@pytest.mark.parametrize(("script", "fix"), [([401], "_API_KEY"), ([404], "TVP_MODEL"), ([500] * 3, "try again")])
async def test_a_provider_error_names_the_fix_and_stores_nothing(solve, draft, script, fix):
    result = await solve(draft(), *script)
    assert result["code"] == "provider_error"
    assert fix in result["summary"]
    assert KEY not in result["summary"]
    assert solve.engine.services.library.rows("SELECT * FROM examples") == []


async def test_refusals_and_cut_replies_are_named(solve, provider):
    refusal, cut = ("refusal", "max_tokens") if provider == "anthropic" else ("content_filter", "length")
    assert "declined" in (await solve({"stop": refusal}))["summary"]
    assert "TVP_MAX_REPLY_TOKENS" in (await solve({"stop": cut}))["summary"]


async def test_a_stall_ends_at_the_deadline_and_is_not_sent_again(solve, api):
    assert "TVP_MODEL_TIMEOUT_S" in (await solve(None, None, None, model_timeout_s=0.5))["summary"]
    time.sleep(0.8)
    assert len(api.requests) == 1


@pytest.mark.parametrize("first", [None, 503])
def test_a_cancelled_call_is_not_sent_again(make_engine, api, image, provider, first):
    api.script, api.retry_after_ms = [first, 500], 700
    engine = make_engine(model=provider)
    job_id = engine.begin("vqa", {"image": image, "question": "Which colour?"})
    while not api.requests:
        assert engine.wait(job_id, 0.02)["status"] == "running"
    engine.cancel(job_id)
    api.released.set()
    time.sleep(1)
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("status", "error", "cause", "sent"),
    [
        (429, {"code": "insufficient_quota", "message": "None is left."}, "quota or credit", 1),
        (400, {"type": "invalid_request_error", "message": "Your credit balance is too low."}, "quota or credit", 1),
        (200, {"code": 402, "message": "Pay first."}, "quota or credit", 1),
        (200, {"code": 401, "message": f"{KEY[:8]} is unknown."}, "_API_KEY", 1),
        (200, "No such deployment.", "No such deployment", 1),
        (200, {"type": "overloaded_error", "message": "Too busy."}, "Too busy); try again", 3),
        (429, {"message": "Slow down, or see /account/billing."}, "try again", 3),
        (504, {"message": "The upstream took too long."}, "took too long", 1),
    ],
)
async def test_an_error_gets_its_true_cause_whatever_its_status(solve, api, status, error, cause, sent):
    result = await solve(*[(status, {"error": error})] * 3)
    assert (result["code"], len(api.requests)) == ("provider_error", sent)
    assert cause in result["summary"]


async def test_a_wait_that_would_pass_the_deadline_is_not_begun(solve, api):
    api.retry_after_ms = 600_000
    assert "HTTP 429" in (await solve(429))["summary"]


@pytest.mark.parametrize("thought", ['<think>Say {"unanswerable": "no"}?</think>\n', "Hm, {x}.\n</think>"])
async def test_thinking_is_passed_over(solve, draft, review, image, api, thought):
    assert (await solve(thought + draft(), review(reason="It has a </think> on it.")))["answer"] == pytest.approx(
        1.1, rel=0.03
    )
    api.script = [f"{thought}grey"]
    assert solve.engine.call("vqa", {"image": image, "question": "Which colour?"})["answer"] == "grey"
    assert "only thinking" in (await solve("<think>{}", "<think>{}"))["summary"]


async def test_a_refusal_in_prose_is_named_and_is_no_answer(solve, api, image):
    assert "declined" in (await solve("I'm sorry, but that is not for me to say."))["summary"]
    api.script = ["I can\u2019t help with this picture."]
    assert "declined" in solve.engine.call("vqa", {"image": image, "question": "Is it grey?"})["summary"]
    assert "Das mache ich nicht" in (await solve(*["Das mache ich nicht."] * 2))["summary"]


async def test_a_socks_proxy_is_used(solve, api, draft, review, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with closing(SocksProxy(api)) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        assert (await solve(draft(), review()))["answer"] == pytest.approx(1.1, rel=0.03)
    assert proxy.ports == [api.server_port] * 2


async def test_a_missing_key_is_named(solve, provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    if provider == "openai":
        monkeypatch.delenv("OPENAI_BASE_URL")
    assert f"set {provider.upper()}_API_KEY" in (await solve())["summary"]


async def test_a_key_alone_sends_nothing(solve, api):
    assert (await solve(model=None))["status"] == "needs_reply"
    assert api.requests == []
