import shutil
import sys

import av
import pytest
from PIL import Image
from support import eventually, free_port, listening, run, started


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
