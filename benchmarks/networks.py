"""CloudRVE fused against unfused, and the trainer against a bare torch loop."""

import copy
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import seconds, skies, write_frames

from nephoscope.inference.model import open_session
from nephoscope.networks import create_network
from nephoscope.training.data.batches import Examples, as_images, collate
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


def training(scratch: Path) -> None:
    for label in "ab":
        write_frames(scratch / "set" / label, skies(None, 256)[label == "a" :: 2], 96)
    values = {
        "network": {"pretrained": False},
        "training": {"epochs": EPOCHS},
        "split": {"test": 0},
    }
    recipe = complete_recipe(values)
    corpus = gather([scratch / "set"], {}, recipe.split)
    network, tasks = start_network(recipe, corpus.labelled(), False).network, corpus.labelled()
    train = Examples(corpus, "train", tasks, 224, recipe.augment)
    val = Examples(corpus, "val", tasks, 224)
    trainer = Trainer(network, train, val, recipe.training, start_accelerator())
    batches = [collate([train[d] for d in draws]) for draws in train.epoch(1, recipe.training, 1)]
    tensors = [(as_images(batch.pixels), batch.labels) for batch in batches]
    bare = copy.deepcopy(network).train()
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


if __name__ == "__main__":
    fusion()
    with tempfile.TemporaryDirectory() as folder:
        training(Path(folder))
