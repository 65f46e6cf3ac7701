"""The labelling page, in a real browser."""

import io
import shlex
from datetime import UTC, datetime

import numpy as np
import pytest
from labelled import labelling
from PIL import Image
from support import browser_page, eventually, rows_in, run

from nephoscope import Camera, evaluate
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.site import Site
from nephoscope.pictures.rendered import render_sky
from nephoscope.pictures.starry import render_day
from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED

SIZE = 900, 600
#: Squares of pure colour on the upright frames. Each is found on the screen by its colour.
TARGETS = {(255, 0, 0): (400, 270), (0, 255, 0): (500, 340)}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {
    "viewport": {"width": 360, "height": 740},
    "device_scale_factor": 2,
    "has_touch": True,
    "is_mobile": True,
}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name, orientation, stored in (("plain", 1, 0), ("turned", 6, 90)):
        picture = render_sky(0.4, orientation, 300).image.resize(SIZE)
        for colour, (x, y) in TARGETS.items():
            picture.paste(colour, (x - 12, y - 12, x + 12, y + 12))
        (exif := Image.Exif())[0x0112] = orientation
        picture = picture.rotate(stored, expand=True)
        picture.save(folder / f"{name}.jpg", exif=exif, quality=97, subsampling=0)
    return folder


@pytest.fixture
def served(photos, tmp_path):
    with labelling(photos, tmp_path / "set", "--camera", tmp_path / "camera.toml") as server:
        yield server


def visit(page, served, name):
    page.goto(f"{served.url}#frame={name}")
    page.wait_for_function("() => document.querySelector('#frame').naturalWidth")


def colours_on_screen(page):
    """The stage's pixels, at the page's own scale, and its corner."""
    box = page.locator("#stage").bounding_box()
    shot = Image.open(io.BytesIO(page.screenshot(clip=box, scale="css"))).convert("RGB")
    return np.asarray(shot, int), np.array([box["x"], box["y"]])


def targets_on_screen(page):
    page.keyboard.down("p")
    pixels, corner = colours_on_screen(page)
    page.keyboard.up("p")
    found = (np.argwhere(np.abs(pixels - colour).max(2) < 60) for colour in TARGETS)
    return [(corner + each.mean(0)[::-1] + 0.5).tolist() for each in found]


def touch(session, kind, *places):
    points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(places)]
    session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def drag(page, pointer, start, end):
    session, path = page.context.new_cdp_session(page), np.linspace(start, end, 4).tolist()
    if pointer == "touch":
        for step, place in enumerate(path):
            touch(session, "touchMove" if step else "touchStart", place)
        return touch(session, "touchEnd")
    kinds = "mousePressed", "mouseMoved", "mouseMoved", "mouseMoved", "mouseReleased"
    for kind, (x, y) in zip(kinds, [*path, end], strict=True):
        button = {"button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1}
        event = {"type": kind, "x": x, "y": y, "pointerType": pointer, **button}
        session.send("Input.dispatchMouseEvent", event)
    return None


def zoom_in(page, pointer):
    x, y = targets_on_screen(page)[0]
    if pointer == "touch":
        session = page.context.new_cdp_session(page)
        for kind, gap in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60)):
            touch(session, kind, (x - gap, y), (x + gap, y))
        touch(session, "touchEnd")
    else:
        page.mouse.move(x, y)
        for _ in range(2):
            page.mouse.wheel(0, -200)
    page.evaluate("() => new Promise((done) => requestAnimationFrame(done))")


def saved(page):
    page.wait_for_function("() => document.querySelector('#saved').textContent === 'Saved'")


