"""One read of every file in a dataset, for checks and splits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nephoscope.datasets.dataset import Dataset
from nephoscope.datasets.duplicates import Likeness, find_likenesses, thumbnail
from nephoscope.datasets.sample import Sample
from nephoscope.errors import DatasetError, UnreadableFrame
from nephoscope.frames.decode import load_frame, read_file
from nephoscope.frames.timestamps import stamp_in
from nephoscope.parallel import ordered_map
from nephoscope.sky.cover import NO_SKY, UNLABELLED, Pixels, cloud_cover

#: A model stores one for each image. Among 200,000, two collide in one set of 14,000.
DIGEST_BYTES = 6
#: A mask with more of its sky unlabelled than this gives no true cover. Up to here the gap can move
#: cover by 5 points, under half an okta.
MAX_UNLABELLED = 0.05


@dataclass(frozen=True)
class Survey:
    dataset: Dataset
    #: The samples that can be read. Likenesses index into this list.
    samples: list[Sample]
    unreadable: list[str]
    likenesses: list[Likeness]


def digest_of(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:DIGEST_BYTES]


def true_cover(mask: Pixels) -> float | None:
    partial = np.count_nonzero(mask == UNLABELLED) > MAX_UNLABELLED * np.count_nonzero(
        mask != NO_SKY
    )
    return None if partial else cloud_cover(mask)


def survey(dataset: Dataset, samples: Sequence[Sample] | None = None) -> Survey:
    def look(sample: Sample) -> Sample | str:
        try:
            data = read_file(sample.image)
            frame = load_frame(data, at_least=128)
            cover = true_cover(dataset.read_mask(sample.mask, frame)) if sample.mask else None
        except UnreadableFrame as error:
            return f"{sample.image}: {error}"
        except DatasetError as error:
            return str(error)
        stamp = stamp_in(sample.image.name) or frame.stamp
        return replace(
            sample,
            dataset=dataset.name,
            digest=digest_of(data),
            stamp=stamp,
            cover=cover,
            thumbnail=thumbnail(frame.image),
        )

    _ = dataset.mask_key  # refuses unclear masks once, not once a sample
    results = list(ordered_map(look, dataset.samples if samples is None else samples))
    readable = [each for each in results if isinstance(each, Sample)]
    alike = find_likenesses(
        [e.thumbnail for e in readable if e.thumbnail is not None], [e.digest for e in readable]
    )
    return Survey(dataset, readable, [r for r in results if isinstance(r, str)], list(alike))
