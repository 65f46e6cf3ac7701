import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import run

from nephoscope.datasets.dataset import open_dataset
from nephoscope.datasets.duplicates import find_likenesses
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import survey
from nephoscope.errors import DatasetError
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.rendered import render_sky

HALF = np.repeat([[0, 1]], 32, 1).repeat(48, 0).astype(np.uint8)


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path)


def patch(seed):
    return render_sky(0.5, seed, 128).image.crop((32, 32, 96, 80))


def first_mask(folder, **settings):
    dataset = open_dataset(folder, settings)
    sample = dataset.samples[0]
    return dataset.read_mask(sample.mask, load_frame(sample.image))


def plain(folder):
    save(patch(0), folder / "images/a.jpg")
    save(HALF * 255, folder / "masks/a_GT.jpg")


def eiseg(folder):
    save(patch(0), folder / "a.jpg")
    save(HALF, folder / "label/a.png")
    save(HALF * 9, folder / "label/a_pseudo.png")


def cvat(folder):
    save(patch(0), folder / "JPEGImages/a.jpg")
    save(HALF[..., None] * np.uint8([250, 50, 83]), folder / "SegmentationClass/a.png")
    (folder / "labelmap.txt").write_text("# label\nbackground:0,0,0::\nCloud:250,50,83::\n")


def labelme(folder):
    save(patch(0), folder / "a.jpg")
    shape = {"label": "cloud", "shape_type": "rectangle", "points": [[64, 48], [32, 0]]}
    document = {"imageWidth": 64, "imageHeight": 48, "shapes": [shape]}
    (folder / "a.json").write_text(json.dumps(document))


@pytest.mark.parametrize("tool", [plain, eiseg, cvat, labelme])
def test_each_tools_masks_need_no_setting(tmp_path, tool):
    tool(tmp_path)
    assert (first_mask(tmp_path) == HALF + 1).all()


@pytest.mark.parametrize(("low", "high"), [(0, 1), (100, 255)])
def test_unclear_values_are_refused_until_mapped(tmp_path, low, high):
    save(patch(0), tmp_path / "images/a.png")
    save(np.uint8([low, high])[HALF], tmp_path / "masks/a.png")
    with pytest.raises(DatasetError, match=f"{low}, {high}"):
        first_mask(tmp_path)
    assert (first_mask(tmp_path, mask_values=f"{low}=cloud,{high}=clear") == 2 - HALF).all()


def test_a_black_surround_is_never_clear_sky(tmp_path, sky):
    save(sky.image, tmp_path / "images/a.png")
    save(np.uint8(sky.mask == 2) * 255, tmp_path / "masks/a.png")
    assert not (first_mask(tmp_path)[np.asarray(sky.image).max(2) == 0] == 1).any()


def test_mgcd_keeps_its_split_and_gets_a_val_from_train(tmp_path):
    for kind, folder in enumerate(["1_cumulus", "4_clearsky"]):
        for number in range(30):
            split = "train" if number < 20 else "test"
            save(
                patch(100 * kind + number), tmp_path / split / folder / f"{folder}_{number:06}.jpg"
            )
        (tmp_path / "train" / f"{folder}.xlsx").write_bytes(b"PK")
    samples = assign_splits(survey(open_dataset(tmp_path)), SplitSettings())
    assert {each.label for each in samples} == {"cumulus", "clear"}
    assert all((each.split == "test") == ("test" in each.image.parts) for each in samples)
    assert sum(each.split == "val" for each in samples) == 4


@pytest.mark.parametrize("seed", range(3))
def test_no_day_crosses_a_split_unless_random_is_asked_for(tmp_path, seed):
    for index in range(60):
        name = f"202401{1 + index // 6:02}_12{index:02}00.jpg"
        save(patch(index), tmp_path / "ab"[index % 2] / name)
    surveyed = survey(open_dataset(tmp_path))

    def day_splits(**settings):
        samples = assign_splits(surveyed, SplitSettings(seed=seed, **settings))
        assert {each.split for each in samples} == {"train", "val", "test"}
        return len({(each.image.name[:8], each.split) for each in samples})

    assert day_splits() == 10 < day_splits(method="random")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace(",", ";"),
        lambda text: "Our skies\n\n" + text.replace(",", "\t") + "\t\t\t\t\n",
        lambda text: text.replace("image,mask", "Image, MASK").replace(",train", ",Train"),
        lambda text: text.replace("/", "\\"),
    ],
)
def test_a_manifest_from_a_spreadsheet_reads_the_same(dataset, tmp_path, resave):
    copy = shutil.copytree(dataset, tmp_path / "set")
    expected = open_dataset(copy).samples
    (copy / "manifest.csv").write_text(resave((copy / "manifest.csv").read_text()), newline="")
    assert open_dataset(copy).samples == expected


def test_check_counts_classes_and_cover(dataset):
    found = json.loads(run("check", dataset, "--json").out)
    assert found["classes"]["cumulus"] == {"test": 2, "val": 1, "train": 9}
    assert (found["cover"]["0-20%"], found["cover"]["80-100%"], found["faults"]) == (12, 12, {})


def test_faults_fail_check_and_stop_train_before_it_starts(dataset, tmp_path):
    copy = shutil.copytree(dataset, tmp_path / "set")
    (copy / "images/clear5.png").write_bytes(b"\x89PNG")
    shutil.copy(copy / "images/cumulus0.png", copy / "images/cumulus5.png")
    listed = run("check", copy, status=1).out
    assert "clear5.png" in listed and "same picture in train and test" in listed
    assert "Nothing was trained" in run("train", copy, "-o", tmp_path / "run", status=2).err
    assert not (tmp_path / "run").exists()


def test_a_resized_copy_under_another_label_is_found(tmp_path):
    for seed in range(6):
        save(patch(seed), tmp_path / "ab"[seed % 2] / f"{seed}.png")
    copy = patch(0).resize((200, 150))
    ImageDraw.Draw(copy).text((2, 138), "(c)")
    save(copy, tmp_path / "b/copy.jpg")
    warnings = json.loads(run("check", tmp_path, "--json").out)["warnings"]
    assert warnings == {
        "Near-duplicates that disagree in label": ["a/0.png (a) and b/copy.jpg (b)"]
    }


def test_near_duplicates_are_found_among_thousands():
    rng = np.random.default_rng(0)
    originals = rng.integers(40, 200, (3000, 32, 32), np.uint8)
    copies = originals[::10] + rng.integers(0, 8, (300, 32, 32), np.uint8)
    pictures = [*originals, *copies]
    found = find_likenesses(pictures, [each.tobytes() for each in pictures])
    assert [(each.first, each.second) for each in found] == [(10 * i, 3000 + i) for i in range(300)]


def test_check_finds_ccsns_double_filed_photos(data):
    warnings = json.loads(run("check", data / "ccsn", "--json").out)["warnings"]
    assert len(warnings["Near-duplicates that disagree in label"]) > 120
