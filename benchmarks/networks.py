"""CloudRVE fused against unfused; the trainer against a bare torch loop, and with a spare core."""

import copy
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from common import seconds, skies, write_frames

from nephoscope.inference.model import open_session
from nephoscope.networks import create_network
from nephoscope.training.data import feeding
from nephoscope.training.data.batches import Examples, as_images
from nephoscope.training.data.corpus import gather
from nephoscope.training.export import to_onnx
from nephoscope.training.hardware import start_accelerator
from nephoscope.training.progress import Silence
from nephoscope.training.start import complete_recipe, start_network
from nephoscope.training.trainer import Trainer

EPOCHS = 6


@torch.no_grad()
def fusion() -> None:
    unfused = create_network("cloudrve").eval()
    fused = copy.deepcopy(unfused).fuse()
    pixels = np.array(skies(None, 224)[3])[None]
    images = as_images(torch.from_numpy(pixels)).contiguous()
    sessions = [
        open_session(to_onnx(unfused, pixels, f).SerializeToString()) for f in (False, True)
    ]
    for engine, runs in {
        "eager torch": [lambda n=n: n(images) for n in (unfused, fused)],
        "ONNX Runtime": [lambda s=s: s.run(None, {"pixels": pixels}) for s in sessions],
    }.items():
        slow, fast = np.median([[seconds(run) for run in runs] for _ in range(30)], 0) * 1000
        print(f"CloudRVE-A0, {engine}: {slow:.1f} ms, fused {fast:.1f} ms, {slow / fast:.2f} times")


def trainer_on(dataset: Path, **augment: float) -> Trainer:
    values = {
        "network": {"pretrained": False},
        "training": {"epochs": EPOCHS},
        "split": {"test": 0},
        "augment": augment,
    }
    recipe = complete_recipe(values)
    corpus = gather([dataset], {}, recipe.split)
    network, tasks = start_network(recipe, corpus.labelled(), False).network, corpus.labelled()
    train = Examples(corpus, "train", tasks, 224, recipe.augment)
    val = Examples(corpus, "val", tasks, 224)
    return Trainer(network, train, val, recipe.training, start_accelerator())


def training(scratch: Path) -> None:
    trainer = trainer_on(scratch / "set")
    batches = map(trainer.train.batch, trainer.train.epoch(1, trainer.settings, 1))
    tensors = [(as_images(batch.pixels), batch.labels) for batch in batches]
    bare = copy.deepcopy(trainer.network).train()
    optimiser = torch.optim.AdamW(bare.parameters())

    def bare_epoch() -> None:
        for images, labels in tensors:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(bare(images)["type"], labels).backward()
            optimiser.step()

    epochs = trainer.run(scratch / "checkpoint", Silence())
    ours, theirs = np.min(
        [[seconds(lambda: next(epochs)), seconds(bare_epoch)] for _ in range(EPOCHS)], 0
    )
    print(
        f"An epoch, with its validation and checkpoint: {theirs / ours:.0%} of a bare loop's speed"
    )


def spare_core(scratch: Path) -> None:
    torch.set_num_threads(1)
    epochs = trainer_on(scratch / "set", other_cameras=0.8).run(scratch / "spare", Silence())

    def epoch_on(cores: int) -> float:
        with patch.object(feeding, "usable_cores", lambda: cores):
            return seconds(lambda: next(epochs))

    alone, helped = np.min([[epoch_on(1), epoch_on(2)] for _ in range(EPOCHS // 2)], 0)
    print(f"One thread of torch, made-up cameras: {alone / helped:.2f} times with a core to spare")


if __name__ == "__main__":
    fusion()
    with tempfile.TemporaryDirectory() as folder:
        for label in "ab":
            write_frames(Path(folder, "set", label), skies(None, 256)[label == "a" :: 2], 96)
        training(Path(folder))
        spare_core(Path(folder))
