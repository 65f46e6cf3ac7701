from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nephoscope.cli import options
from nephoscope.cli.terminal import TrainingProgress, show_table, tell
from nephoscope.errors import needs_extra
from nephoscope.settings import merged


def compare(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A recipe with [variants].")],
    datasets: options.DatasetPaths,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For runs and table.")],
    assignments: options.Assignments = None,
    mask_values: options.MaskValues = None,
    resume: Annotated[bool, Option("--resume", hidden=True)] = True,
) -> None:
    """Train each variant with each seed, and score them in one table.

    Run it again to go on where it stopped.

    Examples:
      nephoscope compare recipes/papers/cloudrve-ablation.toml MGCD/ -o ablation/
    """
    with needs_extra("train"):
        from nephoscope.experiments.compare import run_trials
        from nephoscope.experiments.comparison import write_comparison
        from nephoscope.experiments.trials import plan
        from nephoscope.training.recipe import read_recipe, with_assignments

    masks = {"datasets": options.dataset_settings(mask_values, datasets)}
    values = with_assignments(merged(read_recipe(recipe), masks), assignments or ())
    trials = plan(values, output, recipe)
    if run_trials(trials, datasets, TrainingProgress()):
        for table in write_comparison(trials, output):
            show_table(table)
        tell(f"Wrote table.md, table.csv and curves.png in {output}")
