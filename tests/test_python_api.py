import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import nephoscope
from nephoscope.frames.decode import load_frame
from nephoscope.pictures.overlay import encoded
from nephoscope.products.sky_type import type_probabilities


def test_every_kind_of_source_gives_one_answer(sky, tmp_path):
    sky.image.save(path := tmp_path / "a.png")
    sources = path, str(path), path.read_bytes(), sky.image, np.asarray(sky.image)
    found = [nephoscope.analyze(source) for source in sources]
    assert len({(each.sky_type, each.cloud_cover, each.oktas) for each in found}) == 1
    assert found[0].cloud_cover == pytest.approx(0.4, abs=0.1)
    assert np.mean(found[0].mask == sky.mask) > 0.85
    assert getattr(found[0], f"p_{found[0].sky_type}") == found[0].confidence


def test_analyze_many_keeps_order_and_reads_lazily(analyzer, frames):
    paths = sorted(frames.iterdir())
    first = itertools.islice(analyzer.analyze_many(itertools.cycle(paths)), 6)
    assert [each.path for each in first] == list(map(str, paths))
    assert len(list(analyzer.analyze_many([frames]))) == 6


@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_blank_frame_has_no_results(analyzer, colour):
    found = analyzer.analyze(Image.new("RGB", (300, 200), colour))
    assert (found.status, found.cloud_cover, found.sky_type) == ("no_sky", None, None)
    assert found.mask is None


@given(st.lists(st.floats(-30, 30), min_size=7, max_size=7), st.floats(0, 1) | st.just(0.1))
def test_clear_is_the_likeliest_type_exactly_up_to_a_tenth(analyzer, logits, cover):
    chances = type_probabilities(np.array(logits, np.float32), cover, analyzer.model.card)
    assert (max(chances, key=chances.get) == "clear") == (cover <= 0.1)
    assert sum(chances.values()) == pytest.approx(1, abs=1e-3)


def test_a_model_without_masks_reports_no_cover(types_only, dataset):
    found = nephoscope.Analyzer(types_only).analyze(dataset / "images/cumulus5.png")
    assert found.sky_type == "cumulus"
    assert (found.cloud_cover, found.oktas, found.mask) == (None, None, None)


def test_analysing_needs_no_torch_and_no_socket(frames):
    program = """if True:
        import os, sys
        sys.addaudithook(lambda event, _: event.startswith("socket.") and os._exit(9))
        from nephoscope.cli.main import main
        try:
            main()
        finally:
            print("torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
    """
    output = subprocess.check_output([sys.executable, "-c", program, "analyze", frames], text=True)
    assert output.splitlines()[-1] == "False 1"


@pytest.mark.parametrize("at_least", [None, 40, 400])
def test_a_jpeg_gives_one_row_at_whatever_scale_it_was_first_decoded(analyzer, sky, at_least):
    content = encoded(sky.image.resize((1000, 800)), "JPEG")
    assert analyzer.analyze(load_frame(content, at_least)) == analyzer.analyze(content)
