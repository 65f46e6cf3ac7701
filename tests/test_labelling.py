"""`nephoscope label`: the frames that it picks, the dataset that it keeps, and its guards."""

import io
import json
import shutil
import signal
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from labelled import labelling
from PIL import Image
from support import rows_in, run

from nephoscope import Camera
from nephoscope.calibration.by_clicks import bodies_up, orient_by_clicks
from nephoscope.calibration.calibrate import rim_of
from nephoscope.datasets.dataset import open_dataset
from nephoscope.frames.decode import load_frame
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.circle import Circle
from nephoscope.geometry.directions import separation, unit_vectors
from nephoscope.geometry.site import Site
from nephoscope.labelling.edits import Stroke
from nephoscope.labelling.fill import flood
from nephoscope.labelling.folder import LabelFolder
from nephoscope.labelling.stocking import stock
from nephoscope.pictures.rendered import render_sky
from nephoscope.pictures.starry import render_day
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED

SITE = Site(latitude=48.2, longitude=16.4)
MORNING, NIGHT = (datetime(2024, 6, 28, hour, tzinfo=UTC) for hour in (7, 23))
SKY = unit_vectors(np.arange(0, 360, 30), np.array([[25], [60]])).reshape(-1, 3)
NO_TORCH = "import sys; sys.modules['torch'] = None; from nephoscope.cli.main import main; main()"


def stocked(sources, dataset, analyzer, count):
    with LabelFolder.opened(dataset) as folder:
        stock(folder, [str(each) for each in sources], analyzer, count, print, lambda i, *_: i)
        return folder


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_the_few_nights_and_overcasts_among_many_fine_days_are_chosen(analyzer, tmp_path):
    (source := tmp_path / "frames").mkdir()
    for index in range(30):
        render_sky(0, index, 96).image.save(source / f"fine{index}.jpg")
    render_sky(1, 1, 96).image.save(source / "overcast.jpg")
    render_sky(0.4, 2, 96).image.save(source / "broken.jpg")
    render_sky(0.4, 3, 96, night=True).image.save(source / "night.jpg")
    Image.new("RGB", (96, 96), "red").save(source / "blank.jpg")
    (source / "torn.jpg").write_bytes(b"\xff\xd8\xff")
    # The dataset lies among the frames, and must not be chosen from.
    names = {each.name for each in stocked([source], source / "set", analyzer, 4).frames}
    assert names > {"overcast", "broken", "night"}
    more = stocked([source], source / "set", analyzer, 50).frames
    assert len({each.source for each in more}) == len(more) == 33
    assert all(each.source == str(source / each.file) for each in more)


def test_frames_of_any_source_are_copied_in_as_they_are_analysed(analyzer, sky, tmp_path):
    (source := tmp_path / "frames").mkdir()
    fits.writeto(source / "deep.fits", np.asarray(sky.image.convert("L")).astype(np.uint16) * 40)
    (exif := Image.Exif())[0x0112] = 6
    sky.image.resize((120, 80)).save(source / "turned.png", exif=exif)
    with zipfile.ZipFile(source / "day.zip", "w") as archive:
        for name in ("a/=sky 1.jpg", "b/=SKY 1.jpg"):
            sky.image.save(content := io.BytesIO(), "JPEG")
            archive.writestr(name, content.getvalue())
    folder = stocked([source], tmp_path / "set", analyzer, 9)
    assert sorted(each.file.lower() for each in folder.frames) == [
        *("deep.png", "sky_1.jpg", "sky_1_2.jpg", "turned.png")
    ]
    for original, copy in (("deep.fits", "deep.png"), ("turned.png", "turned.png")):
        with Image.open(folder.root / "images" / copy) as stored:
            assert not stored.getexif()
            np.testing.assert_array_equal(stored, load_frame(source / original).image)


