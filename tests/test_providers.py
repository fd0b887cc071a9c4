"""Both SDKs against a loopback server, through a real MCP client."""

import pytest
from mcp import Client

from fake_api import KEY
from tvp_mcp.server import create_server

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
    assert result["answer"] == 1.1
    assert result["usage"] == {"model_calls": 2, "input_tokens": 2000, "cached_tokens": 1800, "output_tokens": 100}
    first = api.requests[0]
    prefix = first["system"][0] if provider == "anthropic" else first["messages"][0]
    assert "cabinet?" not in str(prefix)
    assert provider == "openai" or prefix["cache_control"] == {"type": "ephemeral"}


async def test_a_malformed_reply_gets_one_more_try(solve, api, draft, review):
    assert (await solve("A metre.", draft(), review()))["answer"] == 1.1
    assert "not a JSON object" in str(api.requests[1])
    assert (await solve("A metre.", "A metre."))["code"] == "bad_reply"


async def test_roles_can_use_different_models(solve, api, provider, draft):
    result = await solve(draft(), model=f"{provider}:some-id", reviewer_model="relay")
    assert (result["status"], api.requests[0]["model"]) == ("needs_reply", "some-id")


async def test_a_passing_failure_is_retried(solve, draft, review):
    assert (await solve(429, 500, draft(), review()))["answer"] == 1.1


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


async def test_a_stall_ends_at_the_deadline(solve):
    assert "TVP_MODEL_TIMEOUT_S" in (await solve(None, None, None, model_timeout_s=0.5))["summary"]


async def test_a_missing_key_is_named(solve, provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    if provider == "openai":
        monkeypatch.delenv("OPENAI_BASE_URL")
    assert f"set {provider.upper()}_API_KEY" in (await solve())["summary"]


async def test_a_key_alone_sends_nothing(solve, api):
    assert (await solve(model=None))["status"] == "needs_reply"
    assert api.requests == []