@pytest.mark.parametrize(
    ("device", "pointer"), [(DESKTOP, "mouse"), (DESKTOP, "pen"), (PHONE, "touch")]
)
def test_strokes_arrive_at_the_right_pixels(served, device, pointer):
    start, end = np.array(list(TARGETS.values()))
    with browser_page(**device) as page:
        for name in ("plain", "turned"):
            page.goto("about:blank")
            visit(page, served, name)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            scales = []
            for ink, value in (("c", CLOUD), ("s", CLEAR)):
                one, other = targets_on_screen(page)
                scales.append(scale := (other[0] - one[0]) / (end[0] - start[0]))
                page.keyboard.press(ink)
                drag(page, pointer, one, other)
                saved(page)
                mask = served.mask(name)
                assert mask.shape == SIZE[::-1]
                places = np.argwhere(mask == value)[:, ::-1] + 0.5
                reach = page.locator("#size").evaluate("each => each.valueAsNumber") / 2 / scale
                slack = 1.5 + 1 / scale
                np.testing.assert_allclose(places.min(0), start - reach, atol=slack)
                np.testing.assert_allclose(places.max(0), end + reach, atol=slack)
                assert set(np.unique(mask)) <= {CLOUD, value, UNLABELLED}
                if value == CLOUD:
                    zoom_in(page, pointer)
            assert scales[1] > 2 * scales[0]
            page.keyboard.press("z")
            page.keyboard.press("z")
            saved(page)
            assert served.mask(name) is None  # so pinching painted nothing


def test_work_survives_a_reload_a_second_tab_and_a_killed_server(photos, tmp_path):
    with browser_page(**DESKTOP) as page:
        with labelling(photos, tmp_path / "set") as served:
            visit(page, served, "plain")
            (x, y), _ = targets_on_screen(page)
            other = page.context.browser.new_page(**DESKTOP)
            visit(other, served, "plain")
            # The reload comes while the stroke is still on its way.
            page.route("**/layers/labels", lambda route: route.abort())
            drag(page, "mouse", (x, y - 150), (x + 50, y - 150))
            page.on("dialog", lambda dialog: dialog.accept())
            page.reload()
            page.unroute("**/layers/labels")
            other.keyboard.press("n")
            drag(other, "mouse", (x, y + 150), (x + 50, y + 150))
            saved(other), saved(page)

            def shown(tab, down):
                pixels, corner = colours_on_screen(tab)
                return pixels[round(y + down - corner[1]), round(x + 20 - corner[0])]

            eventually(lambda: shown(other, -150)[0] > shown(other, -150)[2] + 80)
            other.close()
        assert set(np.unique(served.mask("plain"))) == {NO_SKY, CLOUD, UNLABELLED}
        page.keyboard.press("s")
        drag(page, "mouse", (x, y), (x + 50, y))
        page.get_by_text("Not saved yet").wait_for()
        page.get_by_title("turned").click()
        page.wait_for_function("() => document.querySelector('#frame').complete")
        with labelling(photos, tmp_path / "set", port=served.port):
            saved(page)
            page.wait_for_function("() => document.querySelector('#frame').naturalWidth")
    assert set(np.unique(served.mask("plain"))) == {NO_SKY, CLEAR, CLOUD, UNLABELLED}


def test_strokes_outlast_a_tab_that_is_closed_while_the_server_is_away(photos, tmp_path):
    with browser_page() as first:
        # A page's own context can't open a second one.
        context = first.context.browser.new_context(**DESKTOP)
        with labelling(photos, tmp_path / "set") as served:
            visit(page := context.new_page(), served, "plain")
            red, green = targets_on_screen(page)
        for ink in "cs":
            page.keyboard.press(ink)
            drag(page, "mouse", red, green)
        page.get_by_text("Not saved yet").wait_for()
        page.close()
        with labelling(photos, tmp_path / "set", port=served.port):
            visit(page := context.new_page(), served, "turned")
            eventually(lambda: page.evaluate("localStorage.length") == 0)
    assert set(np.unique(served.mask("plain"))) == {CLEAR, UNLABELLED}


def test_keys_fill_contrast_and_the_horizon(served, tmp_path):
    with browser_page(**DESKTOP) as page:
        visit(page, served, "plain")
        red, green = targets_on_screen(page)
        for key in "f", "n":
            page.keyboard.press(key)
        page.mouse.click(*red)
        page.keyboard.press("3")
        saved(page)
        assert np.count_nonzero(served.mask("plain") == NO_SKY) == pytest.approx(24**2, rel=0.3)
        assert rows_in(served.dataset / "manifest.csv")[0]["label"] == served.state["types"][2]
        page.keyboard.press("a")
        saved(page)
        assert UNLABELLED not in served.mask("plain")

        page.get_by_role("button", name="Plain frame").click()
        before = colours_on_screen(page)[0]
        page.locator("#contrast").fill("1")
        assert colours_on_screen(page)[0].std() > before.std()

        page.get_by_role("button", name="Horizon").click()
        page.keyboard.press("b")
        drag(page, "mouse", red, green)
        saved(page)
        view = Camera.load(tmp_path / "camera.toml").view(SIZE)
        assert not view[305, 450] and view[200, 450]


