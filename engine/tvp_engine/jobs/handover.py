"""Handing a relay request to its reader, less what that reader has had already, and counting what it costs."""

import hashlib
import io
import re
from dataclasses import replace

from PIL import Image
from pydantic import TypeAdapter
from pydantic.dataclasses import dataclass

from tvp_engine.models.relay import ASK_FOR_CODE
from tvp_engine.store.calls import Calls
from tvp_engine.store.database import Row
from tvp_engine.values.outcome import Result
from tvp_engine.values.prompt import Prompt

PIXELS_PER_TOKEN = 750
SHORTEST_LEFT_OUT, OPENING = 160, 48
AS_BEFORE = "[as before]"
AGAIN = "Another step for you, the AI model: follow `prompt`, and call `reply`."
IF_LOST = f"If you no longer have what is {AS_BEFORE}, call get_result with whole=true."
SAME_PICTURE = "The picture is the last one that you were sent of this photo, with its ticks."
CODE_AS_BEFORE = "Pass the code below the first picture as `seen`."


def tokens_in(text: str) -> int:
    """An estimate, as a client never says: a token for each short word, three digits, or two other marks."""
    return len(re.findall(r"[^\W\d_]{1,8}|\d{1,3}|[^\w\s]{1,2}|_|\n+", text))


@dataclass(frozen=True)
class Request:
    """All of a parked request but its text."""

    id: str
    standing: list[tuple[int, int]]
    """Where in the text the passages are that a reader needs only once."""
    pictures: list[str]
    picture_tokens: int
    picture_digest: str
    needs_seen: bool
    is_picture_sent: bool = True
    is_taken: bool = False
    """Whether its reader has asked for it. One that was only parked for them may not have been read yet."""

    @staticmethod
    def of(call_id: str, prompt: Prompt, pictures: list[str], *, needs_seen: bool) -> "Request":
        text = prompt.text
        long = [each for each in prompt.standing if len(each) >= SHORTEST_LEFT_OUT and each in text]
        standing = [(text.index(each), text.index(each) + len(each)) for each in long]
        sizes = [Image.open(io.BytesIO(each)).size for each in prompt.jpegs]
        tokens = sum(width * height // PIXELS_PER_TOKEN for width, height in sizes)
        digest = hashlib.sha256(b"".join(prompt.jpegs)).hexdigest()[:16]
        return Request(call_id, standing, pictures, tokens, digest, needs_seen)

    @staticmethod
    def at(call: Row) -> "Request":
        return _STORED.validate_json(call["request"])

    def as_result(self, text: str, ask_for_code: str = ASK_FOR_CODE) -> Result:
        return {
            "status": "needs_reply",
            "summary": "This step is for you, the AI model, not for the person: do not show it or ask them. "
            "Follow `prompt`, looking at the pictures, and call `reply` with this request_id and your text"
            f"{', and the code below the first picture as `seen`' if self.needs_seen else ''}.",
            "request_id": self.id,
            "needs_seen": self.needs_seen,
            "prompt": f"{text}\n\n{ask_for_code}" if self.needs_seen else text,
            "pictures": self.pictures,
        }


_STORED = TypeAdapter(Request)


def handed(calls: Calls, request: Request, text: str, reader: str) -> Result:
    """A picture is left out only if it is the last that the reader got and answered, as marking needs it fresh."""
    others = (call for call in calls.read_by(reader) if call["id"] != request.id)
    earlier = [call for call in others if call["reply"] is not None or Request.at(call).is_taken]
    short = text
    for passage in (text[start:end] for start, end in request.standing):
        if any(passage in call["prompt"] for call in earlier):
            short = short.replace(passage, f"{passage[:OPENING].rpartition(' ')[0]} {AS_BEFORE}")
    pictured = [call for call in earlier if Request.at(call).pictures]
    last = Request.at(pictured[-1]) if pictured and pictured[-1]["reply"] is not None else None
    is_new = not (request.pictures and last and last.picture_digest == request.picture_digest)
    sent = request if is_new else replace(request, pictures=[], picture_tokens=0, needs_seen=False)
    if not is_new:
        short += f"\n\n{SAME_PICTURE} {AS_BEFORE}"
    result = sent.as_result(short, CODE_AS_BEFORE if pictured else ASK_FOR_CODE)
    if short != text:
        result["summary"] = f"{AGAIN} {IF_LOST}"
    stored = _STORED.dump_json(replace(request, is_picture_sent=is_new)).decode()
    calls.hand_over(request.id, reader, stored, tokens_in(result["prompt"]) + sent.picture_tokens)
    return result
