"""What `tvp-mcp library` does, apart from listing."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tvp_engine.intake.folders import Folders
from tvp_engine.learning import feedback, forgetting, import_export
from tvp_engine.learning.records import example_record, tool_record
from tvp_engine.services import Services
from tvp_gpu_tools.contract.errors import UserError
from tvp_gpu_tools.photos.photo import existing_file


def run(services: Services, options: Namespace) -> dict[str, Any]:
    return {"status": "done", **_ACTIONS[options.action](services, options)}


def _show(services: Services, options: Namespace) -> dict[str, Any]:
    if options.name.isdecimal():
        example = example_record(services, int(options.name))
        return {
            "summary": f"{example['question']}\n\n{example['program']}\n\nAnswer: {example['answer']}",
            "example": example,
        }
    tool = tool_record(services, options.name)
    facts = [
        f"{name}: {tool[name]}" for name in ("status", "note", "uses", "examples", "lineage") if tool[name] is not None
    ]
    return {"summary": "\n".join([tool["source"], "", *facts]), "tool": tool}


def _retire(services: Services, options: Namespace) -> dict[str, Any]:
    feedback.retire(services, options.name)
    return {"summary": f"{options.name} is no longer listed; what calls it still works."}


def _rollback(services: Services, options: Namespace) -> dict[str, Any]:
    names = feedback.withdraw(services, options.name, "rolled back by the user")
    return {
        "summary": f"Withdrew {', '.join(names)}, and gave examples their earlier programs back.",
        "withdrawn": names,
    }


def _restore(services: Services, options: Namespace) -> dict[str, Any]:
    names = feedback.restore(services, options.name)
    return {"summary": f"Listed {', '.join(names)} again.", "restored": names}


def _forget(services: Services, options: Namespace) -> dict[str, Any]:
    by_example = options.photo.isdecimal()
    digest = (
        example_record(services, int(options.photo))["photo"]["digest"]
        if by_example
        else services.scenes.photo(str(Folders(services.settings).file(options.photo, "a photo"))).digest
    )
    lines = [f"Forgot the photo and its {forgetting.forget(services, digest)} examples."]
    lines += [f"You saved {path} yourself, so it is left to you." for path in forgetting.copies_left(services, digest)]
    return {"summary": "\n".join(lines)}


def _export(services: Services, options: Namespace) -> dict[str, Any]:
    path = Path(options.file).expanduser()
    if path.suffix.lower() != ".json":
        raise UserError("bad_input", "An export is a JSON file; give a name that ends in .json.")
    bundle = import_export.export(services, path, with_photos=options.photos)
    return {
        "summary": f"Wrote {len(bundle.tools)} tools, {len(bundle.examples)} examples "
        f"and {len(bundle.photos)} photos to {path}."
    }


def _import(services: Services, options: Namespace) -> dict[str, Any]:
    report = import_export.import_(services, existing_file(options.file, "an exported library"))
    lines = [
        f"Imported {len(report['tools'])} tools and {report['examples']} examples, leaving out any "
        "that are here already or do not replay.",
        *(f"Refused {each}." for each in report["refused"]),
    ]
    return {"summary": "\n".join(lines), **report}


_ACTIONS = {action.__name__[1:]: action for action in (_show, _retire, _rollback, _restore, _forget, _export, _import)}
