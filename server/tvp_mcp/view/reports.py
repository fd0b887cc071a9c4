"""A worksheet in words for a chat's model, and as a spreadsheet."""

import csv
import io
import json

from tvp_engine.values.answers import rounded
from tvp_engine.worksheets.worksheet import State, Worksheet
from tvp_mcp.view.cards import caveats_of, known_in_words
from tvp_mcp.view.figures import System, values_of

COLUMNS = ("name", "quantity", "value", "unit", "low_90", "high_90", "note")
CSV_UNITS = {"m": ("in", 0.0254), "m²": ("sq ft", 0.3048**2), "m³": ("cu ft", 0.3048**3)}
"""Imperial. One unit for each kind of quantity lets a column be summed."""
MOST_TOLD = 20
LONGEST_MARKS = 600


def for_the_model(sheet: Worksheet, state: State) -> str:
    lines = [f"The measuring view shows {sheet.path}. Give that path as `image`."]
    if pinned := [words["metric"] for words in known_in_words(state.known).values()]:
        lines.append(f"Pinned to it, so every call uses it: {'; '.join(pinned)}.")
    for entry in state.entries[-MOST_TOLD:]:
        measurement = entry.measurement
        shown = [(value.name.lower(), value.words("metric")) for value in values_of(measurement)]
        if shown and not entry.working:
            figures = ", ".join(
                f"{name} {each.text}{each.ends and f' (90% range {each.ends})'}" for name, each in shown
            )
            marks = {name: value for name, value in measurement.call.arguments.items() if name != "program"}
            where = f" From {text}" if len(text := json.dumps(rounded(marks))) <= LONGEST_MARKS else ""
            lines.append(
                f"- {json.dumps(measurement.name, ensure_ascii=False)}: {figures}. {caveats_of(measurement)}{where}"
            )
    return "\n".join(lines)


def spreadsheet(state: State, system: System) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(COLUMNS)
    for entry in state.entries:
        measurement = entry.measurement
        is_wrong = measurement.asked and measurement.asked.is_right is False
        notes = ["Marked wrong." if is_wrong else "", "From before the scale changed." if entry.is_outdated else ""]
        note = " ".join(filter(None, [*notes, caveats_of(measurement)]))
        for each in values_of(measurement):
            unit, size = CSV_UNITS.get(each.unit or "", (each.unit, 1)) if system == "imperial" else (each.unit, 1)
            value = each.value if isinstance(each.value, str | int) else rounded(each.value / size)
            low, high = rounded([end / size for end in each.interval]) if each.interval else ("", "")
            writer.writerow(map(_inert, (measurement.name, each.name, value, unit or "", low, high, note)))
    return f"\N{BYTE ORDER MARK}{text.getvalue()}"  # Without the mark, Excel does not read it as UTF-8.


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
