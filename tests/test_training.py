import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from scipy.ndimage import binary_erosion
from support import NEPHOSCOPE, TINY, eventually, free_port, run, started, train_tiny

from nephoscope import Analyzer
from nephoscope.networks.settings import Tasks
from nephoscope.training.augmentation.mattes import lifted
from nephoscope.training.augmentation.other_camera import through_another_camera
from nephoscope.training.augmentation.paint import Canvas
from nephoscope.training.augmentation.plain import ANY_SKY, Example, Opinion
from nephoscope.training.augmentation.skies import FAINTEST_BY_DAY
from nephoscope.training.data.batches import collate
from nephoscope.training.distillation.teacher import teach
from nephoscope.training.grouped_convolutions import hasten_grouped_convolutions
from nephoscope.training.losses import batch_loss, mask_loss
from nephoscope.training.optimiser import rate_factor
from nephoscope.training.progress import Silence
from nephoscope.training.recipe import AugmentSettings, TeacherSettings, TrainingSettings

EPOCHS = "--epochs", 20


@pytest.fixture(scope="module")
def trained(dataset, tmp_path_factory):
    return train_tiny(dataset, tmp_path_factory.mktemp("runs") / "tiny", *EPOCHS)


def scores_of(model, dataset):
    return json.loads(run("evaluate", dataset, "--model", model, "--json").out)


def test_a_run_learns_and_leaves_one_model_file(trained, dataset):
    scores = scores_of(trained, dataset)
    assert scores["mask"]["pixel_accuracy"] > 0.85
    assert scores["type"]["top1"] > 0.6
    files = {path.name for path in trained.iterdir()}
    assert files == {"model.onnx", "weights.safetensors", "run.json", "split.csv"}
    assert str(dataset.parent).encode() not in (trained / "model.onnx").read_bytes()
    assert "--resume" in run("train", dataset, "-o", trained, status=2).err


def test_a_killed_run_resumes_to_the_same_weights(trained, dataset, tmp_path):
    folder = tmp_path / "run"
    # Sums round by the number of threads, and a Dask cluster leaves its own in our environment.
    threads = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(torch.get_num_threads()))
    job = "train", dataset, "-o", folder, *TINY, *EPOCHS
    with started(*NEPHOSCOPE, *job, env=os.environ | threads):
        eventually((folder / "checkpoint.safetensors").exists, 300)
    changed = run("train", dataset, "-o", folder, "--resume", "--epochs", 5, status=2)
    assert "training.epochs was 20" in changed.err
    assert "Epoch 1/" not in run("train", dataset, "-o", folder, "--resume").err
    resumed, whole = (load_file(each / "weights.safetensors") for each in (folder, trained))
    for name, tensor in whole.items():
        np.testing.assert_array_equal(resumed[name], tensor, name)


