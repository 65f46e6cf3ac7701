"""How an adapted model did against its earlier one, as kept in its run's folder."""

from math import sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, Self

from nephoscope.files import write_json
from nephoscope.settings import Settings

JUDGEMENT_FILE = "adapting.json"
#: In shares of the labelled pixels. A gain that would not show in one decimal of a percent is none.
LEAST_GAIN = 0.001
#: A gain is beyond chance at this many standard errors: the usual 95%.
STANDARD_ERRORS = 2
#: A few frames, or one day's, may all agree by chance. So a mask's gain is taken to vary from day
#: to day by at least this share of the pixels that the two models get wrong, on average. Adapted
#: to 20 masks of swimseg, gains on its 95 `val` frames deviated by 4.4 points, with 8.8 wrong.
LEAST_SPREAD = 0.5
#: The same for sky types, in shares of the frames: the deviation of a coin toss.
TYPE_SPREAD = 0.5

Output = Literal["mask", "type"]
Verdict = Literal["better", "no better", "can't tell"]


class FrameScore(Settings):
    """One frame that was set aside: the share of a person's labels that each model gets right."""

    image: str
    of: Output
    before: float
    after: float
    #: Its date, or its dataset's group. Without one, it counts as a day of its own.
    day: str | None = None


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

    def gain(self) -> tuple[float, float] | None:
        """The mean gain, and how far either way chance may have moved it, as shares.

        By the masks, where there are any: a few types are too coarse a measure beside them.
        """
        masks = [each for each in self.frames if each.of == "mask"]
        if not (some := masks or self.frames):
            return None
        gains = [each.after - each.before for each in some]
        wrong = fmean(1 - (each.before + each.after) / 2 for each in some)
        days = len({each.day or each.image for each in some})
        seen = stdev(gains) / sqrt(len(gains)) if len(gains) > 1 else 0
        least = (LEAST_SPREAD * wrong if masks else TYPE_SPREAD) / sqrt(days)
        return fmean(gains), STANDARD_ERRORS * max(seen, least)

    @property
    def verdict(self) -> Verdict:
        if not (found := self.gain()):
            return "can't tell"
        gain, chance = found
        if gain + chance < LEAST_GAIN:
            return "no better"
        return "better" if gain - chance >= LEAST_GAIN else "can't tell"

    @property
    def worth_trying(self) -> bool:
        """It is, unless nothing was judged, or it fell short by more than one standard error."""
        found = self.gain()
        return found is not None and found[0] + found[1] / STANDARD_ERRORS >= LEAST_GAIN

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
        if not (found := self.gain()):
            return [
                "No frame set aside has a label that a person gave, so nothing shows that the "
                f"adapted model is better. {keep}, or label more frames and adapt again."
            ]
        gain, chance = found
        lines.append(f"That is {100 * gain:+.1f} points, give or take {100 * chance:.1f}.")
        if self.verdict == "better":
            return [*lines, f"The adapted model is better. Use it with --model {run}"]
        unsure = "These frames can't tell which model is better"
        if self.worth_trying:
            return [
                *lines,
                f"{unsure}. To find out, label frames from more days, or compare both models' "
                f"masks on other frames. Try the adapted one with --model {run}",
            ]
        finding = f"{unsure}, but lean to the earlier one"
        finding = "The adapted model is no better" if self.verdict == "no better" else finding
        return [*lines, f"{finding}. {keep}, or label more of what it gets wrong and adapt again."]
