"""Adapting keeps what the labels say nothing about, learns from strokes, and is judged fairly."""

import json

import numpy as np
import pytest
from support import rows_in, run

from nephoscope import Analyzer
from nephoscope.datasets.splits import SplitSettings
from nephoscope.inference.judgement import FrameScore, Judgement
from nephoscope.inference.model import Model
from nephoscope.pictures.overlay import mask_png
from nephoscope.pictures.rendered import render_sky
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED
from nephoscope.training.adapting.judgement import judge_adapting
from nephoscope.training.adapting.spreading import GUESSED_CLEAR, GUESSED_CLOUD, spread
from nephoscope.training.data.corpus import gather
from nephoscope.training.run_folder import RunFolder
from nephoscope.training.start import complete_recipe

SIDE = 192
FIFTH = SplitSettings(val=0.2, test=0)


def labelled_set(folder, frames):
    """`frames` are (picture, mask, what was painted of it); the last two may be None."""
    for part in ("images", "masks", "painted"):
        (folder / part).mkdir(parents=True)
    (folder / "dataset.toml").write_text('mask_values = "0=no_sky,1=clear,2=cloud,255=unlabelled"')
    for index, (picture, *masks) in enumerate(frames):
        picture.save(folder / f"images/{index}.png")
        for part, mask in zip(("masks", "painted"), masks, strict=True):
            if mask is not None:
                (folder / f"{part}/{index}.png").write_bytes(mask_png(mask))
    return folder


def stripes(mask):
    """Three thin strokes across it."""
    strokes = np.full_like(mask, UNLABELLED)
    for row in (50, 95, 140):
        strokes[row : row + 4, 25:-25] = mask[row : row + 4, 25:-25]
    return strokes


def agreement(analyzer, sky):
    return np.mean(analyzer.analyze(sky.image).draw_mask((SIDE, SIDE)) == sky.mask)


def odd_night(seed):
    """From a sensor whose clouds are darker than its sky."""
    sky = render_sky(0.5, seed, SIDE, cells=4, night=True)
    swapped = np.array([NO_SKY, CLOUD, CLEAR], np.uint8)[sky.mask]
    return type(sky)(sky.image, swapped)


def test_strokes_on_nights_teach_the_nights_and_leave_the_days(analyzer, tmp_path):
    nights = [(sky.image, stripes(sky.mask), None) for sky in map(odd_night, range(10))]
    days = [(render_sky(seed % 5 / 5, seed, SIDE).image, None, None) for seed in range(20, 25)]
    folder = labelled_set(tmp_path / "set", nights + days)
    told = run("train", folder, "--init", "bundled", "-o", tmp_path / "run", "--epochs", 15).err
    adapted, night, day = Analyzer(tmp_path / "run"), odd_night(50), render_sky(0.4, 51, SIDE)
    assert agreement(adapted, night) > agreement(analyzer, night) + 0.25
    assert agreement(adapted, day) > agreement(analyzer, day) - 0.02
    assert f"is better. Use it with --model {tmp_path / 'run'}" in told
    set_aside = [
        row["image"] for row in rows_in(tmp_path / "run/split.csv") if row["split"] == "val"
    ]
    assert [each.image for each in Judgement.load(tmp_path / "run").frames] == set_aside


def test_only_frames_that_a_person_painted_are_set_aside_and_only_those_pixels_count(
    analyzer, tmp_path
):
    skies = [odd_night(seed) for seed in range(15)]
    own = [analyzer.analyze(sky.image).draw_mask((SIDE, SIDE)) for sky in skies]
    blank = np.full((SIDE, SIDE), UNLABELLED, np.uint8)
    # Where the model says sky, a stroke says no sky. All the rest is the model's own answer.
    strokes = [np.where(stripes(mask) % UNLABELLED > 0, NO_SKY, blank) for mask in own]
    frames = [
        *((skies[i].image, np.minimum(own[i], strokes[i]), strokes[i]) for i in range(5)),
        *((skies[i].image, own[i], blank) for i in range(5, 10)),
        *((skies[i].image, None, None) for i in range(10, 15)),
    ]
    corpus = gather([labelled_set(tmp_path / "set", frames)], {}, FIFTH, adapting=True)
    (aside,) = corpus.split("val")
    assert int(aside.image.stem) < 5
    model = Model.load("bundled")
    judgement = judge_adapting(model, model, "bundled", corpus)
    assert judgement.means("mask") == (0, 0, 1)


def judged(scores, of="mask", day=None):
    frames = [
        FrameScore(image=str(index), of=of, before=before, after=after, day=day)
        for index, (before, after) in enumerate(scores)
    ]
    return Judgement(init="runs/old", frames=frames)


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ([(1, 0.902)], "no better. Keep the model that you have (runs/old)"),
        ([(1, 1), (1, 0.999)], "no better"),
        ([(0.9, 0.87)] * 40, "no better"),
        ([(0.9, 0.9004)], "can't tell"),
        ([(0.5, 0.9), (0.9, 0.8)], "can't tell"),
        ([(0.86, 0.852)] * 4, "Try the adapted one with --model runs/new"),
        ([(0.9, 0.8)], "lean to the earlier one. Keep the model that you have"),
        ([(0.86, 0.88)] * 4, "can't tell"),
        ([(0.5, 0.9), (0.6, 0.9)], "is better. Use it with --model runs/new"),
        ([], "nothing shows that the adapted model is better. Keep the model"),
    ],
)
def test_the_judgement_says_which_model_to_use(scores, words):
    assert words in judged(scores).describe("runs/new")[-1]


def test_one_days_frames_or_a_few_types_prove_little():
    assert judged([(0.8, 0.9)] * 6).verdict == "better"
    assert judged([(0.8, 0.9)] * 6, day="2024-06-28").verdict == "can't tell"
    assert judged([(0, 1)], "type").verdict == judged([(1, 1)] * 4, "type").verdict == "can't tell"
    assert judged([(0, 1)] * 6, "type").verdict == "better"


def test_four_frames_seldom_speak_against_a_model_that_is_better():
    gains = np.random.default_rng(0).normal(0.025, 0.06, (1000, 4))
    verdicts = [judged([(0.86, 0.86 + gain) for gain in four]).verdict for four in gains]
    assert np.mean(gains.mean(1) < 0) > 0.15 and verdicts.count("no better") < 10


def test_strokes_are_spread_by_colour_and_stay_as_they_were_painted():
    sky = render_sky(0.5, 3, SIDE)
    strokes, is_sky = stripes(sky.mask), sky.mask != NO_SKY
    undecided = np.zeros((SIDE, SIDE), np.float32)
    guessed = spread(np.asarray(sky.image), strokes, np.where(is_sky, 5, -5), undecided)
    painted = strokes != UNLABELLED
    assert (guessed[painted] == strokes[painted]).all()
    cloudy = guessed > (GUESSED_CLEAR + GUESSED_CLOUD) / 2
    assert np.mean((cloudy == (sky.mask == CLOUD))[is_sky & ~painted]) > 0.9


def test_a_run_from_before_the_hold_resumes_without_one(tmp_path):
    recipe = complete_recipe({"init": "bundled"}).model_dump(mode="json")
    assert recipe["training"].pop("hold") > 0
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, "recipe": recipe}))
    folder = RunFolder(tmp_path)
    resumed = complete_recipe(folder.stored_recipe())
    folder.check_usable(resumed, resume=True)
    assert resumed.training.hold == 0
