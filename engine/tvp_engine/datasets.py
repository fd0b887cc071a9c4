"""Learning from a file of questions. True answers in the file are never read."""

import hashlib
import json
import time
from collections import Counter
from pathlib import Path

from tvp_engine.engine import POLL_S, Engine
from tvp_engine.learner import step_job
from tvp_engine.store.jobs import Result
from tvp_gpu_tools.errors import UserError
from tvp_gpu_tools.progress import Listener


def read_questions(path: Path) -> list[dict[str, str]]:
    """Omni3D-Bench's annotations.json, or JSON Lines of `image` and `question`. Paths start at its folder."""
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() == ".json":
            pairs = [(Path("images", row["image_filename"]), row["question"]) for row in json.loads(text)["questions"]]
        else:
            pairs = [
                (Path(row["image"]), row["question"]) for row in map(json.loads, filter(str.strip, text.split("\n")))
            ]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            "bad_input",
            f"{path} cannot be read ({error!r:.100}); give an annotations.json, or JSON Lines of image and question.",
        ) from None
    return [{"image": str(path.parent / image.expanduser()), "question": question} for image, question in pairs]


def learn(engine: Engine, path: Path, passes: int, tell: Listener) -> Result:
    """Each question's job has a fixed id, so running this again carries on where it stopped."""
    services, questions, outcomes = engine.services, read_questions(path), Counter[str]()
    services.refuse_if_frozen()
    for number in range(1, passes + 1):
        for index, arguments in enumerate(questions, 1):
            job_id = "l" + hashlib.sha256(json.dumps([arguments, number]).encode()).hexdigest()[:16]
            services.jobs.ensure(job_id, "solve_spatial", arguments)
            result = _finish(engine, job_id, tell)
            outcomes[result["status"]] += 1
            tell(f"Pass {number} of {passes}, question {index} of {len(questions)}: {result['summary'].rstrip('.')}")
            if result.get("code") == "provider_error":
                return result
            try:
                while (step := step_job(services)) and (result := _finish(engine, step, tell))["status"] == "done":
                    tell(result["summary"].partition(";")[0])
            except UserError as error:
                tell(error.message.rstrip("."))
    tools = [tool.name for tool in services.tools.listed()]
    summary = (
        f"Answered {outcomes['done']} questions, failed {outcomes['error']}, and the library lists {len(tools)} tools."
    )
    return {
        "status": "done",
        "summary": summary,
        "answered": outcomes["done"],
        "failed": outcomes["error"],
        "tools": tools,
    }


def _finish(engine: Engine, job_id: str, tell: Listener) -> Result:
    while (result := engine.wait(job_id, POLL_S))["status"] in ("running", "needs_reply"):
        if result["status"] == "needs_reply":
            tell(f"Waiting for a model to answer `tvp-mcp relay {result['request_id']}`")
            time.sleep(POLL_S)
    return result
