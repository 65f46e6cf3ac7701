"""Cross-entropy for each output, over whatever labels a batch has."""

import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.networks.base import Outputs
from nephoscope.sky.cover import CLEAR, CLOUD, UNLABELLED
from nephoscope.training.augmentation.plain import ANY_SKY, UNKNOWN
from nephoscope.training.data.batches import Batch
from nephoscope.training.recipe import TrainingSettings

DAYLIGHT_WEIGHT = 0.1
SUMMARY_WEIGHT = 3


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The mean over labelled pixels. For ANY_SKY, clear and cloud are both right."""
    chances = logits.float().contiguous().log_softmax(1)
    either = masks == ANY_SKY
    exact = masks.masked_fill(either, UNLABELLED).long()
    total = functional.nll_loss(chances, exact, ignore_index=UNLABELLED, reduction="sum")
    if either.any():
        total = total - (torch.logaddexp(chances[:, CLEAR], chances[:, CLOUD]) * either).sum()
    return total / (masks != UNLABELLED).sum().clamp(min=1)


def _type_errors(outputs: Outputs, batch: Batch, smoothing: float, taught: Tensor) -> Tensor:
    """For each labelled image: against its label, and a teacher's votes and summary."""
    known = batch.labels != UNKNOWN
    logits = outputs["type"].float()[known][:, taught]
    labels = torch.searchsorted(taught, batch.labels[known])
    errors = functional.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="none")
    if not len(batch.votes):
        return errors
    voted = functional.cross_entropy(logits, batch.votes[:, taught], reduction="none")
    errors = torch.lerp(voted, errors, batch.trust[known])
    if "summary" in outputs:
        width = min(outputs["summary"].shape[1], batch.summaries.shape[1])
        own = outputs["summary"].float()[known, :width]
        likeness = functional.cosine_similarity(own, batch.summaries[:, :width])
        errors = errors + SUMMARY_WEIGHT * (1 - likeness)
    return errors


def batch_loss(
    outputs: Outputs, batch: Batch, settings: TrainingSettings, taught: Tensor
) -> Tensor:
    """`taught` lists the classes that have examples. The others are not pushed down."""
    loss = torch.zeros((), device=batch.pixels.device)
    if "mask" in outputs:
        loss = loss + mask_loss(outputs["mask"], batch.masks)
    if "type" in outputs and len(taught):
        errors = _type_errors(outputs, batch, settings.label_smoothing, taught)
        loss = loss + settings.type_weight * errors.sum() / max(len(errors), 1)
    if "daylight" in outputs:
        known = batch.daylight != UNKNOWN
        errors = functional.binary_cross_entropy_with_logits(
            outputs["daylight"].float()[known, 0], batch.daylight[known].float(), reduction="sum"
        )
        loss = loss + DAYLIGHT_WEIGHT * errors / known.sum().clamp(min=1)
    return loss