def test_two_processes_train_one_model(dataset, tmp_path):
    launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2
    address = "--master-addr", "127.0.0.1", "--master-port", free_port()
    job = "-m", "nephoscope", "train", dataset, "-o", tmp_path / "run", *TINY, "--epochs", 30
    job += "--set", "training.average=0.05"
    done = subprocess.run(
        list(map(str, (*launcher, *address, *job))), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Epoch 30/30") == 1
    assert "2 processes" in done.stderr
    assert scores_of(tmp_path / "run", dataset)["mask"]["pixel_accuracy"] > 0.8


def test_adapting_to_masks_keeps_the_types(dataset, analyzer, sky, tmp_path):
    masks_only = shutil.copytree(dataset, tmp_path / "set", ignore=shutil.ignore_patterns("*.csv"))
    short = "--epochs", 1, "--set", "training.min_epoch_images=32"
    told = run("train", masks_only, "--init", "bundled", "-o", tmp_path / "run", *short).err
    assert "pixels that a person labelled" in told
    before, after = (
        each.model.run(np.asarray(sky.image.resize((each.model.card.size,) * 2)))
        for each in (analyzer, Analyzer(tmp_path / "run"))
    )
    np.testing.assert_allclose(after["type"], before["type"], atol=0.05)
    assert np.abs(after["mask"] - before["mask"]).max() > 0.1


def test_other_classes_are_reported_by_their_own_names(dataset, tmp_path):
    for label, name in (("clear", "Blue"), ("stratocumulus", "grey sky")):
        (tmp_path / "set" / name).mkdir(parents=True)
        for image in dataset.glob(f"images/{label}*"):
            shutil.copy(image, tmp_path / "set" / name)
    train_tiny(tmp_path / "set", tmp_path / "run", "--arch", "heinle-knn")
    (row,) = run("analyze", dataset / "images/clear0.png", "--model", tmp_path / "run").rows
    assert (row["sky_type"], row["cloud_cover"], "p_grey sky" in row) == ("Blue", "", True)


def test_explain_draws_each_model_and_prints_c_moes_weights(trained, dataset, tmp_path):
    models = "--model", trained, "--model", "bundled"
    ran = run("explain", dataset / "images/cumulus0.png", *models, "-o", tmp_path / "a.png")
    lines = ran.out.splitlines()
    assert len(lines) == 2
    for line in lines:
        weights = [float(part.split()[-1]) for part in line.split("weights:")[1].split(",")]
        assert (len(weights), sum(weights)) == (4, pytest.approx(1, abs=0.02))
    assert (tmp_path / "a.png").stat().st_size > 50_000


def test_cloudrves_rate_rises_and_falls_in_straight_lines():
    settings = TrainingSettings(schedule="linear", warmup=0.2)
    rates = [rate_factor(step, 10, settings) for step in (0, 1, 2, 6, 9)]
    assert rates == [0.5, 1, 1, 0.5, 0.125]


def test_made_up_cameras_keep_masks_true(sky):
    """Cloud, as they label it, stays brighter in red than the clear sky beside it."""
    example, brighter = Example(np.asarray(sky.image), sky.mask, 0, 1), []
    for seed in range(120):
        seen = through_another_camera(
            example, example, 288, np.random.default_rng(seed), AugmentSettings()
        )
        assert set(np.unique(seen.mask)) <= {0, 1, 2, ANY_SKY, 255}
        clear, cloud = (seen.pixels[..., 0][seen.mask == value] for value in (1, 2))
        # At dusk and on a dark site, cloud may be the darker.
        if seen.daylight == 1 and min(clear.size, cloud.size) > 1000:
            brighter.append(np.median(cloud) > np.median(clear))
    assert len(brighter) > 40 and np.mean(brighter) > 0.95


def test_made_up_nights_are_night_and_an_obscured_lens_has_no_type(sky):
    example = Example(np.asarray(sky.image), sky.mask, 0, 1)
    settings = AugmentSettings(
        obscured=0.5,
        hard_cases=0.3,
        eaves=0.2,
        even_overcast=0.1,
        solid_clouds=0.1,
        uneven_light=0.2,
    )
    seen = [
        through_another_camera(example, example, 144, np.random.default_rng(seed), settings)
        for seed in range(120)
    ]
    assert {each.daylight for each in seen} == {each.lens_obscured for each in seen} == {-1, 0, 1}
    assert {each.label for each in seen if each.lens_obscured or each.daylight != 1} == {-1}


@pytest.mark.parametrize(("kernel", "stride", "side"), [(3, 1, 8), (3, 2, 9), (5, 2, 8), (7, 1, 5)])
def test_hastened_convolutions_learn_the_same(kernel, stride, side):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 16, kernel, stride, kernel // 2, groups=16)
    maps = torch.randn(2, 16, side, side, requires_grad=True)
    expected = torch.autograd.grad(layer(maps).square().sum(), [maps, *layer.parameters()])
    hasten_grouped_convolutions(layer)
    with torch.autocast("cpu"):
        loss = layer(maps).float().square().sum()
    for found, exact in zip(
        torch.autograd.grad(loss, [maps, *layer.parameters()]), expected, strict=True
    ):
        torch.testing.assert_close(found, exact, atol=0.03 * float(exact.abs().max()), rtol=0)


def test_the_mask_loss_and_its_gradient_are_cross_entropys():
    torch.manual_seed(0)
    logits = torch.randn(2, 3, 6, 6, requires_grad=True)
    masks = torch.tensor([0, 1, 2, ANY_SKY, 255], dtype=torch.uint8)[torch.randint(5, (2, 6, 6))]
    none, clear, cloud = logits.softmax(1).unbind(1)
    right = [none[masks == 0], clear[masks == 1], cloud[masks == 2], (1 - none)[masks == ANY_SKY]]
    losses = mask_loss(logits, masks), -torch.cat(right).log().mean()
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits)[0] for each in losses))