def test_the_horizon_is_not_shown_on_a_frame_of_another_shape(tmp_path):
    (source := tmp_path / "frames").mkdir()
    for name, size in (("square", (90, 90)), ("wide", (160, 90))):
        render_sky(0.4, 0, 90).image.resize(size).save(source / f"{name}.png")
    (profile := tmp_path / "camera.toml").write_text("frame_size = [90, 90]\n")
    with (
        labelling(source, tmp_path / "set", "--camera", profile) as served,
        browser_page(**DESKTOP) as page,
    ):
        visit(page, served, "wide")
        page.get_by_role("button", name="Horizon").click()
        page.get_by_text("Choose another frame for camera.toml").wait_for()
        page.get_by_title("square").click()
        page.locator("#trouble").wait_for(state="hidden")
        served.edit("square", "accept", accepted=True)
    said = []
    evaluate(served.dataset, say=said.append)
    assert "=" not in said[0] and said[1].endswith("flatter it: 1")


def test_a_click_on_the_sun_orients_the_camera(tmp_path):
    true, site = (
        CameraModel(x=200, y=200, focal_length=118, roll=130),
        Site(latitude=48, longitude=16),
    )
    (source := tmp_path / "frames").mkdir()
    morning = datetime(2024, 3, 20, 9, tzinfo=UTC)
    render_day(true, morning, site, (400, 400)).save(source / "20240320_090000.jpg")
    for seed in range(2):  # another camera's, which show no circle
        render_sky(0.4, seed, 300).image.crop((90, 90, 210, 210)).save(source / f"{seed}.jpg")
    (profile := tmp_path / "camera.toml").write_text(
        "timezone = 'UTC'\nsite = { latitude = 48, longitude = 16 }\n"
    )
    with (
        labelling(source, tmp_path / "set", "--camera", profile) as served,
        browser_page(**DESKTOP) as page,
    ):
        visit(page, served, "20240320_090000")
        page.get_by_role("button", name="Orient").click()
        page.locator("#body option").first.wait_for(state="attached")
        pixels, corner = colours_on_screen(page)
        page.mouse.click(*(corner + np.argwhere(pixels.min(2) > 245).mean(0)[::-1]).tolist())
        page.get_by_role("button", name="Save as not mirrored").click()
        page.get_by_role("button", name="Saved in the profile").wait_for()
    assert Camera.load(profile).model().roll == pytest.approx(130, abs=2)


def test_the_button_adapts_and_shows_before_and_after(tmp_path):
    (source := tmp_path / "frames").mkdir()
    for seed in range(5):
        render_sky(0, seed, 192).image.save(source / f"{seed}.png")
    with (
        labelling(source, tmp_path / "set", "--timezone=-03:00") as served,
        browser_page(**DESKTOP) as page,
    ):
        for name in served.names:  # as if this sensor saw an overcast as blue
            served.stroke(name, "cloud", (0.25, 0.3), (0.75, 0.5), (0.3, 0.7), radius=0.05)
            served.edit(name, "type", label=served.state["types"][int(name) % 2])
        visit(page, served, "0")
        page.get_by_role("button", name="Adapt the model").click()
        page.set_default_timeout(1_200_000)
        page.wait_for_function("() => document.querySelector('#progress').value > 0.2")
        assert "The adapted model is better" in page.locator(".verdict").inner_text()
        command = shlex.split(page.locator("#result pre").inner_text())
        page.get_by_text("After:").click()
        page.wait_for_function("() => document.querySelector('dialog .tint').naturalWidth")
    assert command[-3:] == ["--timezone=-03:00", "--model", str(tmp_path / "set/runs/1")]
    assert {row["model"].partition("@")[0] for row in run(*command[1:]).rows} == {"1"}
