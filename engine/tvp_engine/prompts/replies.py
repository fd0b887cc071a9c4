"""What each prompt's reply must hold."""

import json
import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from tvp_engine.prompts.mark import ASK_FOR_MARK, PIXELS, Scale, places_in, scale_of, with_places
from tvp_engine.values.answers import AnswerType, Expected, Value
from tvp_engine.values.definition import define
from tvp_engine.values.inputs import Program
from tvp_engine.values.objects import Objects, things_in
from tvp_engine.values.results import Basis
from tvp_engine.values.weighing import Ends
from tvp_engine.values.words import words_in
from tvp_gpu_tools.contract.arguments import Reference
from tvp_gpu_tools.contract.declare import describe, validate
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.contract.fields import Frame
from tvp_gpu_tools.contract.survey import Survey


class Reply(BaseModel, frozen=True, allow_inf_nan=False):
    """Validated in the context that the step gives: the picture's size, the number of programs and so on."""


def _scale(info: ValidationInfo) -> Scale:
    """Of the coordinates in a reply, whose `mark` comes before them."""
    asked = info.context or {}
    if mark := info.data.get("mark"):
        return scale_of(mark, asked["size"], asked.get("shown_size", asked["size"]))
    if asked.get("needs_mark"):
        raise ValueError(f"its places may be on a 0-1000 grid; {ASK_FOR_MARK}")
    return PIXELS


def _holds_no_grid_places(program: str, info: ValidationInfo) -> str:
    if re.search(r"[\[(]\s*\d[\d.]*\s*,\s*\d\d", program) and _scale(info) != PIXELS:
        raise ValueError("a program must hold no coordinates; put them in objects")
    return program


def _in_pixels(objects: Objects, info: ValidationInfo) -> Objects:
    if places_in(objects) and (scale := _scale(info)) != PIXELS:
        quoted = (info.context or {}).get("quoted", [])  # A place that was copied from the prompt is in pixels already.
        objects = with_places(objects, lambda at: at if at in quoted else scale.in_pixels(at))
    return objects


def _frame(info: ValidationInfo) -> Frame:
    width, height = (info.context or {})["size"]
    advice = "give pixels inside it"
    if not info.data.get("mark"):
        advice += f", or if they are on a 0-1000 grid {ASK_FOR_MARK}"
    return Frame((width, height), (width, height), advice)


def _in_the_picture(objects: Objects, info: ValidationInfo) -> Objects:
    objects = _in_pixels(objects, info)
    try:
        things_in(objects, _frame(info))
    except UserError as error:
        raise ValueError(error.message.removesuffix(".")) from None
    return objects


def _survey_in_pixels(survey: Any, info: ValidationInfo) -> Survey:
    if isinstance(survey, dict) and isinstance(points := survey.get("points"), dict):
        survey = survey | {"points": _in_pixels(points, info)}
    try:
        return validate(Survey, survey, "survey", _frame(info))
    except UserError as error:
        raise ValueError(error.message.removesuffix(".")) from None


def _reference_in_pixels(reference: Any, info: ValidationInfo) -> Reference:
    if isinstance(reference, dict):
        reference = reference | _in_pixels(
            {key: reference[key] for key in reference.keys() & {"corners", "bbox"}}, info
        )
    try:
        return validate(Reference, reference, "reference", _frame(info))
    except UserError as error:
        raise ValueError(error.message.removesuffix(".")) from None


Mark = Annotated[list[float], Field(min_length=4, max_length=4)]
ProgramOnObjects = Annotated[Program, AfterValidator(_holds_no_grid_places)]
ObjectsInPicture = Annotated[Objects, AfterValidator(_in_the_picture)]
SurveyInPicture = Annotated[Survey, BeforeValidator(_survey_in_pixels)]
ReferenceInPicture = Annotated[Reference, BeforeValidator(_reference_in_pixels)]


class Text(Reply, frozen=True):
    text: str


class Typed(Expected, frozen=True):
    @property
    def expected(self) -> Expected:
        """Figures have no one unit, as each has its own in its name."""
        unit = None if self.answer_type == "figures" else self.unit or None
        return Expected(answer_type=self.answer_type, unit=unit, options=self.options)


class Draft(Reply, Typed, frozen=True):
    answer_type: AnswerType = "text"
    estimate: Value | bool | None = None
    mark: Mark | None = None
    survey: SurveyInPicture | None = None
    reference: ReferenceInPicture | None = None
    objects: ObjectsInPicture = {}
    programs: list[ProgramOnObjects] = []
    job: Annotated[str, AfterValidator(lambda name: " ".join(words_in(name)[:4])[:60])] = ""
    reason: str = ""
    unanswerable: str | None = None

    @model_validator(mode="after")
    def _answers_something(self) -> Self:
        if not self.unanswerable:
            if "answer_type" not in self.model_fields_set or self.estimate is None:
                raise ValueError("give answer_type and estimate, or say why it is unanswerable")
            self.expected.cast(self.estimate)
        return self


