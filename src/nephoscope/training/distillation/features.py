"""What a frozen vision transformer sees in each picture, kept on disk if asked."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nephoscope.networks.encoders import normalise_for, timm_model
from nephoscope.networks.weights import State, load_tensors, save_tensors
from nephoscope.parallel import chunks
from nephoscope.training.augmentation.plain import Example
from nephoscope.training.data.batches import as_images
from nephoscope.training.progress import Progress
from nephoscope.training.recipe import TeacherSettings

FEATURES_FORMAT = 1


def shrunk(examples: Sequence[Example], side: int) -> Tensor:
    pixels = torch.from_numpy(np.stack([each.pixels for each in examples])).permute(0, 3, 1, 2)
    small = functional.interpolate(pixels, (side, side), mode="bilinear", antialias=True)
    return as_images(small.permute(0, 2, 3, 1))


def _kept_at(example: Example, settings: TeacherSettings) -> Path | None:
    if settings.cache is None:
        return None
    about = f"{settings.model} {settings.size} {settings.bf16}".encode()
    name = hashlib.sha256(about + example.pixels.tobytes()).hexdigest()[:32]
    return Path(settings.cache).expanduser() / f"{name}.safetensors"


@torch.no_grad()
def describe(
    examples: Sequence[Example], settings: TeacherSettings, progress: Progress
) -> tuple[Tensor, Tensor]:
    """Each image's patch features (N, C, h, w), and one vector for the whole (N, 2C)."""
    precision = torch.bfloat16 if settings.bf16 else torch.float32

    @cache
    def teacher() -> Any:
        return timm_model(settings.model, True, settings.size).eval().to(precision)

    def computed(some: Sequence[Example]) -> list[State]:
        model = teacher()
        images = normalise_for(model)(shrunk(some, settings.size))
        tokens = model.forward_features(images.to(precision)).float()
        grid = tokens[:, model.num_prefix_tokens :]
        patches = grid.transpose(1, 2).unflatten(2, model.patch_embed.grid_size).half()
        wholes = torch.cat([tokens[:, 0], grid.mean(1)], 1)
        return [{"patches": p, "whole": w} for p, w in zip(patches, wholes, strict=True)]

    paths = [_kept_at(each, settings) for each in examples]
    found = {
        index: load_tensors(path, FEATURES_FORMAT)[0]
        for index, path in enumerate(paths)
        if path and path.exists()
    }
    missing = [index for index in range(len(examples)) if index not in found]
    for some in progress.track(chunks(missing, 4), -(-len(missing) // 4), "Teacher"):
        for index, features in zip(some, computed([examples[i] for i in some]), strict=True):
            found[index] = features
            if path := paths[index]:
                path.parent.mkdir(parents=True, exist_ok=True)
                save_tensors(path, features, f'{{"format": {FEATURES_FORMAT}}}')
    patches, wholes = (
        torch.stack([found[index][part] for index in range(len(examples))])
        for part in ("patches", "whole")
    )
    return patches, wholes