def test_a_folder_of_obscured_frames_teaches_the_flag_and_is_no_class(dataset, tmp_path):
    for label, name in (("clear", "clear"), ("cumulus", "cumulus"), ("strato", "lens_obscured")):
        (tmp_path / "set" / name).mkdir(parents=True)
        for image in dataset.glob(f"images/{label}*"):
            shutil.copy(image, tmp_path / "set" / name)
    analyzer = Analyzer(train_tiny(tmp_path / "set", tmp_path / "run", "--epochs", 10))
    assert analyzer.model.card.classes == ("cumulus", "clear")
    assert analyzer.analyze(dataset / "images/stratocumulus0.png").lens_obscured is True
    assert analyzer.analyze(dataset / "images/clear0.png").lens_obscured is False


def test_a_lifted_cloud_is_opaque_where_it_was_labelled(sky):
    matte = lifted(Canvas(np.asarray(sky.image), sky.mask, np.random.default_rng(0)))
    labelled_alike = (matte.opacity > FAINTEST_BY_DAY) == (sky.mask == 2)
    assert labelled_alike[sky.mask > 0].mean() > 0.95
    # A rendered cloud's rim is only 0.45 opaque, so the bound is on its inside.
    inside = binary_erosion(sky.mask == 2, iterations=5)
    assert inside.sum() > 0.25 * np.sum(sky.mask == 2)
    assert matte.opacity[inside].mean() > 0.8 > 0.1 > matte.opacity[sky.mask == 1].mean()
    assert (matte.hidden == (sky.mask == 0)).all()


@pytest.mark.parametrize(
    ("trust", "chances"), [(1, [0.9, 0.9]), (0, [0.1, 0.1]), (0.5, [0.9, 0.1])]
)
def test_trust_weighs_a_label_against_the_teachers_vote(trust, chances):
    opinion = Opinion(np.float32([0, 1]), np.ones(2, np.float32))
    batch = collate([Example(np.zeros((4, 4, 3), np.uint8), None, 0, 1, opinion, trust)])
    outputs = {"type": torch.tensor([[0.9, 0.1]]).log()}
    loss = batch_loss(outputs, batch, TrainingSettings(label_smoothing=0), torch.arange(2))
    assert loss == pytest.approx(-np.log(chances).mean())


def test_a_teacher_fills_gaps_and_leaves_labels(sky, monkeypatch, tmp_path):
    import timm

    untrained = timm.create_model("test_vit", img_size=64)
    monkeypatch.setattr(
        "nephoscope.training.distillation.features.timm_model", lambda *_: untrained
    )
    monkeypatch.setattr("nephoscope.training.distillation.teacher.PROBE_STEPS", 80)
    whole = Example(np.asarray(sky.image), sky.mask, 0)
    gappy = replace(whole, mask=sky.mask.copy(), label=1)
    gappy.mask[150:300, 150:300] = 255
    tasks = Tasks(classes=("a", "b"), masks=True)
    settings = TeacherSettings(size=64, cache=str(tmp_path))
    first, second = teach([whole, gappy], tasks, settings, Silence())
    filled = (gappy.mask == 255) & (second.mask < ANY_SKY)
    assert filled.sum() > 10_000 and np.mean(second.mask[filled] == sky.mask[filled]) > 0.95
    assert (first.mask == sky.mask).all()
    assert first.opinion.votes.sum() == pytest.approx(1)
    monkeypatch.setattr("nephoscope.training.distillation.features.timm_model", None)
    np.testing.assert_array_equal(
        teach([whole, gappy], tasks, settings, Silence())[1].mask, second.mask
    )
