"""The manual's commands and code run as written, on small stand-ins for the user's files."""

import re
import shlex
import shutil
from datetime import datetime
from importlib import import_module
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import typer
from markdown.extensions.toc import slugify
from PIL import Image
from support import NEPHOSCOPE, REPO, TINY, eventually, free_port, listening, run, started

from nephoscope import CLEAR
from nephoscope.cli.main import app
from nephoscope.geometry.camera_model import CameraModel
from nephoscope.geometry.site import Site
from nephoscope.pictures.rendered import render_sky
from nephoscope.pictures.starry import render_day
from nephoscope.pipeline.columns import COLUMNS

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands
SHORT = *TINY, "--set", "training.epochs=1", "--set", "training.min_epoch_images=1"
LENS, VIENNA = CameraModel(x=128, y=128, focal_length=75), Site(latitude=48.2, longitude=16.4)


@pytest.fixture
def home(tmp_path, dataset, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for hour in range(6):
        time = datetime(2024, 6, 28, 10 + hour, tzinfo=ZoneInfo("Europe/Vienna"))
        cloudy, sunny = render_sky(hour / 6, hour, 256), render_day(LENS, time, VIENNA, (256, 256))
        shown = np.where((cloudy.mask == CLEAR)[..., None], sunny, cloudy.image)
        glare = np.min(sunny, 2, keepdims=True) > 200
        Image.fromarray(np.where(glare, sunny, shown)).save(f"frames/{time:%Y%m%d_%H%M%S}.jpg")
    shutil.copy("frames/20240628_130000.jpg", "frame.jpg")
    shutil.copytree(dataset, "my-set")
    shutil.copytree(dataset, "my-masks", ignore=shutil.ignore_patterns("*.csv"))


def run_line(line):
    name, *arguments = shlex.split(line, comments=True)[1:]
    if name == "serve":
        with started(*NEPHOSCOPE, name, *arguments, "--port", port := free_port()):
            eventually(lambda: listening(port))
    elif name == "train":
        run(name, *arguments, *SHORT[len(TINY) * ("--init" in arguments) :])
    else:
        run(name, *arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, home, tmp_path):
    text = page.read_text()
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if kind == "python":
            exec(block, {})
        elif kind == "toml" and (named := re.match(r"# (\S+\.toml)\n", block)):
            with (tmp_path / named[1]).open("a") as file:
                file.write(block)
        elif kind == "toml":
            (tmp_path / "recipe.toml").write_text(block)
        elif kind == "sh":
            for line in re.findall(r"^nephoscope .*", block, re.MULTILINE):
                run_line(line)
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [slugify(each, "-") for each in headings], anchor


def test_every_other_command_in_the_manual_and_help_parses():
    helps = [run(name, "--help").out for name in COMMANDS]
    assert all(f"  nephoscope {name}" in text for name, text in zip(COMMANDS, helps, strict=True))
    text = "\n".join([*(page.read_text() for page in PAGES), *helps])
    found = re.findall(r"(?<!Usage: )(?<!from )\bnephoscope ([a-z]+) ([^`\n]*)", text)
    assert len(found) > 40
    for name, rest in found:
        COMMANDS[name].make_context(name, shlex.split(rest, comments=True))
        for recipe in re.findall(r"recipes/\S+", rest):
            assert (REPO / recipe).exists()


def test_the_table_of_columns_is_the_one_that_is_declared():
    stated = re.findall(
        r"^\| `(\w+)` \| (\w+) \| (.*?) ?\| (.*) \|$",
        (REPO / "docs/columns.md").read_text(),
        re.MULTILINE,
    )
    assert stated == [(each.name, each.kind, each.unit or "", each.meaning) for each in COLUMNS]


@pytest.mark.parametrize("module", ["", ".climatology", ".forecast", ".networks"])
def test_every_public_function_and_class_has_an_example(module):
    public = import_module(f"nephoscope{module}")
    named = {name: getattr(public, name) for name in public.__all__}
    assert [
        name
        for name, each in named.items()
        if callable(each) and ">>> " not in (each.__doc__ or "")
    ] == []
