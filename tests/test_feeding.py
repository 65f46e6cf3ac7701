"""Batches made between steps, on threads and in processes."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import tiny_encoder
import torch
from safetensors.torch import load_file
from support import REPO

from nephoscope.datasets.splits import SplitSettings
from nephoscope.errors import DatasetError
from nephoscope.training import run
from nephoscope.training.data import batches, feeding
from nephoscope.training.data.corpus import gather
from nephoscope.training.progress import Silence
from nephoscope.training.recipe import AugmentSettings, TrainingSettings
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import complete_recipe

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
AUGMENT = AugmentSettings(other_cameras=0.7, obscured=0.3, hard_cases=0.3, solid_clouds=0.1)
SETTINGS = TrainingSettings(batch_size=4, min_epoch_images=48, epochs=2)


@pytest.fixture
def spare(monkeypatch):
    """Sets the cores that torch's threads leave, however many those are here."""
    return lambda cores: monkeypatch.setattr(
        feeding, "usable_cores", lambda: torch.get_num_threads() + cores
    )


def examples_of(dataset, side=64):
    corpus = gather([dataset], {}, SplitSettings())
    examples = batches.Examples(corpus, "train", corpus.labelled(), side, AUGMENT)
    return examples, examples.epoch(1, SETTINGS, 1)


@pytest.mark.parametrize("device", [CPU, CUDA], ids=str)
def test_batches_are_the_same_wherever_they_are_made(dataset, spare, device):
    examples, draws = examples_of(dataset)
    spare(3)
    seeded = torch.get_rng_state()
    found = [vars(each) for each in feeding.feed(examples, draws, device, 1)]
    assert torch.equal(torch.get_rng_state(), seeded)
    expected = [vars(examples.batch(each)) for each in reversed(draws)][::-1]
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_made_up_cameras_serve_the_smallest_network_in_its_small_epochs(dataset):
    examples, _ = examples_of(dataset, 32 * 3 // 4)
    batch = examples.batch([(seed % len(examples), seed) for seed in range(200)])
    assert (batch.pixels.shape, batch.masks.shape) == ((200, 24, 24, 3), (200, 24, 24))


@pytest.mark.parametrize("device", [CPU, CUDA], ids=str)
def test_an_image_that_vanishes_is_named_in_one_line(dataset, spare, device, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "CACHE_BYTES", 0)
    examples, draws = examples_of(shutil.copytree(dataset, tmp_path / "set"))
    (lost := examples.samples[5].image).unlink()
    spare(2)
    with pytest.raises(DatasetError) as caught:
        list(feeding.feed(examples, draws, device, 1))
    assert str(caught.value) == f"{lost}: can't read the file: No such file or directory"


@pytest.mark.skipif(sys.platform != "linux", reason="processes are used only on Linux")
@pytest.mark.parametrize(
    ("device", "free", "processes"), [(CPU, 1 << 30, 0), (CUDA, 100_000, 0), (CUDA, 400_000, 2)]
)
def test_only_a_gpu_gets_processes_and_only_those_that_shared_memory_holds(
    dataset, spare, monkeypatch, device, free, processes
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    spare(8)
    earlier = set(multiprocessing.active_children())
    made = feeding.feed(*examples_of(dataset), device, 1)
    assert next(made).pixels.shape == (4, 64, 64, 3)
    assert len(set(multiprocessing.active_children()) - earlier) == processes
    made.close()
    assert set(multiprocessing.active_children()) <= earlier


class Interrupting(Silence):
    def track(self, items, total, title):
        for number, item in enumerate(items):
            if title == "Epoch 2/2" and number == 2:
                raise KeyboardInterrupt
            yield item


def test_ctrl_c_leaves_no_thread_and_spare_cores_change_no_weight(dataset, spare, tmp_path):
    small = {"encoder": tiny_encoder.NAME, "token_width": 16, "smooth_edges": True}
    network = {"size": 32, "pretrained": False, "cloudy_net": small}
    recipe = complete_recipe(
        {"network": network, "training": SETTINGS.model_dump(), "augment": AUGMENT.model_dump()}
    )
    corpus = gather([dataset], {}, recipe.split)

    def weights(name, progress):
        run.train_on(corpus, recipe, folder := RunFolder(tmp_path / name), progress, export=False)
        return load_file(folder.checkpoint)

    spare(0)
    expected = weights("alone", Silence())
    spare(3)
    earlier = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        weights("helped", Interrupting())
    assert set(threading.enumerate()) <= earlier
    torch.testing.assert_close(weights("helped", Silence()), expected, rtol=0, atol=0)


def test_a_script_needs_no_main_guard_where_processes_are_spawned(dataset, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""
import multiprocessing, os, sys
print("began")
multiprocessing.set_start_method("spawn", force=True)
os.sched_getaffinity = lambda _: range(4)
sys.path.append({str(REPO / "tests")!r})
import nephoscope
nephoscope.train({str(dataset)!r}, "run", arch="own_networks:Plain", size=32, epochs=1)
""")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    said = subprocess.check_output([sys.executable, script], cwd=tmp_path, env=os.environ | threads)
    assert said.split() == [b"began"] and (tmp_path / "run/model.onnx").exists()
