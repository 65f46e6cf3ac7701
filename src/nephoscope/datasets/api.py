"""`nephoscope.check`."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nephoscope.datasets.check import count_by_class, count_by_cover, examine, survey_with_unlisted
from nephoscope.datasets.dataset import open_dataset
from nephoscope.datasets.mask_key import describe_key


@dataclass(frozen=True)
class DatasetReport:
    """What `check` found.

    Attributes:
        name: The dataset's.
        images: How many it has.
        masks: How many of them have a mask.
        mask_values: What the masks' values were taken to mean.
        classes: Images by class, then by split.
        cover: Fully labelled masks in each fifth of cloud cover.
        faults: What would spoil a run, as lines of text under headings.
        warnings: The same for what would not.
        other_columns: A note on the columns that could be weather readings, if there are any.

    Examples:
        >>> for heading, lines in nephoscope.check("my-set/").faults.items():
        ...     print(heading, *lines)
    """

    name: str
    images: int
    masks: int
    mask_values: str
    classes: dict[str, Counter[str | None]]
    cover: dict[str, int]
    faults: dict[str, list[str]]
    warnings: dict[str, list[str]]
    other_columns: str | None

    @property
    def ok(self) -> bool:
        """Whether it has no faults."""
        return not self.faults


def check(dataset: str | os.PathLike[str], *, mask_values: str | None = None) -> DatasetReport:
    """Count a dataset's images, and find what would spoil a run.

    Args:
        dataset: A folder or a manifest.
        mask_values: What the masks' values mean, such as "0=no_sky,100=clear,255=cloud".

    Examples:
        >>> report = nephoscope.check("my-set/")
        >>> report.ok, report.classes["cumulus"]["train"]
    """
    opened = open_dataset(Path(dataset), {"mask_values": mask_values} if mask_values else None)
    surveyed = survey_with_unlisted(opened)
    findings = examine(surveyed)
    return DatasetReport(
        name=opened.name,
        images=len(opened.samples),
        masks=sum(bool(sample.mask) for sample in opened.samples),
        mask_values=describe_key(opened.mask_key),
        classes=count_by_class(opened.samples),
        cover=count_by_cover(surveyed),
        faults=dict(findings.faults),
        warnings=dict(findings.warnings),
        other_columns=opened.weather.describe_unused(),
    )
