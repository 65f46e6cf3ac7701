"""The networks, training and scoring, as a program uses them."""

import copy
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny_encoder
import torch
from PIL import Image
from safetensors.torch import load_file
from support import REPO, run

import nephoscope
from nephoscope import Analyzer, NephoscopeError
from nephoscope.inference.model import open_session
from nephoscope.networks import create_network, list_networks, load_network
from nephoscope.networks.base import FittedNetwork
from nephoscope.networks.registry import fuses_weather, learnable
from nephoscope.networks.settings import NetworkSettings, Tasks
from nephoscope.networks.weights import Blueprint, save_weights
from nephoscope.sky.readings import USUAL_READINGS
from nephoscope.training.data.batches import as_images
from nephoscope.training.export import to_onnx
from nephoscope.training.optimiser import build_optimiser
from nephoscope.training.recipe import TrainingSettings

TINY = tiny_encoder.NAME
SMALL = {"size": 64, "cloudy_net": {"encoder": TINY, "token_width": 16}, "hmf": {"encoder": TINY}}
OTHERS = f"timm:{TINY}", "torchvision:squeezenet1_1", "own_networks:Plain", "own_networks:Both"
RELEASED = REPO / "tests/released/runs"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_narrow_strided_layers_learn_on_several_threads():
    program = """
import torch
from nephoscope.networks import create_network
torch.set_num_threads(4)
for name in "cloudrve", "timm:repvgg_a0":
    network = create_network(name, pretrained=False, size=32)
    for _ in range(4):
        network(torch.rand(3, 32, 32, 3).permute(0, 3, 1, 2))["type"].sum().backward()
"""
    # In a process of its own, as the fault is a corrupted heap.
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("name", [*(n for n in list_networks() if n != "bundled"), *OTHERS])
def test_every_architecture_learns_reloads_and_exports(name, tmp_path):
    readings = USUAL_READINGS * fuses_weather(name)
    network = create_network(name, "a b c".split(), weather=readings, **SMALL)  # noqa: SIM905
    pixels = torch.randint(256, (3, 64, 64, 3), dtype=torch.uint8)
    weather = torch.tensor([[20, 50, 1000, 2], [5, torch.nan, 990, 9], [torch.nan] * 4])
    images, weather = as_images(pixels), weather[:, : len(readings)]
    outputs = network(images, weather=weather)
    outputs.pop("summary", None)
    for kind, logits in outputs.items():
        assert logits.shape == {"type": (3, 3), "mask": (3, 3, 64, 64)}[kind]
    if isinstance(network, FittedNetwork):
        network.fit([(images, torch.arange(3))])
    else:
        sum(each.square().mean() for each in outputs.values()).backward()
        slopes = {key: each.grad for key, each in network.named_parameters()}
        assert [
            key for key, each in slopes.items() if each is None or not each.isfinite().all()
        ] == []
        assert next(iter(slopes.values())).any()
    with torch.no_grad():
        expected = network.eval()(images, weather=weather)

    settings = NetworkSettings.parse({"arch": name, "pretrained": False, **SMALL}, "")
    tasks = learnable(settings, Tasks(classes=("a", "b", "c"), masks=True, weather=readings))
    save_weights(
        tmp_path / "weights.safetensors", network, Blueprint(network=settings, tasks=tasks)
    )
    again = load_network(tmp_path)(images, weather=weather)
    torch.testing.assert_close(again, expected, atol=0.02, rtol=0.02)  # the file is in fp16

    session = open_session(to_onnx(network, pixels[:1].numpy()).SerializeToString(), None)
    inputs = {"pixels": pixels.numpy(), **({"weather": weather.numpy()} if readings else {})}
    for found, logits in zip(session.run(list(expected), inputs), expected.values(), strict=True):
        np.testing.assert_allclose(found, logits, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("name", ["cloudrve", "cloudy-net", "clouda", "eff-swin-t", "hmf"])
def test_a_network_comes_in_one_line_and_takes_other_sizes(name):
    network = nephoscope.networks.create_network(name, classes=7, pretrained=False).eval()
    assert (network.classes, network.size) == (nephoscope.SKY_TYPES, 224)
    for side in (224, 64, 256):
        assert network(torch.rand(1, 3, side, side))["type"].shape == (1, 7)


def test_the_bundled_network_answers_as_the_bundled_model(analyzer, sky):
    network = create_network("bundled")
    pixels = np.array(sky.image.resize((network.size,) * 2))
    images = as_images(torch.from_numpy(pixels[None]))
    found, expected = network(images), analyzer.model.run(pixels)
    np.testing.assert_allclose(found["type"][0].detach(), expected["type"], atol=0.05)
    other = create_network("bundled", classes=2)(images)
    assert other["type"].shape == (1, 2) and torch.equal(other["mask"], found["mask"])


def test_neighbours_that_have_seen_nothing_favour_no_class():
    logits = create_network("heinle-knn")(torch.rand(2, 3, 32, 32))["type"]
    assert len(logits.unique()) == 1


def test_classes_may_come_from_numpy():
    labels = np.array([0, 2, 1, 2])
    for classes in (labels.max() + 1, np.unique(labels)):
        assert create_network("clouda", classes).classes == ("0", "1", "2")


def test_train_wants_a_class_and_says_so_of_an_instance(tmp_path):
    with pytest.raises(NephoscopeError, match="not an instance of Linear"):
        nephoscope.train(tmp_path, tmp_path / "run", arch=torch.nn.Linear(1, 1))


def test_fusing_is_a_method_that_keeps_the_answers():
    network, images = create_network("cloudrve").eval(), torch.rand(1, 3, 32, 32)
    fused = copy.deepcopy(network).fuse()
    assert not any(isinstance(each, torch.nn.BatchNorm2d) for each in fused.modules())
    torch.testing.assert_close(fused(images), network(images), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "slowed"),
    [
        ("cloudnet", "nothing"),
        ("clouda", "nothing"),
        (f"timm:{TINY}", ("body.conv", "body.bn", "body.layer")),
        ("torchvision:squeezenet1_1", "body.features."),
        ("hmf", "encoder."),
        ("cloudy-net", "encoder."),
        ("own_networks:Both", "body.encoder."),
    ],
)
def test_encoder_rate_never_slows_a_fresh_head(name, slowed):
    network = create_network(name, **SMALL)
    groups = build_optimiser(
        network, TrainingSettings(learning_rate=1, encoder_rate=0.25)
    ).param_groups
    peaks = {each: group["peak"] for group in groups for each in group["params"]}
    for key, each in network.named_parameters():
        assert peaks[each] == (0.25 if key.startswith(slowed) else 1), key


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("clouda", {"classes": 0}, "nothing with no classes"),
        ("clouda", {"classes": 2.5}, "a count or a list"),
        ("clouda", {"classes": ["a", "a"]}, "more than once"),
        ("cloudrev", {}, "No architecture is named 'cloudrev'"),
        ("nowhere:Net", {}, "No module named 'nowhere'"),
        ("os:getcwd", {}, "not a subclass of torch.nn.Module"),
        ("own_networks:FixedHead", {}, r"shape \(2, 1000\) for two images, not \(2, 7\)"),
        ("clouda", {"weather": True}, "takes no weather"),
        ("timm:inception_v3", {"size": 32}, "inception_v3 at 32 px"),
        ("cloudrve", {"sise": 64}, "sise"),
        ("cloudrve", {"classes": "cumulus"}, "a count or a list"),
    ],
)
def test_a_network_that_cant_be_made_says_why(name, options, message):
    with pytest.raises(NephoscopeError, match=message):
        create_network(name, **options)


