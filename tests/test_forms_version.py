import hashlib
import json
from pathlib import Path

from tvp_engine.questions import form
from tvp_engine.questions.kinds import kinds
from tvp_engine.questions.wording import FILLER, SHAPING, question_shape

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
FINGERPRINTS = {2: "57b0c9a441fd6692"}
"""By `form.VERSION`. Add a line for each new number, and change none."""


def test_forms_and_shapes_change_only_with_their_version():
    files = [(BENCHMARKS / name).read_text("utf-8") for name in ("starter.jsonl", "everyday.jsonl")]
    questions = [json.loads(line)["question"] for text in files for line in text.splitlines()[:100]]
    questions += [f"How {word} is the {name}?" for name in kinds() for word in form.SIDES]
    grammar = [(name, pattern.pattern) for name, pattern in form._grammar()]
    made = [grammar, sorted(SHAPING | FILLER), [(form.form_of(each), question_shape(each)) for each in questions]]
    fingerprint = hashlib.sha256(json.dumps(made).encode()).hexdigest()[:16]
    assert fingerprint == FINGERPRINTS[form.VERSION], "Raise form.VERSION, and update the forms in library.db."


def test_shapes_of_another_version_are_worked_out_again(make_engine):
    services = make_engine(starter=True).services
    before = services.library.rows("SELECT form, shape, form_version FROM examples")
    services.library.change("UPDATE examples SET shape = 'outdated', form_version = 1")
    services.examples.similar("How tall is the desk?", 1, 0)
    assert services.library.rows("SELECT form, shape, form_version FROM examples") == before
