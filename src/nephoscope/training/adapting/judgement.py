"""Whether an adapted model is better than the one that it came from."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nephoscope.datasets.extras import painted_part
from nephoscope.evaluation.verdicts import judge
from nephoscope.inference.judgement import FrameScore, Judgement
from nephoscope.inference.model import Model
from nephoscope.pipeline.analyzer import Analyzer
from nephoscope.training.data.corpus import Corpus


def judge_adapting(earlier: Model, adapted: Model, init: str, corpus: Corpus) -> Judgement:
    """On `val`. `init` names the earlier model as the user did."""
    return Judgement(init=init, frames=tuple(_frame_scores(earlier, adapted, corpus)))


def _frame_scores(earlier: Model, adapted: Model, corpus: Corpus) -> Iterator[FrameScore]:
    for dataset in corpus.datasets.values():
        samples = corpus.split("val", dataset)
        painted = [replace(each, mask=each.mask and painted_part(each.mask)) for each in samples]
        both = replace(dataset, samples=[*dataset.samples, *painted])  # to know all their values
        verdicts = (judge(Analyzer(each), both, painted) for each in (earlier, adapted))
        for before, after in zip(*verdicts, strict=True):
            sample = before.sample
            image = dataset.short(sample.image)
            day = sample.group or (f"{sample.stamp:%Y-%m-%d}" if sample.stamp else None)
            if before.pixels is not None and after.pixels is not None and before.pixels.any():
                was, now = (np.trace(each.pixels) / each.pixels.sum() for each in (before, after))
                yield FrameScore(image=image, of="mask", before=was, after=now, day=day)
            if before.label in earlier.card.classes:
                was, now = (each.sky.sky_type == each.label for each in (before, after))
                yield FrameScore(image=image, of="type", before=was, after=now, day=day)
