"""Holding a network to its earlier answers, wherever the new labels say nothing.

This is distillation from the model that the run began with, as in Learning without Forgetting (Li
and Hoiem 2016). It eases on pictures that are lit like the labelled ones: there the labels speak.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.base import Outputs, SkyNetwork
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels
from nephoscope.training.adapting.reminders import made_up_frames, other_frames
from nephoscope.training.adapting.spreading import (
    GUESSED_CLEAR,
    GUESSED_CLOUD,
    GUESSED_NO_SKY,
    spread,
)
from nephoscope.training.augmentation.plain import UNKNOWN, Example
from nephoscope.training.data.batches import Batch, Examples, as_images
from nephoscope.training.losses import FLAG_WEIGHTS
from nephoscope.training.recipe import TrainingSettings

# defaults.py says where these weights come from.
#: Held pictures in a step, for each labelled one.
HELD_SHARE = 0.5
#: What is left of the hold on a picture that is lit just like a labelled one.
LOOSEST = 0.01
#: Beside the strokes, the weights of what is guessed around them: is it cloud, and is it sky?
GUESSED_CLOUD_WEIGHT, GUESSED_SKY_WEIGHT = 3.0, 0.3
#: Pictures are lit differently once they differ by about this much in the logarithms of their
#: brightness, red over green, and blue over green.
_OTHER_LIGHT = np.array([0.7, 0.25, 0.25])
#: Log-odds are divided by this, so that answers that are sure are held too (Hinton et al. 2015).
#: Made-up skies have few doubtful pixels, and real ones many.
SOFTENING = 4.0
#: Every so many pixels are held. No network here answers in blocks of this size.
_STEP = 5
#: A mask with more than this share unlabelled is taken for strokes. A whole mask that leaves
#: out a fisheye's corners in a square frame has 21%.
_GAPPY = 0.3


class Hold:
    def __init__(
        self,
        network: SkyNetwork,
        kept: Sequence[str],
        examples: Examples,
        settings: TrainingSettings,
    ) -> None:
        """`network` is as the run found it, and `kept` names the outputs that it knew then.

        The strokes among `examples` are spread over their frames.
        """
        self.kept, self.weight, self.seed = kept, settings.hold, settings.seed
        rng, side = np.random.default_rng(self.seed), examples.side
        shown = settings.epochs * max(len(examples), settings.min_epoch_images) * HELD_SHARE
        own = [each.pixels for each in examples.cache]
        made_up = islice(made_up_frames(own, side, rng), math.ceil(shown))
        pictures = [*other_frames(examples.corpus, side, rng), *made_up]
        self.pixels = torch.from_numpy(np.stack(pictures))
        with torch.no_grad():
            network.eval()
            parts = [self._answers(network(as_images(some))) for some in self.pixels.split(8)]
            if "mask" in kept and examples.source_side == side:  # made-up cameras repaint masks
                examples.cache = [_with_guesses(each, network) for each in examples.cache]
        self.earlier = {name: torch.cat([each[name] for each in parts]) for name in parts[0]}
        taught = examples.cache
        self.mask_weights = _unlike(pictures, [e.pixels for e in taught if e.mask is not None])
        self.type_weights = _unlike(pictures, [e.pixels for e in taught if e.label != UNKNOWN])

    def run_beside(
        self, network: nn.Module, batch: Batch, step: int
    ) -> tuple[Batch, Outputs, Tensor]:
        """Gives `batch` with only what a person labelled, its outputs, and the rest's loss."""
        small = batch.pixels.shape[1:] != self.pixels.shape[1:]  # in `small_epochs`
        chosen = self._chosen(step, 0 if small else max(1, round(HELD_SHARE * len(batch.pixels))))
        count, pixels = len(chosen), batch.pixels
        pixels = pixels if small else torch.cat([self.pixels[chosen].to(pixels.device), pixels])
        weather = functional.pad(batch.weather, (0, 0, count, 0), value=math.nan)
        together = network(as_images(pixels), count + len(batch.masks), weather)
        outputs = {name: each[count:] for name, each in together.items()}
        loss = torch.zeros((), device=pixels.device)
        if count:
            now = self._answers({name: each[:count] for name, each in together.items()})
            loss = self.weight * self._strayed(now, chosen, pixels.device)
        guessed = (batch.masks >= GUESSED_NO_SKY) & (batch.masks <= GUESSED_CLOUD)
        if guessed.any():
            loss = loss + _guess_loss(outputs["mask"], batch.masks)
            batch = replace(batch, masks=batch.masks.masked_fill(guessed, UNLABELLED))
        return batch, outputs, loss

    def _chosen(self, step: int, count: int) -> Tensor:
        """Each picture once, before any comes again."""
        rounds, place = divmod(step * count, len(self.pixels))
        order = np.random.default_rng([self.seed, rounds]).permutation(len(self.pixels))
        return torch.from_numpy(np.resize(np.roll(order, -place), count))

    def _strayed(self, now: Outputs, chosen: Tensor, device: torch.device) -> Tensor:
        was = {name: each[chosen].to(device) for name, each in self.earlier.items()}
        loss = torch.zeros((), device=device)
        if "sky" in now:
            apart = _divergence(now["sky"], was["sky"])
            apart = apart + was["sky"].sigmoid() * _divergence(now["cloud"], was["cloud"])
            loss = loss + (self.mask_weights[chosen].to(device) * apart.mean((1, 2))).mean()
        if "type" in now:
            apart = functional.kl_div(now["type"], was["type"], reduction="none", log_target=True)
            loss = loss + (self.type_weights[chosen].to(device) * apart.sum(1)).mean()
        for name in (each for each in FLAG_WEIGHTS if each in now):
            loss = loss + FLAG_WEIGHTS[name] * _divergence(now[name], was[name]).mean()
        return loss

    def _answers(self, outputs: Outputs) -> Outputs:
        """As log-probabilities and log-odds."""
        answers = {name: outputs[name].float() for name in self.kept if name != "mask"}
        if "type" in answers:
            answers["type"] = answers["type"].log_softmax(1)
        if "mask" in self.kept:
            answers["sky"], answers["cloud"] = _odds(outputs["mask"][..., ::_STEP, ::_STEP])
        return answers


