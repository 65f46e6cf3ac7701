import shutil

import pytest
from support import run

from nephoscope.frames.byproducts import Byproducts
from nephoscope.pictures.overlay import encoded

CAMERA = "ccd_49e24657-c476-4488-85ff-91bed9eae2e2"
HOUR = "20240628/night/28_23"
STAMP = "ccd1_20240628_230000"
#: Each tree's frames, and its by-products.
TREES = {
    "allsky": (
        ["images/20240628/image-20240628230000.jpg"],
        [
            "images/20240628/thumbnails/image-20240628230000.jpg",
            "images/20240628/keogram/keogram-20240628.jpg",
            "images/20240628/startrails/startrails-20240628.jpg",
            "images/20240628/allsky-20240628.mp4",
            "darks/25.jpg",
            "config/overlay/images/compass.png",
            "tmp/image.jpg",
            "tmp/current_images/image.jpg",
        ],
    ),
    "indi-allsky": (
        [f"{CAMERA}/exposures/{HOUR}/{STAMP}.jpg"],
        [
            "latest.jpg",
            "panorama.jpg",
            "mask_base.png",
            "circular_display.jpg",
            "darks/dark_ccd1_16bit_15s_gain100_bin1_20c_20240101_120000.fit",
            f"export/{CAMERA}/{HOUR}/raw_{STAMP}.png",
            f"{CAMERA}/fits/{HOUR}/ccd1_20240628_230015.fit",
            f"{CAMERA}/panoramas/{HOUR}/panorama_{STAMP}.jpg",
            f"{CAMERA}/thumbnails/{HOUR}/0b1f.jpg",
            f"{CAMERA}/realtime_keogram.jpg",
            f"{CAMERA}/timelapse/20240628/allsky-startrail_ccd1_20240628_night.jpg",
            f"{CAMERA}/timelapse/20240628/allsky-timelapse_ccd1_20240628_night.mp4",
        ],
    ),
    "earlier indi-allsky": ([f"{CAMERA}/{HOUR}/{STAMP}.jpg"], [f"{CAMERA}/{HOUR}/{STAMP}.fit"]),
    "twins": ([f"{STAMP}.jpg"], [f"fits/{STAMP}.fit", f"{STAMP}.jpg.part"]),
    "only FITS": ([f"{CAMERA}/fits/{HOUR}/{STAMP}.fit"], ["mask_base.png"]),
    "a lone picture": (["image.jpg"], []),
    "only timelapses": (["allsky-20240628.mp4", "timelapse/20240629.mp4"], []),
    "a user's own": (
        [
            f"{STAMP}.jpg",
            "fits/ccd1_20240629_230000.fit",
            "export/20240630_120000.jpg",
            "dark-site/a.jpg",
            "temp/a.jpg",
            "timelapse/timelapse_0001.jpg",
            "startrails/DSC_0001.jpg",
            "Thumba/northumberland.jpg",
            "panorama_20240628_1530.jpg",
        ],
        [],
    ),
}


def made_tree(folder, paths, content=b""):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


@pytest.mark.parametrize("tree", TREES)
def test_only_by_products_are_told_as_such(tree, tmp_path):
    frames, others = TREES[tree]
    paths = frames + others
    for told in (Byproducts.in_folder(made_tree(tmp_path, paths)), Byproducts.among(lambda: paths)):
        assert [path for path in paths if not told.kind(path)] == frames


def test_a_live_tree_is_looked_at_afresh(tmp_path):
    told = Byproducts.in_folder(made_tree(tmp_path, ["fits/a.fit", "logs/a.txt"]), live=True)
    assert told.kind("fits/a.fit") is None
    made_tree(tmp_path, ["day/b.jpg"])
    assert told.kind("fits/a.fit") == "raw copies"


@pytest.mark.parametrize("tree", ["allsky", "indi-allsky"])
@pytest.mark.parametrize("form", ["folder", "glob", "zip", "gztar", "url"])
def test_each_instant_gets_one_row_and_the_rest_is_counted(tree, form, sky, tmp_path):
    (frame,), others = TREES[tree]
    folder = made_tree(tmp_path / "tree", [frame, *others], encoded(sky.image, "JPEG"))
    source = {"folder": folder, "glob": folder / "**/*.*", "url": f"file://{folder}"}.get(form)
    ran = run("analyze", source or shutil.make_archive(tmp_path / "a", form, folder))
    assert [row["path"].endswith(frame) for row in ran.rows] == [True]
    assert f"passed over: {len(others)} (" in ran.err and "keograms 1" in ran.err


def test_what_is_named_outright_is_analysed(sky, tmp_path):
    made_tree(tmp_path, ["a/thumbnails/b.jpg", "a/startrails.jpg"], encoded(sky.image, "JPEG"))
    for source in ("a/startrails.jpg", "a/thumbnails", "a/thumbnails/b.jpg", "*/thumbnails/*"):
        assert len(run("analyze", tmp_path / source).rows) == 1
    assert "thumbnails 1" in run("analyze", tmp_path, status=2).err


@pytest.mark.parametrize("form", ["folder", "zip"])
def test_waste_bins_and_snapshots_double_no_frame(form, sky, tmp_path):
    kept = ["", "#recycle/", "@Recycle/", "$RECYCLE.BIN/S-1/", "#snapshot/GMT+01/"]
    paths = [f"{each}{STAMP}.jpg" for each in kept]
    folder = made_tree(tmp_path / "nas", paths, encoded(sky.image, "JPEG"))
    source = folder if form == "folder" else shutil.make_archive(tmp_path / "a", form, folder)
    assert len(run("analyze", source).rows) == 1
