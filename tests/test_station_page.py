"""The station's page, in a real browser."""

import time

from live import picture, station
from stepped import stamped
from support import browser_page

PHONE = {"viewport": {"width": 360, "height": 740}}


def photo(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def test_it_follows_the_camera_and_tells_the_past(tmp_path):
    (tmp_path / "frames").mkdir()
    for hour in range(1, 13):
        (tmp_path / "frames" / stamped(time.time() - 3600 * hour)).write_bytes(picture(hour / 12))
    with station(tmp_path, "--timezone", "UTC") as live, browser_page(**PHONE) as page:
        live.send(name := stamped(time.time()), picture())
        page.goto(str(live.http.base_url))
        page.wait_for_selector(f"#live .name:has-text('{name}')")
        assert (page.title(), page.inner_text("#live .type")) == ("Safe · Nephoscope", "clear")
        assert page.inner_text("#live .time").startswith(live.latest()["local_time"][:10])
        page.fill("#live input", "25")
        assert "75%" in page.get_attribute("#live .tint", "style")

        live.send(stamped(time.time() + 5), picture(1))
        page.wait_for_selector("#changes tr.bad:has-text('cloud cover is')")
        assert page.title() == "Unsafe · Nephoscope"
        page.wait_for_function(
            "() => document.querySelector('#chart path.line').getBBox().width > 100"
        )
        box = page.locator("#chart .plot > svg").bounding_box()
        page.locator("#chart .plot > svg").hover(position={"x": 0.8 * box["width"], "y": 60})
        assert "%" in page.inner_text("#chart .tip")
        with page.expect_request(lambda request: "&end=" in request.url):
            page.click("[aria-label='Zoom in']")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.click("text=API")
        page.wait_for_selector("h2:has-text('/api/analyze')")


def test_it_recovers_from_any_failed_request_and_shows_faults(tmp_path):
    failed = set()

    def fail_once(route):
        path = route.request.url.partition("?")[0]
        route.continue_() if path in failed else route.abort()
        failed.add(path)

    with station(tmp_path) as live, browser_page() as page:
        live.send("a.jpg", picture())
        page.route("**/api/**", fail_once)
        page.goto(str(live.http.base_url))
        for selector in ("#verdict.safe", "#live .tint", "#changes tr.good"):
            page.wait_for_selector(selector)
        assert len(failed) == 5
        live.folder.rename(tmp_path / "unmounted")
        page.wait_for_selector("#faults li:has-text('look at')")
        live.process.kill()
        page.wait_for_selector("#verdict:not(.safe):has-text('answer')")
        assert page.title().startswith("Unsafe")
        page.set_input_files("#drop input", photo("a.jpg", picture()))
        assert page.inner_text(".answer .failed") == "a.jpg: the station doesn't answer"


def test_without_a_camera_it_answers_each_dropped_photo_in_view(tmp_path):
    photos = [photo("<b>.jpg", picture()), photo("b.txt", b"words"), photo("c.jpg", picture(1))]
    short = {"width": 360, "height": 420}
    with station(tmp_path, watch=None, cwd=tmp_path) as live, browser_page(viewport=short) as page:
        page.goto(str(live.http.base_url))
        page.set_input_files("#drop input", photos)
        page.wait_for_selector(".answer:nth-child(3) .view")
        assert page.locator(".answer .name").all_inner_texts() == ["<b>.jpg", "c.jpg"]
        assert page.inner_text(".answer .type") == "clear"
        assert page.inner_text(".answer .failed").startswith("b.txt: not a picture")
        assert 0 < page.locator(".answer .cover").first.bounding_box()["y"] < short["height"]
        assert not page.is_visible("#live") and not page.is_visible("#verdict")
    assert [path.name for path in tmp_path.iterdir()] == ["frames"]