def test_only_strokes_and_accepted_masks_are_labels_and_they_outlast_a_kill(frames, tmp_path):
    before, dataset = contents(frames), tmp_path / "set"
    with labelling(frames, dataset) as served:
        first, second, third, *_ = names = served.names
        served.get(f"frames/{third}/layers/labels")
        served.stroke(first, "cloud", (0.4, 0.5), (0.6, 0.5))
        served.stroke(second, "no_sky", (0.5, 0.5))
        served.edit(second, "accept", accepted=True)
        served.edit(third, "type", label="cirrus")
        served.edit(third, "type", label="=cmd()", status=400)
        handler = signal.getsignal(signal.SIGTERM)
        assert (
            f"has {dataset} open" in run("label", frames, "-o", dataset, "--port", 0, status=2).err
        )
        assert signal.getsignal(signal.SIGTERM) == handler
    assert contents(frames) == before
    rows = rows_in(dataset / "manifest.csv")
    assert [(bool(row["mask"]), row["label"]) for row in rows[:4]] == [
        *((True, ""), (True, ""), (False, "cirrus"), (False, ""))
    ]
    opened = open_dataset(dataset)
    strokes, whole = (opened.read_mask(e.mask, load_frame(e.image)) for e in opened.samples[:2])
    assert set(np.unique(strokes)) == {CLOUD, UNLABELLED}
    assert set(np.unique(whole)) == {NO_SKY, CLEAR, CLOUD} and whole[224, 224] == NO_SKY
    run("check", dataset)
    assert json.loads(run("evaluate", dataset, "--json").out)["mask"]["frames"] == 2

    # The user adds a column in a spreadsheet, and moves the source away.
    lines = (dataset / "manifest.csv").read_text().replace(",", ";").splitlines()
    (dataset / "manifest.csv").write_text("\n".join(f"{line};Note" for line in lines))
    shutil.rmtree(frames)
    with labelling(frames, dataset) as served:
        assert served.names == names
        served.stroke(second, "unlabelled", (0.5, 0.5))
        assert served.mask(second)[224, 224] in (CLEAR, CLOUD)
        served.edit(second, "accept", accepted=False)
        assert served.mask(second) is None
        for _ in range(2):  # the page sends an edit again if its answer is lost
            served.edit(second, "undo", id="once")
        assert served.mask(second)[224, 224] in (CLEAR, CLOUD)
        served.edit(second, "redo")
        served.stroke(first, "unlabelled", (0.5, 0.5), radius=1)
    rows = rows_in(dataset / "manifest.csv")
    assert [(row["mask"], row["label"], row["Note"]) for row in rows[1:3]] == [
        *(("", "", "Note"), ("", "cirrus", "Note"))
    ]
    assert not list(dataset.glob("masks/*"))


def test_strokes_alone_gain_no_surround(analyzer, frames, tmp_path):
    folder = stocked([frames], tmp_path / "set", analyzer, 1)
    stroke = np.full((448, 448), UNLABELLED, np.uint8)
    stroke[200:210] = CLOUD
    (mask := folder.mask(folder.frames[0])).parent.mkdir()
    Image.fromarray(stroke).save(mask)
    folder.update_manifest()
    frame = load_frame(folder.image(folder.frames[0]))
    np.testing.assert_array_equal(open_dataset(folder.root).read_mask(mask, frame), stroke)


def test_it_needs_no_torch_and_guards_the_frames(frames, tmp_path):
    bare = [sys.executable, "-c", NO_TORCH]
    with labelling(frames, tmp_path / "set", "--count", 2, command=bare) as served:
        adapting, name = served.state["adapting"], served.names[0]
        assert not adapting["possible"]
        assert adapting["command"].startswith(f"nephoscope train {tmp_path / 'set'} --init bundled")
        unchosen = next(each.stem for each in frames.iterdir() if each.stem not in served.names)
        for other in (unchosen, "..%2Fmanifest.csv", "..%2F..%2Fframes%2F" + unchosen):
            assert served.http.get(served.address(f"frames/{other}/picture")).status_code == 404
        assert served.http.get("/", headers={"Host": "example.org"}).status_code == 403
        assert "frame-ancestors 'none'" in served.http.get("/").headers["content-security-policy"]

        address = served.address(f"frames/{name}/layers/labels")
        accept = {"kind": "accept", "accepted": True}
        for headers in (
            {"Origin": "http://example.org"},
            {"Origin": f"http://127.0.0.1:{served.port + 1}"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "same-site"},
            {"Content-Type": "text/plain"},
        ):
            assert served.http.post(address, json=accept, headers=headers).status_code == 403
        stale = address.replace(served.state["id"], "another")
        assert served.http.post(stale, json=accept).status_code == 409
        served.stroke(name, "cloud", *[(0.5, 0.5)] * 4001, status=422)
        served.stroke(name, "cloud", (0.5, 1e9), status=422)
        served.stroke(name, "no_sky", (0.5, 0.5), target="horizon", status=400)
        assert served.mask(name) is None


