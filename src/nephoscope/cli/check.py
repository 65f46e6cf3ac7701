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
    from nephoscope.datasets import check as checks
    from nephoscope.datasets.dataset import open_dataset
    from nephoscope.datasets.mask_key import describe_key
    from nephoscope.datasets.sample import SPLITS

    dataset = open_dataset(path, options.only_dataset_settings(mask_values, path))
    surveyed = checks.survey_with_unlisted(dataset)
    findings = checks.examine(surveyed)
    classes, covers = checks.count_by_class(dataset.samples), checks.count_by_cover(surveyed)
    if as_json:
        counts = {name: {k or "none": n for k, n in c.items()} for name, c in classes.items()}
        print(json.dumps({"classes": counts, "cover": covers, **vars(findings)}, indent=2))
        raise typer.Exit(bool(findings.faults))

    masks = sum(bool(sample.mask) for sample in dataset.samples)
    show(f"{dataset.name}: {len(dataset.samples)} images, {masks} with a mask")
    show(f"Mask values: {describe_key(dataset.mask_key)}\n" if masks else "")
    splits = [split for split in SPLITS if any(c[split] for c in classes.values())]
    rows = [[name, *(c[split] for split in splits), c.total()] for name, c in classes.items()]
    show_table([["Class", *splits, "all"], *rows])
    if any(covers.values()):
        show_table([("Cloud cover", "masks"), *covers.items()])
    for level, found in (("Warning", findings.warnings), ("Fault", findings.faults)):
        for kind, lines in found.items():
            most = LISTED_WARNINGS if "duplicates" in kind else 10
            listed = lines if everything or level == "Fault" else lines[:most]
            rest = [f"and {len(lines) - len(listed)} more (--all)"] * (len(listed) < len(lines))
            show("\n  ".join([f"{level}: {kind} ({len(lines)})", *listed, *rest]))
    show("Mend the faults before training." if findings.faults else "No faults.")
    raise typer.Exit(bool(findings.faults))
