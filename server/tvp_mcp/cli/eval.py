"""What `tvp-mcp eval` does."""

from argparse import Namespace
from pathlib import Path

from tvp_engine.evaluation.evaluate import Evaluation
from tvp_engine.evaluation.runs import Plan, library_named
from tvp_engine.settings import Settings
from tvp_engine.values.outcome import Outcome
from tvp_gpu_tools.networks.perception import Perception
from tvp_gpu_tools.photos.paths import as_on_disk
from tvp_gpu_tools.photos.photo import existing_file
from tvp_mcp.cli import terminal


def run(settings: Settings, options: Namespace) -> Outcome:
    evaluation = Evaluation(
        existing_file(options.dataset, "a data set"), as_on_disk(Path(options.out).expanduser().absolute()), options.by
    )
    predictions = options.predictions and existing_file(options.predictions, "a file of predictions")
    plan = Plan(
        passes=options.passes,
        seed=options.seed,
        concurrency=options.concurrency,
        effort=options.effort or "normal",
        library=options.library and library_named(options.library),
    )
    for arm in options.arms if options.arms is not None else [] if predictions else ["default"]:
        eyes = Perception(settings, settings.home / "cache")
        evaluation.run(settings, arm, plan, options.limit, eyes, terminal.Progress())
    return evaluation.report(predictions)
