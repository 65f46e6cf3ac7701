"""Where in the sky cloud is, from masks and a profile that says where the camera looks."""

from collections.abc import Mapping, Sequence

import numpy as np

from nephoscope.climatology.frames import Finder, Found
from nephoscope.climatology.sampling import MAX_SAMPLES, spread
from nephoscope.climatology.series import Series
from nephoscope.climatology.table import Numbers
from nephoscope.climatology.tables import Columns, ratio
from nephoscope.frames.frame import same_shape
from nephoscope.profiles.camera import Camera
from nephoscope.sky.cover import CLEAR, CLOUD

#: Degrees: rings of elevation, cut into sectors of azimuth that are centred on north.
RING, SECTOR = 15, 30
#: Points across a cell, each way, at which masks are read.
POINTS = 8
#: On a fisheye, a pixel is then 0.7°: finer than those points lie.
MASK_SIDE = 256
#: A cell that is mostly behind the horizon or out of the frame has no figure. Under this share,
#: about a row of its points, it would rest on the horizon's edge alone.
LEAST_VISIBLE = 0.1


def is_seen_by(series: Series, camera: Camera | None, every: Sequence[Series]) -> bool:
    """Whether `camera` is oriented and is this series' own, perhaps as fitted again since."""
    if camera is None or not camera.oriented:
        return False
    (stated,) = series.table.take("camera", series.rows[:1])
    alone = len({each.camera for each in every}) == 1
    same_name = stated is None or stated.partition("@")[0] == camera.name.partition("@")[0]
    return bool(stated == camera.name or (alone and same_name))


class SkyMap:
    def __init__(self, camera: Camera) -> None:
        rings, sectors = np.mgrid[0:90:RING, 0:360:SECTOR].reshape(2, -1)
        self.elevation, self.azimuth = rings + RING / 2, sectors
        up, across = (np.mgrid[:POINTS, :POINTS].reshape(2, -1) + 0.5) / POINTS - 0.5
        elevations = self.elevation[:, None] + RING * up
        pixels = np.array(camera.pixel(self.azimuth[:, None] + SECTOR * across, elevations))
        assert camera.profile.frame_size is not None  # an oriented profile has one
        self.frame_size = camera.profile.frame_size
        pixels *= MASK_SIDE / np.array(self.frame_size)[:, None, None]
        inside = ((pixels >= 0) & (pixels < MASK_SIDE)).all(axis=0)
        self._x, self._y = np.where(inside, pixels, 0).astype(int)
        solid_angles = np.cos(np.radians(elevations))
        self._weights = solid_angles / solid_angles.sum(axis=1, keepdims=True) * inside
        self._weights *= camera.view((MASK_SIDE, MASK_SIDE))[self._y, self._x]

    def read(self, found: Found) -> Numbers | None:
        """(2, cells): the share of each cell that is cloud, and that is cloud or clear."""
        if not found.draw_mask or (
            found.frame and not same_shape(found.frame.size, self.frame_size)
        ):
            return None
        mask = found.draw_mask((MASK_SIDE, MASK_SIDE))[self._y, self._x]
        shares: Numbers = (self._weights * [mask == CLOUD, np.isin(mask, (CLEAR, CLOUD))]).sum(2)
        return shares

    def _readings(
        self, series: Series, finder: Finder, known: Mapping[int, Numbers | None]
    ) -> dict[int, Numbers | None]:
        """Of rows spread over the series, by row of the table."""
        reachable = finder.has_frame | finder.has_mask
        among = reachable[series.rows] & ~series.has_status("unreadable")
        rows = series.rows[spread(series, among, MAX_SAMPLES)]
        unknown = rows[~np.isin(rows, list(known))]
        found = dict(finder.map(lambda found: (found.place, self.read(found)), unknown))
        return {row: found[row] if row in found else known[row] for row in rows.tolist()}

    def table(self, series: Series, finder: Finder, known: Mapping[int, Numbers | None]) -> Columns:
        """Each mask stands for the rows nearest to it. `known` holds what was already `read`."""
        readings = self._readings(series, finder, known)
        read = [row for row, reading in readings.items() if reading is not None]
        places = np.flatnonzero(np.isin(series.rows, read))
        shares = np.reshape([readings[row] for row in series.rows[places]], (-1, 2, len(self._x)))
        columns: Columns = {"azimuth": self.azimuth, "elevation": self.elevation}
        columns["masks"] = np.full(len(self.azimuth), len(places))
        times = series.times[places]
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, series.times)
        # Where masks were kept for a part of the time only, the outermost don't take all the rest.
        covered = series.weights * np.isfinite(series.cover)
        weights = np.bincount(nearest, covered, len(places))[: len(places)]
        if len(places):
            ends = np.maximum(series.weights[places], np.median(weights))
            weights = np.minimum(weights, 2 * ends)
        daylight = series.daylight[places]
        for name, chosen in (("mean", True), ("day", daylight == 1), ("night", daylight == 0)):
            cloud, sky = np.tensordot(weights * chosen, shares, 1)
            visible = sky >= LEAST_VISIBLE * (weights * chosen).sum()
            columns[f"{name}_cover"] = ratio(cloud, sky * visible)
        return columns
