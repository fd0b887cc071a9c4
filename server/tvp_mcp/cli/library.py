"""What `tvp-mcp library` does."""

from argparse import Namespace
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from tvp_engine.engine import Engine
from tvp_engine.library import Library
from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome, done
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import existing_file


def run(settings: Settings, options: Namespace) -> Outcome:
    with ExitStack() as stack:
        if options.action == "list" and not (settings.home / "library.db").exists():
            # Only looking makes no data folder.
            settings = settings.model_copy(update={"home": Path(stack.enter_context(TemporaryDirectory()))})
        library = stack.enter_context(closing(Engine.open(settings))).library
        match options.action:
            case "list":
                return _list(library, settings.daily_learning_calls, everything=options.all)
            case "show":
                return _show(library, options.name)
            case "retire":
                library.retire(options.name)
                return done(f"{options.name} is no longer listed; what calls it still works.")
            case "rollback":
                names = library.roll_back(options.name)
                said = f"Withdrew {', '.join(names)}, and gave examples their earlier programs back."
                return done(said, withdrawn=names)
            case "restore":
                names = library.restore(options.name)
                return done(f"Listed {', '.join(names)} again.", restored=names)
            case "forget":
                return _forget(library, options.photo)
            case "export":
                return _export(library, Path(options.file).expanduser(), with_photos=options.photos)
            case "import" if options.file == "starter":
                return _import(library, _starter(settings, Path(stack.enter_context(TemporaryDirectory()))))
            case _:
                return _import(library, existing_file(options.file, "an exported library"))


def _list(library: Library, daily_cap: int, *, everything: bool) -> Outcome:
    tools = [tool for tool in library.tools() if everything or tool["status"] == "listed"]
    verdicts = library.verdicts() if everything else []
    examples, used = library.example_count(), library.learning_calls_today()
    record = library.range_record()
    lines = [
        *(
            f"{each['name']} ({each['status']}, {len(each['examples'])} examples): {each['description']}"
            for each in tools
        ),
        f"{len(tools)} tools and {examples} examples. "
        f"Learning has used {used} of its {daily_cap} provider calls a day.",
        *([str(record)] if record.figures else []),
        *(f"{each['outcome']}: {each['reason']}" for each in verdicts),
    ]
    calls = {"used": used, "daily_cap": daily_cap}
    return done(*lines, tools=tools, examples=examples, learning_calls=calls, verdicts=verdicts, ranges=asdict(record))


def _show(library: Library, name: str) -> Outcome:
    if name.isdecimal():
        example = library.example(int(name))
        return done(example["question"], "", example["program"], "", f"Answer: {example['answer']}", example=example)
    tool = library.tool(name)
    facts = [
        f"{key}: {tool[key]}"
        for key in ("usage", "status", "note", "uses", "examples", "lineage")
        if tool[key] not in (None, "")
    ]
    return done(tool["source"], "", *facts, tool=tool)


def _forget(library: Library, photo: str) -> Outcome:
    forgotten = library.forget(int(photo) if photo.isdecimal() else photo)
    left = [f"You saved {path} yourself, so it is left to you." for path in forgotten.copies_left]
    return done(f"Forgot the photo and its {forgotten.examples} examples.", *left)


def _export(library: Library, path: Path, *, with_photos: bool) -> Outcome:
    if path.suffix.lower() != ".json":
        raise UserError("bad_input", "An export is a JSON file; give a name that ends in .json.")
    bundle = library.export(path, with_photos=with_photos)
    tools, examples, photos = len(bundle.tools), len(bundle.examples), len(bundle.photos)
    return done(f"Wrote {tools} tools, {examples} examples and {photos} photos to {path}.")


def _starter(settings: Settings, folder: Path) -> Path:
    """As an export, so that it gets the checks of any other."""
    with closing(Engine.open(settings.model_copy(update={"home": folder, "starter": True}))) as engine:
        engine.library.export(path := folder / "starter.json", with_photos=False)
    return path


def _import(library: Library, path: Path) -> Outcome:
    report = library.import_(path)
    said = (
        f"Imported {len(report['tools'])} tools and {report['examples']} examples, "
        "leaving out any that are here already or do not replay."
    )
    return done(said, *(f"Refused {each}." for each in report["refused"]), **report)
