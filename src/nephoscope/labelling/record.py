"""What a labelled dataset remembers beside its manifest: where frames came from, and clicks."""

from datetime import datetime, timedelta
from typing import Literal

from PIL import Image

from nephoscope.frames.clock import Clock
from nephoscope.frames.frame import Frame
from nephoscope.geometry.site import Site
from nephoscope.settings import Fraction, Settings

RECORD_FORMAT = 1


class ChosenFrame(Settings):
    #: Its file in images/.
    file: str
    source: str
    #: Its index in the source, and whether that is a video.
    frame: int = 0
    moving: bool = False
    size: tuple[int, int]
    #: The darkest and brightest of its sky, which the contrast control stretches apart.
    levels: tuple[Fraction, Fraction]
    #: As the source states them. A developed copy no longer does.
    stamp: datetime | None = None
    saved: datetime | None = None
    exposure: float | None = None
    site: Site | None = None

    @property
    def name(self) -> str:
        return self.file.rpartition(".")[0]

    def midtime(self, clock: Clock) -> datetime | None:
        """UTC. It is read anew each time, so that a corrected --timezone counts."""
        stated = Frame(Image.Image(), self.size, self.stamp, saved=self.saved)
        moment = (
            clock.in_video(self.source, self.frame)
            if self.moving
            else clock.read(self.source, stated)
        )
        time = moment.time if moment else None
        return time and time + timedelta(seconds=(self.exposure or 0) / 2)


class Sighting(Settings):
    """A click on the sun, the moon or a named star, in shares of the frame's width and height."""

    frame: str
    body: str
    x: Fraction
    y: Fraction


class Record(Settings):
    format: Literal[1] = 1
    #: Tells this dataset from the next one that is served on the same port.
    id: str
    frames: tuple[ChosenFrame, ...] = ()
    sightings: tuple[Sighting, ...] = ()
