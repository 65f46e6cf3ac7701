import json
import re
import shutil
import subprocess
import sys

import pytest
import tiny_encoder
from made_weather import made_mgcd
from support import REPO, free_port, rows_in, run, train_tiny

from nephoscope.experiments.trials import plan
from nephoscope.training.data.corpus import gather
from nephoscope.training.progress import Silence
from nephoscope.training.recipe import read_recipe
from nephoscope.training.run import train_on
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import complete_recipe

RECIPE = """
network.size = 32
training = { epochs = 3, min_epoch_images = 200 }
[compare]
seeds = [0, 1]
learning_rates = [1e-9, 0.05, 1e30]
[variants]
"Red/blue".network.arch = "red-blue"
Plain.network.arch = "own_networks:Viewing"
"""


def test_compare_searches_tabulates_and_goes_on_where_it_stopped(dataset, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE)
    command = "compare", recipe, dataset, "-o", (out := tmp_path / "out")
    told = run(*command).err
    assert told.count("Epoch 3/3") == 3 and "diverged" in told  # the best attempt is seed 0's run
    assert {each.name for each in (out / "plain").iterdir()} == {"search.json", "seed-0", "seed-1"}
    search = json.loads((out / "plain/search.json").read_text())
    assert search["chosen"] == 0.05 and search["val"][0] < search["val"][1]
    second = RunFolder(out / "plain/seed-1").stored_recipe()["training"]
    assert (second["learning_rate"], second["seed"]) == (0.05, 1)

    shutil.rmtree(out / "red-blue/seed-1")
    again = run(*command).err
    assert again.count("finished already") == 3 and "Search" not in again
    threshold, network = rows_in(out / "table.csv")
    for name in ("pixel_accuracy", "mpa", "paper_miou"):
        assert float(threshold[f"made {name}"]) > 70
    for name in ("top1", "precision", "recall", "specificity", "one_vs_rest_accuracy"):
        assert float(network[f"made {name}"]) > 40
    assert (threshold["made pixel_accuracy sd"], threshold["made top1"]) == ("0.0", "")
    assert (threshold["learning rate"], network["learning rate"]) == ("", "0.05")
    assert (out / "curves.png").exists()
    changed = run(*command, "--set", "compare.learning_rates=[0.1]", status=2)
    assert "compare.learning_rates was" in changed.err


def relisted(dataset, folder, pattern, replacement):
    manifest = shutil.copytree(dataset, folder / "set") / "manifest.csv"
    manifest.write_text(re.sub(pattern, replacement, manifest.read_text()))
    return manifest.parent


@pytest.mark.parametrize(
    ("change", "setting", "message"),
    [
        ((",test", ",val"), "split.seed=0", "'Red/blue' is scored on test images with masks"),
        (
            (r"png,\w+(,.*,test)", r"png,\1"),
            "split.seed=0",
            "'Plain' is scored on test images with types",
        ),
        ((",val", ",train"), "split.val=0", "No 'val' image"),
        (("", ""), "variants.Late.network.arch=nothing", "No architecture is named"),
    ],
)
def test_what_would_stop_any_variant_stops_compare_before_training(
    dataset, tmp_path, change, setting, message
):
    (recipe := tmp_path / "recipe.toml").write_text(
        RECIPE.replace("own_networks:Viewing", "clouda")
    )
    command = "compare", recipe, relisted(dataset, tmp_path, *change), "-o", tmp_path / "out"
    assert message in " ".join(run(*command, "--set", setting, status=2).err.split())
    assert not (tmp_path / "out").exists()


def test_the_remedy_for_a_set_without_test_images_works(dataset, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE.replace("Plain", "#"))
    command = (
        "compare",
        recipe,
        relisted(dataset, tmp_path, ",test", ",val"),
        "-o",
        tmp_path / "out",
    )
    remedy = re.findall(r"--set\s+\S*\w", run(*command, status=2).err)
    run(*command, *" ".join(remedy).split(), "--set", "compare.seeds=[0]")
    assert rows_in(tmp_path / "out/table.csv")[0]["set miou"]


