"""A large frozen vision transformer that labels what a training set leaves unlabelled.

Small probes on its features learn from the labels that exist, and answer for the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nephoscope.networks.settings import Tasks
from nephoscope.sky.cover import CLOUD
from nephoscope.training.augmentation.plain import UNKNOWN, Example, Opinion
from nephoscope.training.distillation.features import describe, shrunk
from nephoscope.training.distillation.pseudo_labels import pseudo_label_gaps
from nephoscope.training.losses import mask_loss
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import TeacherSettings

PROBE_STEPS = 500
PROBE_SIDE = 96
TYPE_PENALTY = 0.1
SUMMARY_WIDTH = 96


class PixelProbe(nn.Module):
    """The patches say what a region is; each pixel's colour places the edges."""

    def __init__(self, channels: int, width: int = 24) -> None:
        super().__init__()
        self.region = nn.Sequential(nn.Dropout2d(0.2), nn.Conv2d(channels, width, 1))
        self.colour = nn.Conv2d(4, width, 1)
        self.decide = nn.Conv2d(width, 3, 1)

    def forward(self, patches: Tensor, images: Tensor) -> Tensor:
        red, blue = images[:, :1], images[:, 2:]
        colour = torch.cat([images - 0.5, 3 * (blue - red) / (blue + red + 0.04) - 0.5], 1)
        region = self.region(patches.float() / 2)
        region = functional.interpolate(region, images.shape[2:], mode="bilinear")
        logits: Tensor = self.decide(functional.relu(region + self.colour(6 * colour)))
        return logits


def _fit_pixel_probe(examples: Sequence[Example], patches: Tensor) -> PixelProbe:
    masked = [i for i, each in enumerate(examples) if each.mask is not None]
    images = torch.cat([shrunk([examples[i]], PROBE_SIDE) for i in masked])
    masks = torch.from_numpy(np.stack([m for each in examples if (m := each.mask) is not None]))
    masks = functional.interpolate(masks[:, None], PROBE_SIDE, mode="nearest-exact")[:, 0]
    probe = PixelProbe(patches.shape[1])
    optimiser = torch.optim.AdamW(probe.parameters(), 5e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, PROBE_STEPS)
    for drawn in torch.randint(len(masked), (PROBE_STEPS, 24)):
        optimiser.zero_grad()
        logits = probe(patches[torch.tensor(masked)[drawn]], images[drawn])
        mask_loss(logits, masks[drawn]).backward()
        optimiser.step()
        schedule.step()
    return probe.eval()


def _type_votes(examples: Sequence[Example], wholes: Tensor, classes: int) -> Tensor:
    """A heavily penalised logistic regression, which smooths over wrong labels. (N, classes)."""
    labels = torch.tensor([each.label for each in examples])
    scaled = (wholes - wholes.mean(0)) / (wholes.std(0) + 1e-6)
    probe = nn.Linear(scaled.shape[1], classes)
    optimiser = torch.optim.LBFGS(probe.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.cross_entropy(probe(scaled), labels, ignore_index=UNKNOWN)
        value = value + TYPE_PENALTY * probe.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    votes: Tensor = probe(scaled).detach().softmax(1)
    return votes


def _summaries(wholes: Tensor, width: int) -> Tensor:
    """Principal components, half whitened, as unit vectors. (N, at most `width`)."""
    scaled = (wholes - wholes.mean(0)) / (wholes.std(0) + 1e-6)
    scores, strengths, _ = torch.linalg.svd(scaled, full_matrices=False)
    return functional.normalize(scores[:, :width] * strengths[:width].sqrt())


def teach(
    examples: Sequence[Example], tasks: Tasks, settings: TeacherSettings, progress: Progress
) -> list[Example]:
    """The examples with fuller masks, and the teacher's view of each type. Labels stand."""
    taught = list(examples)
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        patches, wholes = describe(examples, settings, progress)
        if any(each.mask is not None for each in examples):
            probe = _fit_pixel_probe(examples, patches).requires_grad_(False)
            for index, each in enumerate(examples):
                if each.mask is not None and (each.mask > CLOUD).any():
                    logits = probe(patches[index, None], shrunk([each], len(each.mask) // 2))
                    chances = functional.interpolate(logits.softmax(1), each.mask.shape)[0]
                    mask = pseudo_label_gaps(each, chances.numpy(), settings.confidence)
                    taught[index] = replace(each, mask=mask)
        if any(each.label != UNKNOWN for each in examples):
            votes = _type_votes(examples, wholes, len(tasks.classes)).numpy()
            opinions = map(Opinion, votes, _summaries(wholes, SUMMARY_WIDTH).numpy())
            taught = [replace(e, opinion=o) for e, o in zip(taught, opinions, strict=True)]
    return taught
