"""Files in to rows out: Nephoscope beside the papers' network, Ultralytics and decoding alone."""

import argparse
import contextlib
import importlib.util
import os
import statistics
import tempfile
from pathlib import Path

import numpy as np
from common import command, seconds, skies, write_frames
from PIL import Image

from nephoscope import SKY_TYPES
from nephoscope.frames.decode import load_frame
from nephoscope.inference.model import Model
from nephoscope.parallel import ordered_map

PAPER = Path(__file__).parents[1] / "recipes/papers/cloudy-net.toml"


def papers_network(paths: list[Path]) -> float:
    """As research code runs it: Pillow, eager torch on every core, a frame at a time."""
    import torch

    from nephoscope.networks.registry import build_network
    from nephoscope.networks.settings import NetworkSettings, Tasks
    from nephoscope.training.recipe import read_recipe

    settings = NetworkSettings.parse(read_recipe(PAPER)["network"] | {"pretrained": False}, PAPER)
    network = build_network(settings, Tasks(classes=SKY_TYPES, masks=True)).eval()

    @torch.inference_mode()
    def row(path: Path) -> tuple[int, float]:
        pixels = np.array(Image.open(path).convert("RGB").resize((224, 224), Image.BILINEAR))
        outputs = network(torch.from_numpy(pixels).permute(2, 0, 1)[None].contiguous() / 255)
        return int(outputs["type"].argmax()), float((outputs["mask"].max(1).indices == 2).sum())

    row(paths[0])
    return seconds(lambda: [row(path) for path in paths])


def ultralytics(paths: list[Path], scratch: Path) -> float:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ.update(YOLO_CONFIG_DIR=str(scratch), ORT_DISABLE_TELEMETRY="1")
    import cv2
    from ultralytics import YOLO

    models = []
    with contextlib.chdir(scratch):
        for name, side in (("yolo26n-cls", 224), ("yolo26n-sem", 256)):
            built = YOLO(f"{name}.yaml")
            file = built.export(format="onnx", imgsz=side, simplify=False)
            models.append((YOLO(Path(file).resolve(), built.task), side))

    def row(path: Path) -> list[object]:
        image = cv2.imread(path)
        return [model.predict(image, imgsz=side, verbose=False) for model, side in models]

    row(paths[0])
    return seconds(lambda: [len(row(path)) for path in paths])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000)
    parser.add_argument("--source", type=Path, help="photos to make the frames from")
    arguments = parser.parse_args()
    side = Model.load("bundled").card.size
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_frames(
            Path(scratch, "frames"), skies(arguments.source, 1024), arguments.frames
        )
        paths = sorted(folder.iterdir())
        cold = statistics.median(command("analyze", paths[0])[0] for _ in range(5))
        ours = command("analyze", folder, "-o", Path(scratch, "rows.csv"))[0]
        times = {
            "nephoscope analyze, whole process": ours,
            "Decoding alone": seconds(
                lambda: all(ordered_map(lambda p: load_frame(p, side), paths))
            ),
            "ResNet-50 U-Net, eager torch": papers_network(paths),
        }
        if importlib.util.find_spec("ultralytics"):
            times["Ultralytics, two nano models"] = ultralytics(paths, Path(scratch))
        else:
            print("Ultralytics is left out. To time it: pip install ultralytics")
    for name, taken in times.items():
        print(f"{name:36}{len(paths) / taken:8.1f} frames/s{taken / ours:7.2f} times our time")
    print(f"One frame from a cold start: {cold:.2f} s")


if __name__ == "__main__":
    main()
