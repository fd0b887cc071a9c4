"""What `tvp-mcp demo` does: a few questions answered by the starter library alone, in a folder of its own."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from PIL import Image
from skimage.data import stereo_motorcycle

from tvp_engine.engine import Engine
from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome, done
from tvp_gpu_tools.ledger import Ledger
from tvp_gpu_tools.networks.perception import Perception
from tvp_mcp.cli import terminal

QUESTIONS = (
    "How tall is the motorcycle?",
    "How long is the motorcycle, in feet?",
    "If the motorcycle is 2.1 m long, how tall is it?",
)
NEXT = 'Now try your own: tvp-mcp ask PHOTO "How tall is the door?", or tvp-mcp install claude-desktop'


def run(settings: Settings, options: Namespace) -> Outcome:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    tell, answers = terminal.Progress(), []
    with TemporaryDirectory() as folder:
        Image.fromarray(stereo_motorcycle()[0]).save(photo := Path(folder, "motorcycle.png"))
        own = settings.model_copy(
            update={"home": Path(folder), "starter": True, "frozen": True, "roots": None, "arm": "default"}
        )
        with closing(Engine.open(own, Perception(settings, settings.home / "cache"))) as engine:
            for question in QUESTIONS:
                arguments = {"image": str(photo), "question": question, "effort": "fast"}
                if (result := engine.call("solve_spatial", arguments, tell))["status"] != "done":
                    return cast(Outcome, result)
                answers.append({"question": question, **result})
        picture = terminal.save_picture(answers[0]["pictures"][0], str(Path(folder, "demo.png")))
        picture = str(Ledger(settings.home).write_beside(settings.home / "demo.png", Path(picture).read_bytes()))
    lines = [f"{each['question']}\n  {each['summary']}\n" for each in answers]
    answers = [{name: value for name, value in each.items() if name not in ("pictures", "job_id")} for each in answers]
    return done(*lines, NEXT, answers=answers, pictures=[picture])