def test_an_own_class_is_found_in_the_working_folder_and_only_when_named(dataset, tmp_path):
    shutil.copy(REPO / "tests/own_networks.py", tmp_path / "mine.py")

    def command(*arguments):
        program = "from nephoscope.cli.main import main; main()"
        line = sys.executable, "-P", "-c", program, *map(str, arguments)
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    options = (
        "--arch",
        "mine:Plain",
        "--size",
        32,
        "--epochs",
        1,
        "--set",
        "network.options.width=5",
    )
    done = command("train", dataset, "-o", "run", *options)
    assert done.returncode == 0, done.stderr
    card = Analyzer(tmp_path / "run").model.card
    assert (card.arch, card.parameters) == ("mine:Plain", 28 * 5 + 6 * 3)
    with pytest.raises(NephoscopeError, match="--arch mine:Plain"):
        load_network(tmp_path / "run")


def test_python_trains_scores_and_checks_as_the_commands_do(dataset, tmp_path):
    folder = nephoscope.train(
        str(dataset), str(tmp_path / "run"), arch="own_networks:MasksOnly", size=32, epochs=2
    )
    scores = nephoscope.evaluate(dataset, folder)
    assert scores == json.loads(run("evaluate", dataset, "--model", folder, "--json").out)
    assert scores.keys() == nephoscope.Scores.__required_keys__ and scores["type"] is None
    history = json.loads((folder / "run.json").read_text())["history"]
    on_val = nephoscope.evaluate(dataset, folder, "val")["mask"]["pixel_accuracy"]
    assert history[-1]["val_pixel_accuracy"] == pytest.approx(on_val, abs=0.05)
    report = nephoscope.check(dataset)
    assert (report.ok, report.images, report.classes["cumulus"]["train"]) == (True, 36, 9)
    with pytest.raises(NephoscopeError, match="resume"):
        nephoscope.train(dataset, folder)


