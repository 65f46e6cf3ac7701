"""Scores on `val` during a run, and the temperature that calibrates its types."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.evaluation.metrics import mask_scores, pixel_counts
from nephoscope.networks.base import SkyNetwork
from nephoscope.sky.cover import CLEAR, UNLABELLED
from nephoscope.training.augmentation.plain import ANY_SKY, UNKNOWN
from nephoscope.training.data.batches import Examples, as_images

#: With fewer labels than this, a fitted temperature is mostly noise: it rests on the wrong answers,
#: and at 90% right there are five.
MIN_CALIBRATION_LABELS = 50


@dataclass(frozen=True)
class Validation:
    scores: dict[str, float]
    temperature: float


@torch.no_grad()
def validate(network: SkyNetwork, examples: Examples, device: torch.device) -> Validation:
    network.eval()
    logits, labels = [], []
    pixels = np.zeros((3, 3))
    for draws in examples.in_order(16):
        batch = examples.batch(draws).to(device)
        outputs = network(as_images(batch.pixels), len(batch.masks), batch.weather)
        if "type" in outputs:
            logits.append(outputs["type"][batch.labels != UNKNOWN].float().cpu())
            labels.append(batch.labels[batch.labels != UNKNOWN].cpu())
        if "mask" in outputs and len(batch.masks):
            masks = batch.masks.masked_fill(batch.masks == ANY_SKY, UNLABELLED)
            answered = outputs["mask"].max(1).indices.byte()
            pixels += pixel_counts(masks.cpu().numpy(), answered.cpu().numpy())
    scores, temperature = {}, 1.0
    if count := sum(map(len, labels)):
        answers, truth = torch.cat(logits), torch.cat(labels)
        scores["val_top1"] = float((answers.argmax(1) == truth).float().mean())
        if count >= MIN_CALIBRATION_LABELS:
            temperature = fit_temperature(answers, truth)
    if pixels[CLEAR:].any():
        scores["val_pixel_accuracy"] = float(mask_scores(pixels)["pixel_accuracy"])
    return Validation(scores, temperature)


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor, from 1/2 to 4, under which the labels are likeliest (Guo et al. 2017)."""
    candidates = (2 ** torch.linspace(-1, 2, 61)).tolist()
    best = min(candidates, key=lambda each: float(functional.cross_entropy(logits / each, labels)))
    return round(float(best), 3)
