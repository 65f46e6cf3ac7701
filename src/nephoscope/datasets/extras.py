"""Two folders that `nephoscope label` adds to a dataset. Only adapting reads them."""

from pathlib import Path

#: Other frames of the same camera. They have no labels.
UNLABELLED_FOLDER = "unlabelled"
#: Beside masks/ and under the same names: where a mask began as a model's, what a person painted.
PAINTED_FOLDER = "painted"


def painted_part(mask: Path) -> Path:
    """The file that holds what a person labelled of `mask`. Mostly that is `mask` itself."""
    painted = mask.parent.parent / PAINTED_FOLDER / mask.name
    return painted if painted.is_file() else mask