def test_a_notebook_shows_an_observations_overlay(analyzer, sky, tmp_path):
    sky.image.save(path := tmp_path / "latest.png")
    from_file, from_memory = analyzer.analyze(path), analyzer.analyze(np.asarray(sky.image))
    shown = [Image.open(io.BytesIO(from_file._repr_png_()))]
    Image.new("RGB", sky.image.size, "green").save(path)
    shown += [Image.open(io.BytesIO(each._repr_png_())) for each in (from_file, from_memory)]
    for picture in shown:
        red, _, blue = np.asarray(picture.resize(sky.image.size), int).transpose(2, 0, 1)
        assert (
            np.median((red - blue)[sky.mask == 2]) > 50 > 0 > np.median((red - blue)[sky.mask == 1])
        )
    assert analyzer.analyze(b"no picture")._repr_png_() is None
    assert from_file.without_mask()._repr_png_() is None


def test_a_released_run_loads_and_answers_as_its_model_file():
    network, model = load_network(RELEASED / "finished"), Analyzer(RELEASED / "finished").model
    pixels = np.array(Image.open(RELEASED / "set/cumulus3.png").resize((64, 64)))
    found = network(as_images(torch.from_numpy(pixels[None])))
    for name, logits in model.run(pixels).items():
        np.testing.assert_allclose(found[name][0].detach(), logits, atol=0.02)


@pytest.mark.parametrize("name", ["stopped", "stopped-baseline"])
def test_a_released_checkpoint_resumes(name, tmp_path):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    told = run("train", RELEASED / "set", "-o", folder, "--resume").err
    assert "Epoch 3/3" in told and "Epoch 2/3" not in told
    assert Analyzer(folder).analyze(RELEASED / "set/cumulus3.png").sky_type
    if name == "stopped":  # the same recipe, which the released version ran to its end
        ours, theirs = (
            load_file(e / "weights.safetensors") for e in (folder, RELEASED / "finished")
        )
        for key in (key for key, each in theirs.items() if each.is_floating_point()):
            torch.testing.assert_close(ours[key], theirs[key], atol=5e-3, rtol=0.02)