def _odds(logits: Tensor) -> tuple[Tensor, Tensor]:
    """A mask answers twice: is it sky, and is that cloud?"""
    none, clear, cloud = (logits[:, each].float() for each in (NO_SKY, CLEAR, CLOUD))
    return torch.logaddexp(clear, cloud) - none, cloud - clear


def _with_guesses(example: Example, network: SkyNetwork) -> Example:
    if example.mask is None or np.mean(example.mask == UNLABELLED) < _GAPPY:
        return example
    odds = _odds(network(as_images(torch.tensor(example.pixels[None])))["mask"])
    sky, cloud = (each[0].numpy() for each in odds)
    return replace(example, mask=spread(example.pixels, example.mask, sky, cloud))


def _guess_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The two answers are taught apart, so that a guess at cloud can't undo a stroke of no sky."""
    sky, cloud = _odds(logits[..., ::_STEP, ::_STEP])
    codes = masks[..., ::_STEP, ::_STEP]
    is_sky = (codes >= GUESSED_CLEAR) & (codes <= GUESSED_CLOUD)
    chance = ((codes.float() - GUESSED_CLEAR) / (GUESSED_CLOUD - GUESSED_CLEAR)).clamp(0, 1)
    of_cloud = _entropy(cloud, chance) * is_sky
    of_sky = _entropy(sky, is_sky.float()) * (is_sky | (codes == GUESSED_NO_SKY))
    return (GUESSED_CLOUD_WEIGHT * of_cloud + GUESSED_SKY_WEIGHT * of_sky).mean()


def _entropy(odds: Tensor, chance: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(odds, chance, reduction="none")


def _divergence(now: Tensor, was: Tensor) -> Tensor:
    """Kullback and Leibler's, between two log-odds, both softened."""
    now, was = now / SOFTENING, was / SOFTENING
    return SOFTENING**2 * (_entropy(now, was.sigmoid()) - _entropy(was, was.sigmoid()))


def _light(pixels: Pixels) -> NDArray[np.float64]:
    edge = len(pixels) // 4
    red, green, blue = np.log(pixels[edge:-edge:4, edge:-edge:4].mean((0, 1)) + 2)
    return np.asarray([green, red - green, blue - green] / _OTHER_LIGHT)


def _unlike(pictures: Sequence[Pixels], labelled: Sequence[Pixels]) -> Tensor:
    """For each picture, from LOOSEST where a labelled one is lit like it, to 1."""
    if not labelled:
        return torch.ones(len(pictures))
    held, taught = (np.array([_light(each) for each in some]) for some in (pictures, labelled))
    nearest = np.square(held[:, None] - taught).sum(2).min(1)
    return torch.from_numpy(1 - (1 - LOOSEST) * np.exp(-nearest)).float()
