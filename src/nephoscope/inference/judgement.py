"""How an adapted model did against its earlier one, as kept in its run's folder."""

from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from nephoscope.files import write_json
from nephoscope.settings import Settings

JUDGEMENT_FILE = "adapting.json"
#: In shares of the labelled pixels. A gain that would not show in one decimal of a percent is none.
LEAST_GAIN = 0.001
#: On fewer frames than this, a few points either way can be chance.
ENOUGH_FRAMES = 10

Output = Literal["mask", "type"]


class FrameScore(Settings):
    """One frame that was set aside: the share of a person's labels that each model gets right."""

    image: str
    of: Output
    before: float
    after: float


class Judgement(Settings):
    format: Literal[1] = 1
    #: The earlier model, as the user named it.
    init: str
    frames: tuple[FrameScore, ...]

    @classmethod
    def load(cls, run: Path) -> Self:
        return cls.model_validate_json((run / JUDGEMENT_FILE).read_bytes())

    def save(self, run: Path) -> None:
        write_json(run / JUDGEMENT_FILE, self.model_dump())

    def means(self, of: Output) -> tuple[float, float, int] | None:
        """Before, after and the frames. Each frame counts alike, be it a stroke or a whole mask."""
        if not (some := [each for each in self.frames if each.of == of]):
            return None
        return fmean(e.before for e in some), fmean(e.after for e in some), len(some)

    @property
    def better(self) -> bool:
        """By the masks, where there are any: a few types are too coarse a measure beside them."""
        means = self.means("mask") or self.means("type")
        return means is not None and means[1] - means[0] >= LEAST_GAIN

    def describe(self, run: object) -> list[str]:
        """The figures, then which model to use."""
        lines = []
        subjects: dict[Output, str] = {"mask": "pixels that a person labelled", "type": "sky types"}
        for of, subject in subjects.items():
            if means := self.means(of):
                before, after, count = means
                lines.append(
                    f"Right, of the {subject} in {count} frame{'s' * (count > 1)} set aside: "
                    f"before {before:.1%}, after {after:.1%}."
                )
        keep = f"Keep the model that you have ({self.init})"
        if not self.frames:
            return [
                "No frame set aside has a label that a person gave, so nothing shows that the "
                f"adapted model is better. {keep}, or label more frames and adapt again."
            ]
        if len({each.image for each in self.frames}) < ENOUGH_FRAMES:
            lines.append("On so few frames, a few points either way can be chance.")
        if self.better:
            return [*lines, f"The adapted model is better. Use it with --model {run}"]
        return [
            *lines,
            f"The adapted model is no better. {keep}, or label more of what it gets wrong and "
            "adapt again.",
        ]