def test_a_folder_that_holds_something_else_is_left_alone(frames):
    before = contents(frames)
    assert "didn't make it" in run("label", frames, "-o", frames, "--port", 0, status=2).err
    assert contents(frames) == before


SHARE = st.floats(-0.2, 1.2)


@given(st.lists(st.tuples(SHARE, SHARE), min_size=1, max_size=4), st.floats(0.002, 0.1))
def test_a_stroke_marks_what_lies_within_its_radius(points, radius):
    stroke = Stroke(kind="stroke", ink="cloud", points=points, radius=radius)
    marked = stroke.drawn_on(np.zeros((90, 120), np.uint8), 1) == 1
    corners = np.multiply(points, (120, 90)) @ [1, 1j]
    path = np.concatenate([corners, np.linspace(corners[:-1], corners[1:], 300).ravel()])
    centres = np.arange(120) + 0.5 + 1j * (np.arange(90)[:, None] + 0.5)
    beyond = np.abs(centres[..., None] - path).min(2) - radius * 120
    assert marked[beyond < -2].all() and not marked[beyond > 2].any()


@pytest.mark.parametrize("night", [False, True])
def test_a_fill_stops_at_the_clouds_edge_and_at_a_fence(night):
    from scipy import ndimage

    sky, free = render_sky(0.25, 5, 320, cells=4, night=night), np.ones((320, 320), bool)
    clear = sky.mask == CLEAR
    row, column = np.unravel_index(ndimage.distance_transform_edt(clear).argmax(), clear.shape)
    parts, _ = ndimage.label(clear)
    point = column / 320, row / 320
    filled = flood(sky.image, point, 0.5, free)
    assert clear[filled].mean() > 0.97
    assert filled[parts == parts[row, column]].mean() > 0.6
    free[:, column + 10 : column + 16] = False
    assert not flood(sky.image, point, 0.5, free)[:, column + 10 :].any()


def fisheye(**changes):
    return CameraModel(**{"x": 200, "y": 195, "focal_length": 118, "roll": 70} | changes)


def test_the_horizon_is_painted_and_the_sun_clicked_into_a_profile(tmp_path):
    (source := tmp_path / "frames").mkdir()
    true, times = fisheye(mirror=True), (MORNING, MORNING + timedelta(hours=7))
    for time in times:
        render_day(true, time, SITE, (400, 400)).save(source / f"{time:%Y%m%d_%H%M%S}.jpg")
    (profile := tmp_path / "camera.toml").write_text("# On the roof.\nname = 'roof'\n")
    place = "--latitude", SITE.latitude, "--longitude", SITE.longitude, "--timezone", "UTC"
    with labelling(source, tmp_path / "set", "--camera", profile, *place) as served:
        for name, time, senses in zip(served.names, times, ([False, True], [True]), strict=True):
            where = (true.project(bodies_up(time, SITE)["Sun"]) / 400).tolist()
            served.post(f"frames/{name}/sightings", body="Sun", place=where)
            served.post(f"frames/{name}/sightings", body="Vega", place=where, status=400)
            answers = served.get(f"frames/{name}/orientation").json()["answers"]
            assert [each["mirror"] for each in answers] == senses
        served.post("orientation", mirror=False, status=400)
        served.post("orientation", mirror=True)
        served.stroke(name, "no_sky", (0.3, 0.5), (0.7, 0.5), target="horizon")
        served.stroke(name, "clear", (0.7, 0.5), radius=0.1, target="horizon")
        served.stroke(name, "no_sky", (0.5, 0.5), radius=1, target="horizon", status=400)
        served.stroke(name, "no_sky", (0.5, 0.3), target="horizon")
        served.edit(name, "undo", target="horizon")
        assert served.mask(name) is None
    camera = Camera.load(profile)
    assert separation(camera.model().unproject(*true.project(SKY).T), SKY).max() < 3
    assert camera.view((400, 400))[[200, 200, 120], [150, 270, 200]].tolist() == [0, 1, 1]
    assert "# On the roof." in profile.read_text()
    assert {row["sun_visible"] for row in run("analyze", source, "--camera", profile).rows} == {
        "true"
    }


