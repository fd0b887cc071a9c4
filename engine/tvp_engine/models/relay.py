"""The client's own model, and the proof that it saw a request's picture.

Some clients drop a tool's pictures or hold them back, and their model then invents what is in them. So the first
picture carries a code that no text holds, and the reply must give it back.
"""

import hashlib
import io
from dataclasses import replace

from PIL import Image, ImageDraw, ImageFont
from PIL.JpegImagePlugin import JpegImageFile

from tvp_engine.values.prompt import Prompt
from tvp_gpu_tools.contract.errors import UserError

ALPHABET = "ACEFHKMNPRTWXY347"
"""No two of these look alike."""
CODE_LENGTH = 5
STRIP_PX, LEAST_STRIP_PX = 32, 16
TALLEST_PX = 1568
"""A client shrinks a picture that is taller. The tallest working copy, with its ticks, leaves room for a thin strip."""
LEAST_WIDTH_PX = 200
CANNOT_SEE = "NONE"
ASK_FOR_CODE = """\
Below the first picture is a white strip that is no part of the photo or of any size given \
above. Pass the code in it as `seen`, beside your text and not in it. If you cannot see that picture, guess nothing: \
pass "none" as `seen`, with any text."""
UNSEEN = UserError(
    "needs_model",
    "This needs a model that sees the photo, so nothing was answered; call solve_spatial with effort='fast' for a "
    "stored program's unreviewed answer, call measure or distance with the objects' names, or have the person set "
    "TVP_MODEL to a provider.",
)


class Relay:
    def complete(self, prompt: Prompt) -> None:
        return None


def code_of(request_id: str) -> str:
    digest = hashlib.sha256(request_id.encode()).digest()
    return "".join(ALPHABET[byte % len(ALPHABET)] for byte in digest[:CODE_LENGTH])


def strip_px(height: int) -> int:
    return max(LEAST_STRIP_PX, min(STRIP_PX, TALLEST_PX - height))


def with_code(prompt: Prompt, request_id: str) -> Prompt:
    """The strip goes below the picture, so it covers nothing and moves no pixel."""
    picture = JpegImageFile(io.BytesIO(prompt.jpegs[0]))
    strip = strip_px(picture.height)
    sheet = Image.new("RGB", (max(picture.width, LEAST_WIDTH_PX), picture.height + strip), "white")
    sheet.paste(picture)
    start, font = (8, picture.height + strip // 2), ImageFont.load_default(min(26, strip))
    ImageDraw.Draw(sheet).text(start, f"code: {code_of(request_id)}", "black", font, anchor="lm")
    buffer = io.BytesIO()
    sheet.save(buffer, "JPEG", qtables=picture.quantization)  # The same tables add next to no loss.
    return replace(prompt, jpegs=(buffer.getvalue(), *prompt.jpegs[1:]))


def saw_picture(request_id: str, seen: str | None, job_id: str, pictures: list[str]) -> bool:
    """False if the model says that it cannot see. A missing or wrong code is refused, with the pictures again."""
    given = "".join(filter(str.isalnum, seen or "")).upper().removeprefix("CODE")
    if given in (code_of(request_id), CANNOT_SEE):
        return given != CANNOT_SEE
    raise UserError(
        "bad_reply",
        f"`seen` {'is not' if given else 'must be'} the code below this request's first picture, so the reply was not "
        "used; look at the picture (get_result with this job_id sends it again, next turn if your client holds "
        'pictures back, or open it from `pictures`) and reply again, or pass "none" as `seen` if you cannot see it.',
        {"request_id": request_id, "job_id": job_id, "pictures": pictures},
    )