def test_neighbours_cannot_go_on_from_a_model(dataset, types_only, tmp_path):
    told = run("train", dataset, "--init", types_only, "-o", tmp_path, status=2).err
    assert "can't go on from a model" in " ".join(told.split())


def test_test_images_that_the_first_model_saw_stop_compare(dataset, tmp_path):
    first = train_tiny(dataset, tmp_path / "first", "--arch", "red-blue")
    (recipe := tmp_path / "recipe.toml").write_text(f"[variants.Again]\ninit = '{first}'")
    swapped = relisted(
        dataset, tmp_path, ",(test|val)", lambda m: ",val" if m[1] == "test" else ",test"
    )
    told = run("compare", recipe, swapped, "-o", tmp_path / "out", status=2).err
    assert "would have seen every test image" in " ".join(told.split())
    assert not (tmp_path / "out").exists()


def test_an_ablation_shares_one_search_and_a_stated_rate_stays(tmp_path):
    values = {
        "compare": {"seeds": [0], "learning_rates": [1e-3, 1e-4], "search_on": "b"},
        "variants": {"a": {}, "b": {}, "c": {"training": {"learning_rate": 0.5}}},
    }
    a, b, c = plan(values, tmp_path, "")
    assert (a.search, b.search.variant, c.search) == (b.search, "b", None)


@pytest.fixture(scope="module")
def mgcd(tmp_path_factory):
    return made_mgcd(tmp_path_factory.mktemp("sets") / "MGCD")


def paper_recipes():
    """Every variant of every paper recipe; one that several share is given once."""
    found = {}
    for path in sorted(REPO.glob("recipes/papers/*.toml")):
        values = read_recipe(path)
        several = "variants" in values
        recipes = (
            [t.recipe for t in plan(values, REPO / "none", path) if not t.seed]
            if several
            else [complete_recipe(values)]
        )
        for each in recipes:
            case = pytest.param(each, id=f"{path.stem} {each.name or ''}".strip())
            found.setdefault(each.model_dump_json(exclude={"name"}), case)
    return list(found.values())


@pytest.mark.parametrize("recipe", paper_recipes())
def test_each_paper_recipe_takes_a_step_on_mgcds_tree(recipe, mgcd, tmp_path, monkeypatch):
    """Small, and without the gigabytes of a checkpoint, as VGG16 and ViT-L are among them."""
    monkeypatch.setattr("nephoscope.training.checkpoint.Checkpoint.save", lambda *_: None)
    values = recipe.model_dump()
    values["network"] |= {"pretrained": False, "size": 80 if "incep" in recipe.network.arch else 64}
    values["training"] |= {"epochs": 1, "batch_size": 8}
    recipe, folder = complete_recipe(values), RunFolder(tmp_path)
    train_on(gather([mgcd], recipe.datasets, recipe.split), recipe, folder, Silence(), export=False)
    if recipe.network.arch != "heinle-knn":
        (epoch,) = folder.record()["history"]
        assert epoch["loss"] > 0 and "val_top1" in epoch


def test_hmf_takes_mgcds_four_readings(mgcd, tmp_path):
    tiny = f"network.hmf.encoder={tiny_encoder.NAME}", "network.pretrained=false"
    options = "--arch", "hmf", "--size", 32, "--epochs", 1, "--set", tiny[0], "--set", tiny[1]
    told = run("train", mgcd, "-o", tmp_path, *options).err
    assert "Weather readings: temperature, humidity, pressure, wind_speed" in told
    scores = json.loads(run("evaluate", mgcd, "--model", tmp_path, "--json").out)
    assert (scores["frames"], scores["frames_without_weather"]) == (7, 0)


def test_two_processes_search_together(dataset, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(RECIPE.replace('"Red/blue"', "#"))
    launcher = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2
    address = "--master-addr", "127.0.0.1", "--master-port", free_port()
    job = "-m", "nephoscope", "compare", recipe, dataset, "-o", tmp_path / "out"
    command = list(map(str, (*launcher, *address, *job)))
    done = subprocess.run(command, cwd=REPO / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (row,) = rows_in(tmp_path / "out/table.csv")
    assert (row["seeds"], row["learning rate"]) == ("2", "0.05")
