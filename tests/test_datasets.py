import io
import json
import os
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from support import NEPHOSCOPE, run

from nephoscope.datasets.dataset import open_dataset
from nephoscope.datasets.duplicates import find_likenesses
from nephoscope.datasets.splits import SplitSettings, assign_splits
from nephoscope.datasets.survey import survey
from nephoscope.errors import DatasetError
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import mask_png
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


def test_a_folder_beside_the_splits_is_not_dropped_in_silence(tmp_path):
    for seed, name in enumerate(["train/a", "train/b", "test_set/a"]):
        save(patch(seed), tmp_path / name / "0.png")
    (tmp_path / "notes").mkdir()
    warnings = json.loads(run("check", tmp_path, "--json").out)["warnings"]
    assert warnings == {"Folders left out, as they are no split": ["test_set"]}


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


def voc(folder, names, mask, masks="SegmentationClass"):
    save(patch(0), folder / "JPEGImages/a.jpg")
    image = Image.fromarray(mask)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [9, 9, 99] * 253)
    save(image, folder / masks / "a.png")
    (folder / "class_names.txt").write_text("\n".join(names))


@pytest.mark.parametrize("masks", ["SegmentationClass", "SegmentationClassPNG"])
@pytest.mark.parametrize("first", [[], ["__ignore__"]])
def test_labelmes_voc_export_is_read_by_its_class_names(tmp_path, masks, first):
    mask = 2 - HALF
    mask[0], mask[1] = 0, 255
    voc(tmp_path, [*first, "_background_", "cloud", "sky"], mask, masks)
    (tmp_path / "SegmentationClass").mkdir(exist_ok=True)
    found = first_mask(tmp_path)
    assert (found[2:] == HALF[2:] + 1).all() and (found[:2] == 255).all()


def test_class_names_that_we_dont_know_are_refused_until_mapped(tmp_path):
    voc(tmp_path, ["_background_", "nube", "cielo"], 2 - HALF)
    with pytest.raises(DatasetError, match=r"nube +#800000 +50.0%"):
        first_mask(tmp_path)
    for mapping in ("nube=cloud,cielo=clear", "1=cloud,2=clear"):
        assert (first_mask(tmp_path, mask_values=mapping) == HALF + 1).all()


def test_eisegs_own_names_say_what_1_is(tmp_path):
    save(patch(0), tmp_path / "a.jpg")
    save(HALF + 1, tmp_path / "label/a.png")
    (tmp_path / "label/autosave_label.txt").write_text("1 cloud 53 119 181\n2 clear sky 9 9 9\n")
    assert (first_mask(tmp_path) == 2 - HALF).all()


def test_class_numbers_in_a_jpeg_are_never_all_clear(tmp_path):
    save(patch(0), tmp_path / "a.jpg")
    save(HALF, tmp_path / "label/a.jpg")
    assert (first_mask(tmp_path) == HALF + 1).all()
    save(HALF * 38, tmp_path / "label/a.jpg")
    assert "save others as PNG" in run("check", tmp_path, status=1).out


def repainted(folder, mode, colour, blur=0.0):
    """Our mask with a stroke from (8, 8) to (24, 24), which crosses no sky and clear."""
    mask = HALF + 1
    mask[:16] = 0
    image = Image.open(io.BytesIO(mask_png(mask))).convert("RGB")
    stroke = Image.new("L", image.size)
    stroke.paste(255, (8, 8, 24, 24))
    image.paste(colour, stroke.filter(ImageFilter.GaussianBlur(blur)))
    save(patch(0), folder / "images/a.jpg")
    save(image.quantize() if mode == "P" else image.convert(mode), folder / "masks/a.png")
    mask[8:24, 8:24] = 2
    return mask


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
@pytest.mark.parametrize(("white", "blur"), [((250, 250, 245), 0), ((255, 255, 255), 0.6)])
def test_our_masks_open_after_a_paint_program(tmp_path, mode, white, blur):
    expected = repainted(tmp_path, mode, white, blur)
    assert (first_mask(tmp_path) == expected).all()


@pytest.mark.parametrize("colour", ["#ff0000", "#808080"])
def test_a_stroke_in_a_strange_colour_is_named(tmp_path, colour):
    repainted(tmp_path, "RGB", colour)
    assert f"{colour} (8.3%)" in run("check", tmp_path, status=1).out


def test_spellings_of_one_label_are_one_class(tmp_path):
    for seed, name in enumerate(["épais", "e\u0301pais", "Épais", "fin", "Fin"]):
        save(patch(seed), tmp_path / name / f"{seed}.png")
    labels = Counter(each.label.lower() for each in open_dataset(tmp_path).samples)
    assert labels == {"épais": 3, "fin": 2}
    assert len(json.loads(run("check", tmp_path, "--json").out)["classes"]) == 2


@pytest.mark.parametrize("manifest", [False, True])
def test_check_works_in_an_ascii_locale(tmp_path, manifest):
    save(patch(0), tmp_path / "e\u0301pais/ne\u0301.png")
    if manifest:
        (tmp_path / "manifest.csv").write_bytes("image,label\népais/né.png,épais".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    said = subprocess.check_output([*NEPHOSCOPE, "check", tmp_path], env=os.environ | locale)
    assert rb"\xe9pais" in said and b"No faults" in said


def test_masks_may_lie_beside_their_images(dataset, tmp_path):
    (folder := tmp_path / "train").mkdir()
    for name in ("cumulus0", "cumulus1"):
        shutil.copy(dataset / f"images/{name}.png", folder / f"{name}.png")
        shutil.copy(dataset / f"masks/{name}.png", folder / f"{name}_mask.png")
    pairs = [(each.image.stem, each.mask.stem) for each in open_dataset(tmp_path).samples]
    assert pairs == [("cumulus0", "cumulus0_mask"), ("cumulus1", "cumulus1_mask")]
