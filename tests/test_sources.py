import shutil
import sys

import av
import numpy as np
import pytest
import tifffile
from PIL import Image
from support import eventually, free_port, listening, run, started

from nephoscope.pictures.overlay import encoded


def results(ran):
    return [(row["local_time"], row["cloud_cover"]) for row in ran.rows]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar"])
def test_an_archive_gives_its_folders_rows(frames, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "day", kind, frames)
    ran = run("analyze", archive, "--masks", tmp_path / "masks")
    assert results(ran) == results(run("analyze", frames))
    assert ran.rows[0]["path"] == f"{archive}/ccd1_20240628_120000.jpg"


def test_a_tar_cut_short_says_so(frames, tmp_path):
    shutil.make_archive(tmp_path / "day", "tar", frames)
    whole = (tmp_path / "day.tar").read_bytes()
    (tmp_path / "day.tar").write_bytes(whole[: len(whole) // 2])
    statuses = [row["status"] for row in run("analyze", tmp_path / "day.tar", status=1).rows]
    assert (statuses[0], statuses[-1]) == ("ok", "unreadable")


def test_content_decides_and_each_frame_is_read_once(frames):
    for path, name in zip(sorted(frames.iterdir()), ["a.JPG", "b.png", "c"], strict=False):
        path.rename(frames / name)
    (frames / "loop").symlink_to(frames)
    assert len(run("analyze", frames, frames / "a.JPG").rows) == 6
    assert len(run("analyze", frames / "ccd1_*.jpg").rows) == 3


def test_videos_and_gifs_give_a_row_a_frame(frames, tmp_path):
    images = [Image.open(path) for path in sorted(frames.iterdir())]
    images[0].save(tmp_path / "a.gif", save_all=True, append_images=images[1:])
    with av.open(tmp_path / "20240628_120000.mp4", "w") as video:
        stream = video.add_stream("mpeg4", 5, width=448, height=448, bit_rate=4_000_000)
        for image in [*map(av.VideoFrame.from_image, images), None]:
            video.mux(stream.encode(image))
    for name in ("a.gif", "20240628_120000.mp4"):
        rows = run("analyze", tmp_path / name, "--masks", tmp_path / f"masks-{name[0]}").rows
        assert [(r["frame"], r["local_time"]) for r in rows] == [(str(n), "") for n in range(6)]
        assert len({row["mask"] for row in rows}) == 6


def test_urls_work_and_keep_their_secrets(frames):
    port, expected = free_port(), results(run("analyze", frames))
    with started(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", frames, port):
        eventually(lambda: listening(port))
        assert results(run("analyze", f"http://127.0.0.1:{port}/")) == expected
        ran = run("analyze", f"http://me:secret@127.0.0.1:{port}/ccd1_20240628_120000.jpg?k=secret")
    assert results(ran) == expected[:1]
    assert "secret" not in ran.out + ran.err
    assert results(run("analyze", f"file://{frames}")) == expected


def test_a_folder_url_needs_no_last_slash(frames):
    first, second, *_ = map(Image.open, sorted(frames.iterdir()))
    first.save(frames / "z 2024-06-28T15:30:00.png")
    first.save(frames / "zz.png", save_all=True, append_images=[second])
    port, expected = free_port(), results(run("analyze", frames))
    with started(sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", frames.parent, port):
        eventually(lambda: listening(port))
        assert results(run("analyze", f"http://127.0.0.1:{port}/frames")) == expected
    assert (len(expected), expected[6][0]) == (9, "2024-06-28T15:30:00")


@pytest.mark.parametrize("form", ["folder", "glob", "zip", "url"])
def test_frame9_comes_before_frame10(sky, tmp_path, form):
    names = ["day2/frame9.jpg", "day2/frame10.jpg", "day10/frame1.jpg"]
    folder = tmp_path / "tree"
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        sky.image.save(folder / name)
    source = {"folder": folder, "glob": folder / "*/*.jpg", "url": f"file://{folder}"}.get(form)
    rows = run("analyze", source or shutil.make_archive(tmp_path / "a", form, folder)).rows
    assert ["/".join(row["path"].split("/")[-2:]) for row in rows] == names


def test_a_bad_link_costs_only_its_own_row(frames, tmp_path):
    (frames / "loop.jpg").symlink_to(frames / "loop.jpg")
    (tmp_path / "locked").mkdir(0)
    (frames / "locked.jpg").symlink_to(tmp_path / "locked/a.jpg")
    for source in (frames, frames / "*"):
        statuses = [row["status"] for row in run("analyze", source, status=1).rows]
        assert statuses == ["ok"] * 6 + ["unreadable"] * 2


def paged(sky, ending):
    images = [
        sky.image.resize((200, 200)).crop((0, 0, 200, 120 + 40 * n)).resize((200, 200))
        for n in range(3)
    ]
    kind = Image.registered_extensions()[ending]
    return images, encoded(images[0], kind, save_all=True, append_images=images[1:], lossless=True)


@pytest.mark.parametrize("ending", [".tif", ".png", ".webp"])
def test_a_file_of_pages_gives_a_row_for_each(analyzer, sky, tmp_path, ending):
    images, content = paged(sky, ending)
    (path := tmp_path / f"in/a{ending}").parent.mkdir()
    path.write_bytes(content)
    expected = list(enumerate(analyzer.analyze(image).cloud_cover for image in images))
    assert len({cover for _, cover in expected}) == 3
    for source in (path, path.parent, shutil.make_archive(tmp_path / "a", "tar", path.parent)):
        assert [
            (each.frame, each.cloud_cover) for each in analyzer.analyze_many([source])
        ] == expected


@pytest.mark.parametrize("zeros", [False, True])
@pytest.mark.parametrize("ending", [".tif", ".png", ".webp", ".gif"])
@pytest.mark.parametrize("kept", [0.2, 0.5, 0.9])
def test_a_file_of_pages_cut_short_says_so(analyzer, sky, tmp_path, ending, kept, zeros):
    whole = paged(sky, ending)[1]
    (path := tmp_path / f"a{ending}").write_bytes(whole)
    covers = [each.cloud_cover for each in analyzer.analyze_many([path])]
    path.write_bytes(whole[: int(kept * len(whole))].ljust(len(whole) * zeros, b"\0"))
    found = list(analyzer.analyze_many([path]))
    assert found[-1].status == "unreadable"
    assert all(each.cloud_cover in (None, covers[each.frame]) for each in found if each.frame < 3)


def test_a_tiffs_preview_is_no_frame(analyzer, sky, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a_20240628_120000.tif") as file:
        file.write(np.asarray(sky.image.reduce(8)), subfiletype=1)
        file.write(np.asarray(sky.image))
    (found,) = analyzer.analyze_many([tmp_path])
    assert (found.size, found.local_time.hour) == (sky.image.size, 12)


def mp4(path, sky, count):
    with av.open(path, "w", options={"movflags": "faststart"}) as video:
        stream = video.add_stream("mpeg4", 5, width=128, height=128, gop_size=4)
        images = [sky.image.resize((128, 128)).rotate(9 * n) for n in range(count)]
        for image in [*map(av.VideoFrame.from_image, images), None]:
            video.mux(stream.encode(image))
    return path.read_bytes()


def test_a_trimmed_mp4_is_whole_and_a_cut_one_is_not(sky, tmp_path):
    whole = mp4(path := tmp_path / "a.mp4", sky, 30)
    length = whole.index(b"elst") + 12  # of the one edit, in milliseconds
    path.write_bytes(whole[:length] + (2000).to_bytes(4) + whole[length + 4 :])
    assert [row["status"] for row in run("analyze", path).rows] == ["ok"] * 10
    path.write_bytes(whole)
    with av.open(path) as video:
        between_frames = [packet.pos for packet in video.demux()][20]
    path.write_bytes(whole[:between_frames])
    assert run("analyze", path, status=1).rows[-1]["status"] == "unreadable"


def test_a_video_gets_its_times_from_start_and_interval(sky, tmp_path, frames):
    mp4(path := tmp_path / "a.mp4", sky, 3)
    assert "give --start and --interval" in run("analyze", path).err
    clock = "--start", "2024-06-28T12:00", "--interval", 30, "--timezone", "+02:00"
    ran = run("analyze", path, *clock, "--clock-offset", -1)
    assert [row["time"][11:19] for row in ran.rows] == ["09:59:59", "10:00:29", "10:00:59"]
    assert "No frame's time" not in ran.err
    assert "one video" in run("analyze", path, frames, *clock, status=2).err


def test_it_says_once_that_no_time_was_read(frames):
    for minute, path in enumerate(sorted(frames.iterdir())):
        path.rename(frames / f"28-06-24_12h0{minute}.jpg")
    said = run("analyze", frames).err
    assert said.count("No frame's time could be read") == 1 and "--time-format" in said
    ran = run("analyze", frames, "--time-format", "%d-%m-%y_%Hh%M")
    assert ran.rows[-1]["local_time"] == "2024-06-28T12:05:00" and "No frame's" not in ran.err