class Marking(Reply, Typed, frozen=True):
    """A learned tool's arguments. With no tool, it says that none fits."""

    tool: str | None = None
    answer_type: AnswerType = "figures"
    estimate: Value | bool | None = None
    ends: Ends = "clear"
    mark: Mark | None = None
    survey: SurveyInPicture | None = None
    reference: ReferenceInPicture | None = None
    objects: ObjectsInPicture = Field({}, validation_alias="places")
    values: dict[str, JsonValue] = {}
    answer: ProgramOnObjects = "result"

    @property
    def program(self) -> str:
        places = [f'{name}=objects["{name}"]' for name in self.objects]
        call = f"{self.tool}({', '.join(['image', *places, *(f'{n}={v!r}' for n, v in self.values.items())])})"
        if self.answer == "result":
            return f"final_result = {call}"
        imports = "import math\n" if "math." in self.answer else ""
        return f"{imports}result = {call}\nfinal_result = {self.answer}"

    @model_validator(mode="before")
    @classmethod
    def _sorted(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Places are true of this photo only, so they go in `objects`, and the rest in the program."""
        if (tool := given.get("tool")) is None:
            return {}
        if not isinstance(tool, str) or tool not in (sources := (info.context or {})["tools"]):
            raise ValueError('"tool" must be one of those shown, or null')
        definition, arguments = define(sources[tool]), given.get("arguments")
        if not isinstance(arguments, dict):
            raise ValueError('give "arguments", by name')
        try:
            definition.declaration.call(None, arguments)
        except UserError as error:
            raise ValueError(error.message.removesuffix(".")) from None
        places = {name: each for name, each in arguments.items() if name in definition.places and each is not None}
        values = {name: each for name, each in arguments.items() if name not in places and each is not None}
        return given | {"places": places, "values": values}

    @model_validator(mode="after")
    def _has_an_estimate(self) -> Self:
        if self.tool:
            self.expected.cast(self.estimate)
        return self


class Sample(Reply, Expected, frozen=True):
    program: Program


class Rating(Reply, frozen=True):
    rating: float = Field(ge=1, le=10)


class Guesses(Reply, frozen=True):
    sources: list[Program]


class Repair(Reply, frozen=True):
    mark: Mark | None = None
    survey: SurveyInPicture | None = None
    objects: ObjectsInPicture = {}
    programs: list[ProgramOnObjects] = Field(min_length=1)


class Review(Reply, frozen=True):
    ratings: list[Annotated[float, Field(ge=1, le=10)]] = []
    answer: Value | bool | None = None
    rests_on: Basis = "both"
    ends: Ends = "clear"
    reason: str = ""
    mark: Mark | None = None
    survey: SurveyInPicture | None = None
    objects: ObjectsInPicture = {}
    remove: list[str] = []
    program: ProgramOnObjects | None = None
    unanswerable: str | None = None

    @property
    def corrects(self) -> bool:
        return bool(self.objects or self.survey or self.remove or self.program)

    @model_validator(mode="after")
    def _settles_it(self, info: ValidationInfo) -> Self:
        asked = info.context or {}
        if self.unanswerable or (self.corrects and asked["may_correct"]):
            return self
        if self.corrects:
            raise ValueError("there are no more runs; leave out survey, objects and program, and give the ratings")
        if len(self.ratings) != asked["programs"]:
            raise ValueError(f"give {asked['programs']} ratings, one for each program")
        if self.answer is not None or (self.rests_on == "eye" and not asked.get("has_estimate")):
            Expected(**asked["expected"]).cast(self.answer)
        return self


class Proposal(Reply, frozen=True):
    potential: float = Field(ge=0, le=10)
    reason: str = ""
    source: Program | None = None
    existing: str | None = None

    @model_validator(mode="after")
    def _has_a_tool(self, info: ValidationInfo) -> Self:
        if self.potential >= (info.context or {})["least"] and not (self.source or self.existing):
            raise ValueError("give source or existing with that rating")
        return self


def _one_each(items: list[Any], info: ValidationInfo) -> list[Any]:
    if len(items) != (count := (info.context or {})["count"]):
        raise ValueError(f"give exactly {count}, in order")
    return items


class Rewrites(Reply, frozen=True):
    programs: Annotated[list[Program | None], AfterValidator(_one_each)]


class Judgements(Reply, frozen=True):
    verdicts: Annotated[list[Literal["worse", "equal", "better"]], AfterValidator(_one_each)]


SCHEMAS: dict[str, type[Reply]] = {schema.__name__: schema for schema in Reply.__subclasses__()}
AnyReply = TypeVar("AnyReply", bound=Reply)


THINKING = re.compile(r"\A(?!\s*(\{|```)).*?</think(ing)?>|\A\s*<think(ing)?>.*", re.DOTALL)
"""Some chat templates open the tag themselves, and a reply that ran out of room never closes it."""
REFUSAL = re.compile(
    r"(I.m|I am) sorry\b|I apologi[sz]e\b"
    r"|.{0,40}\b(I (cannot|can.?t|won.t|will not|must decline)|(I.m|I am) (unable|not able))\b",
    re.IGNORECASE,
)


def parse(schema: type[AnyReply], text: str, context: dict[str, Any]) -> AnyReply:
    """Thinking, and words or a code fence round the JSON, are passed over. A null is the same as no field."""
    if not (text := THINKING.sub("", text, count=1).strip()):
        raise UserError("bad_reply", "The reply is empty, or only thinking; send what the prompt describes.")
    quoted = " ".join(text.split())[:160]
    if "{" not in text and REFUSAL.match(text):
        raise UserError(
            "provider_error", f'The model declined to answer ("{quoted}"); reword the question, or use another model.'
        )
    if schema is Text:
        return schema.model_validate({"text": text})
    if "{" not in text:
        raise UserError(
            "bad_reply", f'The reply is not a JSON object ("{quoted}"); send the one that the prompt describes.'
        )
    try:
        fence = max(text.find("```json"), 0)
        data, _ = json.JSONDecoder(strict=False).raw_decode(text, max(text.find("{", fence), 0))
        return schema.model_validate({k: v for k, v in data.items() if v is not None}, context=context)
    except ValidationError as error:
        raise UserError("bad_reply", f"In the reply, {describe(error, schema)}.") from None
    except (ValueError, AttributeError, RecursionError) as error:
        cause = f" ({error})" if isinstance(error, ValueError) else ""
        raise UserError(
            "bad_reply", f"The reply is not a JSON object{cause}; send the one that the prompt describes."
        ) from None
