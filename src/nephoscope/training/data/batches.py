"""Samples to batches of tensors. What an epoch shows depends only on the seed and its number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor

from nephoscope.datasets.sample import Sample
from nephoscope.errors import DatasetError, NephoscopeError, UnreadableFrame
from nephoscope.frames.decode import load_frame
from nephoscope.inference.model import OBSCURED
from nephoscope.networks.settings import Tasks
from nephoscope.parallel import chunks, ordered_map
from nephoscope.sky.readings import in_order
from nephoscope.training.augmentation.other_camera import through_another_camera
from nephoscope.training.augmentation.plain import UNKNOWN, Example, augment
from nephoscope.training.data.corpus import Corpus
from nephoscope.training.distillation.pseudo_labels import pseudo_label_by_colour
from nephoscope.training.recipe import AugmentSettings, TrainingSettings

#: Decoded images beyond this are read again each time. It holds 21,000 at 224 px, and so all of
#: GCD.
CACHE_BYTES = 4 << 30
#: Made-up cameras paint this much finer than the network sees, as a real frame is shrunk for it.
PAINTED_SCALE = 1.5
#: Their finest strokes are a fiftieth of the side, and need a whole pixel.
MIN_PAINTED_SIDE = 50
#: A label's weight against the teacher, in a made-up camera's view. The bundled model's choice.
MADE_UP_TRUST = 0.7
# Batches are made between steps, or side by side; OpenCV's own pool only competes.
cv2.setNumThreads(0)

#: A sample's index, and the seed of its augmentation.
Draw = tuple[int, int]


@dataclass(frozen=True)
class Batch:
    """Images with masks come first, so `masks` may be shorter than the rest."""

    pixels: Tensor
    masks: Tensor
    labels: Tensor
    daylight: Tensor
    lens_obscured: Tensor
    trust: Tensor
    #: A teacher's, for the images that have a label; without one, empty.
    votes: Tensor
    summaries: Tensor
    weather: Tensor

    def pin_memory(self) -> "Batch":
        return Batch(*(each.pin_memory() for each in vars(self).values()))

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(each.to(device, non_blocking=True) for each in vars(self).values()))


def as_images(pixels: Tensor) -> Tensor:
    """uint8 (N, S, S, 3) to 0..1 (N, 3, S, S). The exported model begins with this too."""
    return pixels.permute(0, 3, 1, 2).float() / 255


def collate(examples: Sequence[Example]) -> Batch:
    ordered = sorted(examples, key=lambda example: example.mask is None)
    masks = [each.mask for each in ordered if each.mask is not None]
    opinions = [each.opinion for each in ordered if each.opinion and each.label != UNKNOWN]
    return Batch(
        torch.from_numpy(np.stack([each.pixels for each in ordered])),
        torch.from_numpy(np.stack(masks) if masks else np.zeros((0, 1, 1), np.uint8)),
        torch.tensor([each.label for each in ordered]),
        torch.tensor([each.daylight for each in ordered]),
        torch.tensor([each.lens_obscured for each in ordered]),
        torch.tensor([each.trust for each in ordered], dtype=torch.float32),
        torch.from_numpy(np.array([each.votes for each in opinions], np.float32)),
        torch.from_numpy(np.array([each.summary for each in opinions], np.float32)),
        torch.tensor([each.weather for each in ordered], dtype=torch.float32),
    )


def _is_obscured(sample: Sample) -> bool:
    return (sample.label or "").casefold() == OBSCURED


class Examples:
    """The samples that can teach `tasks`, prepared as the analyser prepares a frame."""

    def __init__(
        self,
        corpus: Corpus,
        split: str,
        tasks: Tasks,
        side: int,
        augment: AugmentSettings | None = None,
    ) -> None:
        self.corpus, self.tasks, self.side, self.augment = corpus, tasks, side, augment
        self.classes = {name.casefold(): index for index, name in enumerate(tasks.classes)}
        self.samples = [sample for sample in corpus.split(split) if self._teaches(sample)]
        # Made-up cameras zoom far in, and need the detail.
        self.source_side = side * (2 if any(map(self._made_up_share, self.samples)) else 1)
        repeats = (corpus.datasets[each.dataset].settings.repeat for each in self.samples)
        self.repeats = np.fromiter(repeats, float)
        self._edges = self.repeats.cumsum()
        room = CACHE_BYTES // (4 * self.source_side**2)
        self.cache = list(ordered_map(self._load, self.samples[:room]))

    def __len__(self) -> int:
        return len(self.samples)

    def label_of(self, sample: Sample) -> int:
        return self.classes.get((sample.label or "").casefold(), UNKNOWN)

    def _made_up_share(self, sample: Sample) -> float:
        own = self.corpus.datasets[sample.dataset].settings.other_cameras
        return 0 if not self.augment else self.augment.other_cameras if own is None else own

    def _teaches(self, sample: Sample) -> bool:
        obscured = self.tasks.lens_obscured and _is_obscured(sample)
        return (
            self.label_of(sample) != UNKNOWN or obscured or bool(self.tasks.masks and sample.mask)
        )

    def _load(self, sample: Sample) -> Example:
        dataset, side = self.corpus.datasets[sample.dataset], self.source_side
        try:
            frame = load_frame(sample.image, side)
        except UnreadableFrame as error:  # it has changed since the run checked it
            raise DatasetError(f"{sample.image}: {error}") from None
        pixels, mask = frame.square(side), None
        if self.tasks.masks and sample.mask:
            whole = Image.fromarray(dataset.read_mask(sample.mask, frame))
            mask = np.asarray(whole.resize((side, side), Image.Resampling.NEAREST))
        elif self.tasks.masks and (share := dataset.settings.sky_above):
            mask = pseudo_label_by_colour(pixels, share)
        daylight = UNKNOWN if (lit := self.corpus.daylight(sample)) is None else int(lit)
        trust, obscured = dataset.settings.label_trust, int(_is_obscured(sample))
        weather = tuple(in_order(self.corpus.weather.get(sample.image, {}), self.tasks.weather))
        return Example(
            pixels, mask, self.label_of(sample), daylight, None, trust, obscured, weather
        )

    def replace_all(self, change: Callable[[Sequence[Example]], list[Example]]) -> None:
        if len(self.cache) < len(self):
            raise NephoscopeError(
                f"A teacher takes at most {len(self.cache):,} images of this size."
            )
        self.cache = change(self.cache)

    def plain(self, index: int) -> Example:
        return self.cache[index] if index < len(self.cache) else self._load(self.samples[index])

    def __getitem__(self, draw: Draw) -> Example:
        index, seed = draw
        example = self.plain(index)
        if self.augment is None:
            return example
        rng = np.random.default_rng(seed)
        if rng.random() < self._made_up_share(self.samples[index]):
            other = self.plain(int(self._edges.searchsorted(rng.random() * self._edges[-1])))
            side = max(int(self.side * PAINTED_SCALE), MIN_PAINTED_SIDE)
            seen = through_another_camera(example, other, side, rng, self.augment)
            # A softer target here keeps the network less sure on cameras that it doesn't know.
            example = replace(
                seen,
                opinion=example.opinion,
                trust=example.trust * MADE_UP_TRUST,
                weather=example.weather,
            )
        else:
            example = augment(example, self.augment, self.source_side, rng)
        return example if len(example.pixels) == self.side else self._shrunk(example, rng)

    def _shrunk(self, example: Example, rng: Generator) -> Example:
        mask = None
        if self.tasks.masks and example.mask is not None:
            # A small pixel covers several large ones. A fixed choice would teach a shifted mask.
            steps = np.arange(self.side) + rng.random((2, 1))
            rows, columns = (steps * (len(example.mask) / self.side)).astype(int)
            mask = example.mask[rows][:, columns]
        sharpness = Image.Resampling.BOX if rng.random() < 0.25 else Image.Resampling.BILINEAR
        small = Image.fromarray(example.pixels).resize((self.side,) * 2, sharpness)
        return replace(example, pixels=np.asarray(small), mask=mask)

    def batch(self, draws: Sequence[Draw]) -> Batch:
        return collate([self[draw] for draw in draws])

    def in_order(self, batch_size: int) -> list[list[Draw]]:
        return list(chunks(((index, 0) for index in range(len(self))), batch_size))

    def epoch(self, number: int, settings: TrainingSettings, processes: int) -> list[list[Draw]]:
        """Full batches, as many for each process; a few images are shown again to fill them."""
        rng = np.random.default_rng([settings.seed, number])
        often = {label.casefold(): times for label, times in settings.repeat_labels.items()}
        repeats = self.repeats * [often.get((s.label or "").casefold(), 1) for s in self.samples]
        # Systematic sampling: each sample is shown `repeat` times on average, in a fixed total.
        order = rng.permutation(len(self))
        edges = repeats[order].cumsum()
        count = max(round(edges[-1]), settings.min_epoch_images)
        shown = order[np.searchsorted(edges, (np.arange(count) + 0.5) * edges[-1] / count)]
        step = settings.batch_size * processes
        indices = np.resize(rng.permutation(shown), -(-count // step) * step).tolist()
        draws = list(zip(indices, rng.integers(1 << 62, size=len(indices)).tolist(), strict=True))
        return list(chunks(draws, settings.batch_size))
