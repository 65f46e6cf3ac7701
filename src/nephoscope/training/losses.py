"""Cross-entropy for each output, over whatever labels a batch has."""

import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.networks.base import Outputs
from nephoscope.sky.cover import CLEAR, CLOUD, UNLABELLED
from nephoscope.training.augment import ANY_SKY, UNKNOWN
from nephoscope.training.batches import Batch
from nephoscope.training.recipe import TrainingSettings

DAYLIGHT_WEIGHT = 0.1
SUMMARY_WEIGHT = 6


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The mean over labelled pixels. For ANY_SKY, clear and cloud are both right."""
    chances = logits.float().contiguous().log_softmax(1)
    either = masks == ANY_SKY
    exact = masks.masked_fill(either, UNLABELLED).long()
    total = functional.nll_loss(chances, exact, ignore_index=UNLABELLED, reduction="sum")
    if either.any():
        total = total - (torch.logaddexp(chances[:, CLEAR], chances[:, CLOUD]) * either).sum()
    return total / (masks != UNLABELLED).sum().clamp(min=1)


def _teacher_errors(outputs: Outputs, batch: Batch, taught: Tensor) -> Tensor:
    """Summed over the labelled images: against its votes, and against its summaries."""
    known = batch.labels != UNKNOWN
    logits = outputs["type"].float()[known][:, taught]
    errors = functional.cross_entropy(logits, batch.votes[:, taught], reduction="sum")
    if "summary" in outputs:
        width = min(outputs["summary"].shape[1], batch.summaries.shape[1])
        own = outputs["summary"].float()[known, :width]
        likeness = functional.cosine_similarity(own, batch.summaries[:, :width])
        errors = errors + SUMMARY_WEIGHT * (1 - likeness).sum()
    return errors


def batch_loss(
    outputs: Outputs, batch: Batch, settings: TrainingSettings, taught: Tensor
) -> Tensor:
    """`taught` lists the classes that have examples. The others are not pushed down."""
    loss = torch.zeros((), device=batch.pixels.device)
    if "mask" in outputs:
        loss = loss + mask_loss(outputs["mask"], batch.masks)
    if "type" in outputs and len(taught):
        known = batch.labels != UNKNOWN
        errors = functional.cross_entropy(
            outputs["type"].float()[known][:, taught],
            torch.searchsorted(taught, batch.labels[known]),
            label_smoothing=settings.label_smoothing,
            reduction="sum",
        )
        if len(batch.votes):
            errors = (errors + _teacher_errors(outputs, batch, taught)) / 2
        loss = loss + settings.type_weight * errors / known.sum().clamp(min=1)
    if "daylight" in outputs:
        known = batch.daylight != UNKNOWN
        errors = functional.binary_cross_entropy_with_logits(
            outputs["daylight"].float()[known, 0], batch.daylight[known].float(), reduction="sum"
        )
        loss = loss + DAYLIGHT_WEIGHT * errors / known.sum().clamp(min=1)
    return loss
