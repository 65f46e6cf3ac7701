"""Files in to rows out: Nephoscope beside the papers' network, Ultralytics and decoding alone.

Each peer is run both with a process a core and in batches on every core, and the faster counts.
Their start-up is left out, and ours is not.
"""

import argparse
import contextlib
import importlib.util
import multiprocessing
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import command, seconds, skies, write_frames
from PIL import Image

from nephoscope import SKY_TYPES, Analyzer
from nephoscope.frames.decode import load_frame
from nephoscope.inference.model import Model
from nephoscope.parallel import chunks, ordered_map, usable_cores

PAPER = Path(__file__).parents[1] / "recipes/papers/cloudy-net.toml"
BATCH = 8
YOLOS = (("yolo26n-cls", "classify", 224), ("yolo26n-sem", "semantic", 256))

#: Makes the function from a batch of files to their rows, for so many threads and frames at once.
Peer = Callable[[int, int], Callable[[list[Path]], object]]


def _papers_network():
    from nephoscope.networks.registry import build_network
    from nephoscope.networks.settings import NetworkSettings, Tasks
    from nephoscope.training.recipe import read_recipe

    settings = NetworkSettings.parse(read_recipe(PAPER)["network"] | {"pretrained": False}, PAPER)
    return build_network(settings, Tasks(classes=SKY_TYPES, masks=True)).eval()


def in_torch(threads: int, batch: int):
    """Eager fp32 in channels-last layout, with Pillow decoding at reduced size."""
    import torch

    torch.set_num_threads(threads)
    network = _papers_network().to(memory_format=torch.channels_last)

    def read(path: Path):
        image = Image.open(path)
        image.draft("RGB", (224, 224))
        return np.asarray(image.resize((224, 224), Image.BILINEAR))

    @torch.inference_mode()
    def rows(paths: list[Path]):
        pixels = torch.from_numpy(np.stack(list(ordered_map(read, paths, threads))))
        outputs = network(pixels.permute(0, 3, 1, 2) / 255)
        return outputs["type"].argmax(1), (outputs["mask"].max(1).indices == 2).sum((1, 2))

    return rows


def _yolo():
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
    os.environ.update(YOLO_CONFIG_DIR=os.getcwd(), ORT_DISABLE_TELEMETRY="1")
    from ultralytics import YOLO

    return YOLO


def export_ultralytics() -> None:
    for name, _, side in YOLOS:
        for batch in (1, BATCH):
            file = _yolo()(f"{name}.yaml").export(
                format="onnx", imgsz=side, batch=batch, simplify=False
            )
            Path(file).rename(f"{name}-{batch}.onnx")


def in_ultralytics(threads: int, batch: int):
    """A classifier and a segmenter on ONNX Runtime, with each library held to `threads`."""
    yolo = _yolo()
    import cv2
    import onnxruntime
    import torch

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Else the idle model's threads spin on the cores that the other needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession
    onnxruntime.InferenceSession = lambda file, *_, providers=None, **__: session(
        file, options, providers
    )
    models = [(yolo(f"{name}-{batch}.onnx", task), side) for name, task, side in YOLOS]

    def rows(paths: list[Path]):
        cv2.setNumThreads(threads)
        torch.set_num_threads(threads)
        images = list(ordered_map(cv2.imread, paths, threads))
        return [model.predict(images, imgsz=side, verbose=False) for model, side in models]

    return rows


def _share(peer: Peer, threads: int, batch: int, paths: list[Path], ready) -> tuple[float, float]:
    rows, batches = peer(threads, batch), list(chunks(paths, batch))
    rows(batches[0])
    ready.wait()
    started = time.time()
    for each in batches:
        rows(each)
    return started, time.time()


def frames_a_second(peer: Peer, paths: list[Path]) -> dict[str, float]:
    cores, context, rates = usable_cores(), multiprocessing.get_context("spawn"), {}
    paths = paths[: max(len(paths) // BATCH, 1) * BATCH]
    for way, processes, batch in (
        ("a process a core", cores, 1),
        (f"batches of {BATCH}", 1, BATCH),
    ):
        with context.Manager() as manager, context.Pool(processes) as pool:
            ready = manager.Barrier(processes)
            shares = [
                (peer, cores // processes, batch, paths[n::processes], ready)
                for n in range(processes)
            ]
            starts, ends = zip(*pool.starmap(_share, shares, 1), strict=True)
        rates[way] = len(paths) / (max(ends) - min(starts))
    return rates


def in_our_runtime(paths: list[Path]) -> float:
    from nephoscope.inference.card import Card
    from nephoscope.training.export import to_onnx, with_card

    exported = to_onnx(_papers_network(), [load_frame(each, 224).square(224) for each in paths[:2]])
    card = Card(name="paper", arch="cloudy-net", size=224, classes=SKY_TYPES, parameters=0)
    analyzer = Analyzer(Model(with_card(exported, card), "paper"))
    analyzer.analyze(paths[0])
    return len(paths) / seconds(lambda: list(analyzer.analyze_many(paths)))


def vector_instructions() -> str:
    info = Path("/proc/cpuinfo")
    known = r"\b(avx2|avx512f|avx512_vnni|avx512_bf16|amx_tile|asimd|sve)\b"
    return ", ".join(dict.fromkeys(re.findall(known, info.read_text()))) if info.exists() else "?"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=3000)
    parser.add_argument("--source", type=Path, help="photos to make the frames from")
    arguments = parser.parse_args()
    decode = partial(load_frame, at_least=Model.load("bundled").card.size)
    images = skies(arguments.source, 1024)
    print(f"{usable_cores()} cores, with {vector_instructions()}")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        paths = sorted(write_frames(Path(scratch, "frames"), images, arguments.frames).iterdir())
        cold = statistics.median(command("analyze", paths[0])[0] for _ in range(5))
        print(f"One frame from a cold start: {cold:.2f} s")
        ours = len(paths) / command("analyze", "frames", "-o", "rows.csv")[0]

        def show(name: str, rate: float) -> None:
            print(f"{name:56}{rate:8.1f} frames/s{ours / rate:7.2f} times our time", flush=True)

        show("nephoscope analyze, whole process", ours)
        show("Decoding alone", len(paths) / seconds(lambda: all(ordered_map(decode, paths))))
        few = paths[: len(paths) // 40]
        for way, rate in frames_a_second(in_torch, few).items():
            show(f"ResNet-50 U-Net, eager torch, {way}", rate)
        show("ResNet-50 U-Net, through our runtime", in_our_runtime(few))
        if not importlib.util.find_spec("ultralytics"):
            print("Ultralytics is left out. To time it: pip install ultralytics")
            return
        export_ultralytics()
        for way, rate in frames_a_second(in_ultralytics, paths[: len(paths) // 8]).items():
            show(f"Ultralytics, two nano models, {way}", rate)


if __name__ == "__main__":
    main()