RIM = rim_of(Circle(202, 194, 183), None)


def clicks(true, vectors, rim=RIM, tilted=False):
    places = true.project(np.array(vectors)) + np.random.default_rng(0).normal(0, 0.5, 2)
    return orient_by_clicks(np.array(vectors), places, (400, 400), rim, tilted)


@pytest.mark.parametrize(
    ("true", "count", "rim", "tilted"),
    [
        (fisheye(), 1, RIM, False),
        (fisheye(roll=300, mirror=True), 1, RIM, False),
        (fisheye(mirror=True, tilt=2), 3, RIM, False),
        (fisheye(tilt=14, tilt_azimuth=100), 6, RIM, True),
        (fisheye(focal_length=170, x=190), 6, None, False),
        (fisheye(focal_length=150, tilt=25, mirror=True), 6, None, True),
    ],
)
def test_named_stars_orient_as_well_as_is_claimed(true, count, rim, tilted):
    stars = bodies_up(NIGHT, SITE)
    names = "Arcturus", "Altair", "Polaris", "Deneb", "Alkaid", "Rasalhague"
    answers = clicks(true, [stars[name] for name in names[:count]], rim, tilted).answers
    assert len(answers) == (2 if count == 1 else 1)
    (found,) = (each for each in answers if each.model.mirror == true.mirror)
    errors = separation(found.model.unproject(*true.project(SKY).T), SKY)
    assert errors.mean() < found.uncertainty * 1.5 < 7.5


def test_clicks_that_cannot_orient_say_what_is_needed():
    stars = bodies_up(NIGHT, SITE)
    overhead = clicks(fisheye(), [unit_vectors(180, 84)])
    assert not overhead.answers and "away from overhead" in overhead.advice
    few = clicks(fisheye(), [stars["Vega"]], rim=None)
    assert not few.answers and "Click 4 more" in few.advice
    names = "Arcturus", "Altair", "Polaris"
    right = np.array([stars[name] for name in names])
    late = np.array([bodies_up(NIGHT + timedelta(hours=1), SITE)[name] for name in names])
    for named in (np.array([*right[:2], stars["Deneb"]]), late):
        wrong = orient_by_clicks(named, fisheye().project(right), (400, 400), RIM, False)
        assert not wrong.answers and "Check each click" in wrong.advice


def test_trees_round_the_rim_dont_move_the_circle_that_clicks_rest_on(data, tmp_path):
    (source := tmp_path / "frames").mkdir()
    marked = rows_in(data / "sequences/wolf/sun.csv")[::11]
    for row in marked:
        shutil.copy(data / "sequences/wolf/frames" / row["image"], source)
    site = "--latitude", 53.99777, "--longitude", 9.56673, "--timezone", "+01:00"
    with labelling(source, tmp_path / "set", "--camera", tmp_path / "c.toml", *site) as served:
        for row in marked:
            name, place = row["image"][:-4], [float(row[e]) / 960 for e in ("sun_x", "sun_y")]
            served.post(f"frames/{name}/sightings", body="Sun", place=place)
        served.post("orientation", mirror=False)
    model = Camera.load(tmp_path / "c.toml").model()
    assert (model.x, model.y) == pytest.approx((480, 480), abs=15)
