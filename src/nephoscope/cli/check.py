import json
from typing import Annotated

import typer

from nephoscope.cli import options
from nephoscope.cli.terminal import show, show_table

LISTED_WARNINGS = 200


def check(
    path: options.DatasetPath,
    mask_values: options.MaskValues = None,
    everything: Annotated[bool, typer.Option("--all", help="List every warning.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Count a dataset's images, and find what would spoil a run.

    Exits with 1 if it finds a fault.

    Examples:
      nephoscope check MGCD/
      nephoscope check my-set/ --mask-values 0=no_sky,100=clear,255=cloud
    """
    from nephoscope.datasets import api
    from nephoscope.datasets.sample import SPLITS

    report = api.check(path, mask_values=options.only_mask_values(mask_values, path))
    classes, covers = report.classes, report.cover
    if as_json:
        counts = {name: {k or "none": n for k, n in c.items()} for name, c in classes.items()}
        notes = {name: getattr(report, name) for name in ("faults", "warnings", "other_columns")}
        print(json.dumps({"classes": counts, "cover": covers, **notes}, indent=2))
        raise typer.Exit(not report.ok)

    show(f"{report.name}: {report.images} images, {report.masks} with a mask")
    if report.other_columns:
        show(report.other_columns)
    show(f"Mask values: {report.mask_values}\n" if report.masks else "")
    splits = [split for split in SPLITS if any(c[split] for c in classes.values())]
    rows = [[name, *(c[split] for split in splits), c.total()] for name, c in classes.items()]
    show_table([["Class", *splits, "all"], *rows])
    if any(covers.values()):
        show_table([("Cloud cover", "masks"), *covers.items()])
    for level, found in (("Warning", report.warnings), ("Fault", report.faults)):
        for kind, lines in found.items():
            most = LISTED_WARNINGS if "duplicates" in kind else 10
            listed = lines if everything or level == "Fault" else lines[:most]
            rest = [f"and {len(lines) - len(listed)} more (--all)"] * (len(listed) < len(lines))
            show("\n  ".join([f"{level}: {kind} ({len(lines)})", *listed, *rest]))
    show("Mend the faults before training." if report.faults else "No faults.")
    raise typer.Exit(not report.ok)
