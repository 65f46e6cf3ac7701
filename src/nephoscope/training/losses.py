"""Cross-entropy for each output, over whatever labels a batch has."""

import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.networks.base import Outputs
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED
from nephoscope.training.augmentation.plain import ANY_SKY, UNKNOWN
from nephoscope.training.data.batches import Batch
from nephoscope.training.recipe import TrainingSettings

#: The outputs that answer yes or no, and their weights beside the mask's. These and the weight of a
#: teacher's summary are those that the bundled model is trained with.
FLAG_WEIGHTS = {"daylight": 0.1, "lens_obscured": 0.3}
SUMMARY_WEIGHT = 3
_TINY = 1e-20


def mask_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """The mean over labelled pixels. For ANY_SKY, clear and cloud are both right."""
    maps = logits.float().contiguous()
    with torch.no_grad():
        # Autograd takes several times as long over so many pixels, so the gradient is written out.
        chances = maps.softmax(1)
        either = masks == ANY_SKY
        allowed = torch.stack(
            [masks == NO_SKY, (masks == CLEAR) | either, (masks == CLOUD) | either], 1
        )
        right = (chances + _TINY) * allowed
        labelled = (masks != UNLABELLED).unsqueeze(1)
        total = right.sum(1, keepdim=True).masked_fill_(~labelled, 1)
        count = labelled.sum().clamp(min=1)
        slope = chances.mul_(labelled).sub_(right.div_(total))
        loss = -total.log_().sum() / count
    along = torch.dot(maps.flatten(), slope.flatten()) / count
    return loss + (along - along.detach())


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
    for name in (each for each in FLAG_WEIGHTS if each in outputs):
        truth = getattr(batch, name)
        known = truth != UNKNOWN
        errors = functional.binary_cross_entropy_with_logits(
            outputs[name].float()[known, 0], truth[known].float(), reduction="sum"
        )
        loss = loss + FLAG_WEIGHTS[name] * errors / known.sum().clamp(min=1)
    return loss
