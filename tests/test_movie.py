"""--movie: a run as a time-lapse."""

import av
import numpy as np
import pytest
from drift import drifting, write_camera, write_frames
from PIL import Image, ImageColor, ImageSequence
from support import rows_in, run

from nephoscope.batch.movie import TimeLapse
from nephoscope.pictures.arrow import ARROW
from nephoscope.pictures.drifting import Deck
from nephoscope.pictures.marks import SUN
from nephoscope.pictures.movie_panel import SIDE
from nephoscope.pipeline.observation import Observation
from nephoscope.products.forecast.forecaster import Outlook

SKY = drifting(Deck(270, 0.004), side=192)


def pictures(path):
    if path.suffix == ".gif":
        return [
            np.asarray(each.convert("RGB")) for each in ImageSequence.Iterator(Image.open(path))
        ]
    with av.open(path) as movie:
        return [frame.to_ndarray(format="rgb24") for frame in movie.decode(video=0)]


def places_of(colour, picture):
    return np.argwhere(abs(picture - np.array(ImageColor.getrgb(colour))).max(2) < 45)


@pytest.mark.parametrize("name", ["day.mp4", "day.gif"])
def test_it_shows_the_sun_the_motion_and_the_curve(tmp_path, name):
    frames = write_frames(SKY, tmp_path / "frames", range(0, 420, 60))
    (frames / "20240606_100230.jpg").touch()
    options = frames, "--camera", write_camera(SKY, tmp_path)
    rows = run("analyze", *options, "--movie", tmp_path / name, status=1).rows
    assert rows == run("analyze", *options, status=1).rows
    first, *_, last = shown = pictures(tmp_path / name)
    assert len(shown) == 8 and not len(places_of(ARROW, first))
    down, across = np.ptp(places_of(ARROW, last), axis=0)
    assert across > 4 * down
    sun = np.array([rows[-1]["sun_y"], rows[-1]["sun_x"]], float) * SIDE / 192
    assert np.median(places_of(SUN, last), 0) == pytest.approx(sun, abs=8)
    curves = [len(places_of("#7fb8ff", each[330:540, SIDE : SIDE + 370])) for each in (first, last)]
    assert curves[1] > curves[0] + 40


@pytest.mark.parametrize("leads", [(5,), (2, 5, 10, 15), range(1, 61)])
def test_up_to_four_leads_are_written_out(leads):
    sky = Observation(outlooks=dict.fromkeys(leads, Outlook(0.5, 0.5)))
    picture = np.asarray(TimeLapse(None).picture(sky, None))
    inked = np.unique(places_of("#f0f3f7", picture[110:, SIDE + 150 :])[:, 0])
    assert (np.diff(inked) > 5).sum() + 1 == min(len(leads), 4)


def test_it_needs_no_profile_or_times(tmp_path, sky):
    for index in range(3):
        sky.image.resize((301, 201)).save(tmp_path / f"{index}.png")
    run("analyze", tmp_path, "--movie", tmp_path / "day.mp4")
    assert len(pictures(tmp_path / "day.mp4")) == 3


def test_it_is_whole_after_a_resume_and_is_neither_replaced_nor_analysed(frames):
    movie, output = frames / "sky.mp4", ("-o", frames / "rows.csv")
    run("analyze", *sorted(frames.iterdir())[:4], *output, "--movie", movie)
    assert "--overwrite" in run("analyze", frames, "--movie", movie, status=2).err
    run("analyze", frames, *output, "--movie", movie, "--resume")
    assert len(pictures(movie)) == len(rows_in(frames / "rows.csv")) == 6
    assert ".mp4 or .gif" in run("analyze", frames, "--movie", frames / "a.avi", status=2).err
