"""A worksheet as the JSON that the view draws."""

import math
import time
from dataclasses import asdict
from functools import partial

from tvp_engine.values.measurement import Measurement
from tvp_engine.values.outcome import Result
from tvp_engine.worksheets.worksheet import Entry, Refused, State, Working
from tvp_gpu_tools.contract.advice import Advice
from tvp_gpu_tools.contract.arguments import Known, Reference
from tvp_gpu_tools.contract.caveats import Caveat, caveats_in_words
from tvp_mcp.view.figures import SYSTEMS, System, stated_length, values_of
from tvp_mcp.view.plain_words import plain

BASES = {"measurement": "Measured", "eye": "Judged by eye", "both": "Measured and judged by eye"}
SURFACES = {"floor": "On the floor", "wall": "On a wall", "reference": "On the reference's plane"}


def sheet_card(state: State) -> Result:
    return {
        "now": time.time(),
        "known": _known(state.known),
        "pinning": _working(state.pinning),
        "refused": _refused(state.refused) if state.refused else None,
        "measurements": [_entry(entry) for entry in state.entries],
        "asked_elsewhere": [{"question": text, **asdict(each)} for text, each in state.asked_elsewhere.items()],
    }


def outcome_card(measurement: Measurement) -> Result:
    """The part that changes as a point is dragged."""
    result = measurement.result or {}
    figures = [
        asdict(value) | {system: asdict(value.words(system)) for system in SYSTEMS} for value in values_of(measurement)
    ]
    return {
        "figures": figures,
        "strokes": [stroke.model_dump() for stroke in measurement.strokes],
        "fault": fault_card(result) if result.get("status") == "error" else None,
    }


def fault_card(result: Result) -> Result:
    return {
        "code": result["code"],
        "message": plain(result.get("objection") or result["summary"]),
        "can_confirm": "objection" in result,
        "candidates": [each["bbox"] for each in result.get("candidates", [])],
    }


def caveats_of(measurement: Measurement) -> str:
    words = caveats_in_words(Caveat(**each) for each in (measurement.result or {}).get("caveats", []))
    return words.replace("`caveats` has", "and")


def known_in_words(known: Known) -> dict[str, dict[str, str]]:
    """For each thing that is pinned, its description in either system of units."""
    count = len(known.other_photos)
    others = {
        "other_photos": f"{count} more photo{'' if count == 1 else 's'} of the scene",
        "depth_file": "Sensor depth",
        "focal_px": "Focal length",
        "intrinsics": "Camera intrinsics",
    }
    described = {name: {str(each): words for each in SYSTEMS} for name, words in others.items() if getattr(known, name)}
    if reference := known.reference:
        return {"reference": {str(each): _reference_in_words(reference, each) for each in SYSTEMS}} | described
    return described


def _reference_in_words(reference: Reference, system: System) -> str:
    lengths_m = reference.size_m or filter(None, [reference.length_m, reference.diameter_m])
    sizes = " \N{MULTIPLICATION SIGN} ".join(stated_length(each, system) for each in lengths_m)
    name = reference.label or ("Known rectangle" if reference.corners else "Known length")
    return ": ".join(filter(None, [name[0].upper() + name[1:], sizes]))


def _known(known: Known) -> Result:
    reference = known.reference
    return {
        "reference": reference and _as_found(reference),
        "words": known_in_words(known),
        "has_plane": bool(reference and reference.gauge),
    }


def _as_found(reference: Reference) -> Result:
    """With a gauge's exact outline in place of the marks that it was found from."""
    stated = reference.model_dump(mode="json", exclude={"trace"}, exclude_defaults=True)
    if reference.label and reference.length_m:
        stated["side"] = reference.side
    if not (reference.trace and (gauge := reference.gauge)):
        return stated
    traced = reference.trace.corners
    if reference.corners:
        return stated | {"corners": [min(traced, key=partial(math.dist, corner)) for corner in reference.corners]}
    if gauge.shape == "rectangle" and not reference.size_m:
        return stated | {"corners": traced, "bbox": None}
    xs, ys = zip(*traced, strict=True)
    return stated | {"bbox": [min(xs), min(ys), max(xs), max(ys)]}


def _refused(refused: Refused) -> Result:
    return fault_card(refused.result) | {"known": refused.known}


def _working(working: Working | None) -> Result | None:
    return asdict(working) if working else None


def _surface_of(measurement: Measurement) -> str | None:
    arguments = measurement.call.arguments
    places = [arguments.get("a"), arguments.get("b"), *(arguments.get("outline") or ())]
    surfaces = {each.get("on") if isinstance(each, dict) else None for each in places if each}
    return SURFACES.get(str(surfaces.pop())) if len(surfaces) == 1 else None


def _entry(entry: Entry) -> Result:
    measurement = entry.measurement
    result, asked = measurement.result or {}, measurement.asked
    is_done = result.get("status") == "done"
    chips = [
        is_done and _surface_of(measurement),
        asked and is_done and result["answer"] is not None and BASES[result.get("rests_on", "measurement")],
        "probability" in result and f"{result['probability']:.0%} likely",
        result.get("reviewed") is False and "Stored program, unreviewed",
        entry.is_example and "Kept as an example",
        entry.is_outdated and is_done and "From before the scale changed",
        asked and asked.is_right is not None and ("You marked it right" if asked.is_right else "You marked it wrong"),
    ]
    return outcome_card(measurement) | {
        "id": measurement.id,
        "name": measurement.name,
        "tool": measurement.call.tool,
        "arguments": measurement.call.arguments,
        "asked": asked.model_dump(include={"question", "box", "is_right"}) if asked else None,
        "working": _working(entry.working),
        "chips": [chip for chip in chips if chip],
        "caveats": caveats_of(measurement),
        "advice": str(Advice(**result["to_narrow"])) if "to_narrow" in result else None,
        "reason": result.get("reason") if result.get("reviewed") is not False else None,
        "program": measurement.call.arguments.get("program") or result.get("program"),
        "trace": result.get("trace"),
        "can_be_rated": entry.can_be_rated and is_done,
    }
