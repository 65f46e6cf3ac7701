"""The bundled model: on drawn pictures anywhere, and on real frames where they are present."""

import json

import numpy as np
import pytest
from drift import DAY, NIGHT, after, drifting
from PIL import Image, ImageDraw
from support import rows_in, run

from nephoscope.inference.card import CARD_KEY, parse_card
from nephoscope.inference.model import BUNDLED
from nephoscope.pictures.drifting import Deck
from nephoscope.pictures.rendered import render_sky


def test_it_is_small_and_names_its_training_sets(analyzer):
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 25e6
    sets = {each.name: each.terms for each in analyzer.model.card.training_sets}
    assert sets.keys() == {"wsiseg", "lenghusky8", "ccsn", "arm-tsi", "nights"} and all(
        sets.values()
    )


@pytest.mark.parametrize(
    ("paper", "ink"), [("black", "white"), ("grey", "yellow"), ("navy", "red")]
)
def test_a_status_card_has_no_sky(analyzer, paper, ink):
    card = Image.new("RGB", (640, 480), paper)
    ImageDraw.Draw(card).text((320, 240), "No signal\nfrom camera", ink, anchor="mm", font_size=60)
    assert analyzer.analyze(card).status == "no_sky"


@pytest.mark.parametrize("grey", [50, 80, 110, 150, 200])
def test_a_flat_grey_overcast_is_cloud(analyzer, grey):
    rng = np.random.default_rng(0)
    pixels = grey + np.linspace(-4, 4, 640)[:, None] + rng.normal(0, 2, (480, 640, 3))
    assert analyzer.analyze(pixels.astype(np.uint8)).cloud_cover > 0.9


def test_a_night_has_a_type_only_when_it_is_clear(analyzer):
    clear, cloudy = (analyzer.analyze(render_sky(c, 1, night=True).image) for c in (0, 0.6))
    assert (clear.daylight, clear.sky_type) == (False, "clear")
    assert not cloudy.daylight and (cloudy.sky_type, cloudy.confidence) == (None, None)
    assert cloudy.cloud_cover == pytest.approx(0.6, abs=0.15)


def test_a_small_circle_in_a_wide_frame_with_text_keeps_its_cover(analyzer, sky):
    frame = Image.new("RGB", (1280, 720))
    frame.paste(sky.image, (400, 130))
    ImageDraw.Draw(frame).text((20, 20), "2024-06-28 15:30\nExposure 1/800", font_size=30)
    found = analyzer.analyze(frame)
    assert found.cloud_cover == pytest.approx(0.4, abs=0.1)
    assert not found.mask[:, :350].any()


@pytest.mark.parametrize(("folder", "allowed"), [("wild", 1), ("strangers", 5)])
def test_frames_from_other_cameras(data, analyzer, folder, allowed):
    misses, lights = [], []
    for wanted in rows_in(data / folder / "expected.csv"):
        found = analyzer.analyze(data / folder / wanted["image"])
        right = wanted["expect"] in ("readable", found.status)
        if right and wanted["expect"] == "ok":
            right = float(wanted["cover_min"]) <= found.cloud_cover <= float(wanted["cover_max"])
            assert found.cloud_cover >= 0.3 or float(wanted["cover_min"]) < 0.7
        misses += [wanted["image"]] * (not right)
        if wanted.get("light") in ("day", "night"):
            lights.append(
                None if found.daylight is None else found.daylight == (wanted["light"] == "day")
            )
    assert len(misses) <= allowed, misses
    assert lights.count(False) <= 1 and lights.count(None) <= 5


def test_a_wet_dome_is_obscured_and_gets_no_type(data, analyzer):
    for name in ("i4liKgPw.jpeg", "AllSkEyeLatest.jpg"):
        found = analyzer.analyze(data / "strangers/umd-masn" / name)
        assert (found.lens_obscured, found.sky_type) == (True, None)


def test_a_thumbnail_is_too_small_to_show_what_is_on_the_lens(data, analyzer):
    found = analyzer.analyze_many([data / "wild/skippd/cloudy_day_demo_1.gif"])
    assert {each.lens_obscured for each in found} == {None}


def test_no_spoilt_frame_gets_a_confident_wrong_answer(data, analyzer):
    for found in analyzer.analyze_many([data.parent / "faults/frames"]):
        overcast = "overcast" in found.path and (found.cloud_cover or 0) > 0.85
        assert found.status == "no_sky" or found.lens_obscured or overcast, found.path


def test_an_overcast_with_no_white_balance_is_cloud(analyzer):
    raw = np.asarray(render_sky(1, 4, 384).image) * [0, 0.9, 0.8]
    assert analyzer.analyze(raw.astype(np.uint8)).cloud_cover > 0.8


@pytest.mark.parametrize("start", [DAY, NIGHT])
def test_a_smooth_cloud_with_a_sharp_edge_is_not_on_the_lens(analyzer, start):
    sky = drifting(Deck(250, 0.003, seed=3), start=start)
    for time in after(sky, [0, 300]):
        found = analyzer.analyze(sky.frame(time))
        assert (
            found.lens_obscured is False and found.mask[64:192, 64:192].astype(bool).mean() > 0.95
        )


def test_a_card_from_the_first_release_loads_without_its_flat_grey_rule(analyzer):
    values = analyzer.model.card.model_dump()
    values["rules"]["flat_grey_is_overcast"] = True
    assert parse_card({CARD_KEY: json.dumps(values)}, "") == analyzer.model.card


@pytest.mark.parametrize("name", ["wsiseg", "lenghusky8", "ccsn"])
def test_its_cards_scores_are_what_evaluate_gives(data, analyzer, name):
    mapping = ["--mask-values", name] * (name != "ccsn")
    scores = json.loads(run("evaluate", data / name, "--split", "val", "--json", *mapping).out)
    measured = (scores["type"] or {}) | (scores["mask"] or {})
    stated = analyzer.model.card.scores[name]
    assert {key: measured[key] for key in stated} == pytest.approx(stated, abs=0.01)


def test_real_frames_keep_their_cover_in_any_format(data, analyzer, tmp_path):
    for path in sorted((data / "wsiseg/whole sky images").iterdir())[:8]:
        with Image.open(path) as image:
            image.save(tmp_path / "a.bmp")
            image.save(tmp_path / "a.webp", quality=95)
            image.convert("CMYK").save(tmp_path / "a.jpg", quality=95)
        covers = [each.cloud_cover for each in analyzer.analyze_many([tmp_path])]
        assert covers == pytest.approx([analyzer.analyze(path).cloud_cover] * 3, abs=0.02)
