"""What one frame says for and against the roof."""

from PIL import Image

from nephoscope.pipeline.observation import Observation
from nephoscope.products.scene import Scene
from nephoscope.products.stars import IN_PLACE, leeway
from nephoscope.products.turned import turned_words
from nephoscope.station.clocks import spoken
from nephoscope.station.limits import Limits
from nephoscope.station.pointing import STARS_IN_PLACE
from nephoscope.station.safety.daylight import doubt_of_day
from nephoscope.station.safety.frozen import FROZEN_SECONDS, SeenViews, view_of
from nephoscope.station.safety.region_stars import shows_stars
from nephoscope.station.safety.stars import MovingStars, Starfield
from nephoscope.station.safety.usual_view import UsualView
from nephoscope.station.safety.verdict import Judgement, Objection


class Judge:
    """For one camera's frames, in the order that they were taken, from one thread."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self.usual = limits, UsualView()
        self._stars, self._views = MovingStars(), SeenViews()

    def objection(self, sky: Observation) -> Objection | None:
        """What the row alone holds against a frame."""
        if sky.status != "ok" or sky.cloud_cover is None:
            what = "can't be read" if sky.status == "unreadable" else "shows no sky"
            return Objection(sky.status, f"the newest frame {what}: {sky.detail}")
        if sky.lens_obscured:
            return Objection(
                "lens", "drops, dew, frost, snow or an object on the lens hide the sky"
            )
        cover, limit, where = sky.cloud_cover, self.limits.max_cover, ""
        if region := self.limits.region:
            if sky.turned_by:
                return Objection("turned", turned_words(sky.turned_by))
            if (own := sky.regions.get(region)) is None:
                untimed = "" if sky.time else ", or the frame has no UTC time to place it by"
                return Objection("region", f"the region {region} is out of view{untimed}")
            cover, where = own, f" in {region}"
        if cover >= limit and limit < 1:
            side = "at" if f"{cover:.0%}" == f"{limit:.0%}" else "over"
            text = f"cloud cover{where} is {cover:.0%}, {side} the limit of {limit:.0%}"
            return Objection("cover", text)
        return self.usual.objection(sky.sky_fraction or 0, sky.daylight is False)

    def judge(
        self, sky: Observation, scene: Scene, picture: Image.Image, taken: float, wall: float
    ) -> tuple[Judgement, bool]:
        """Of the newest frame, which is `ok`; and whether its view was learnt as usual.

        It was taken at `taken` on the steady clock, and at `wall` seconds since 1970.
        """
        objection, since = self.objection(sky), taken
        region = self.limits.region
        if doubt := doubt_of_day(scene, sky.daylight, wall, gap=bool(region and not objection)):
            field = Starfield.of(scene, picture)
            seen = self._stars.seen_since(field, taken)
            if seen is None and not self._in_place(sky, scene):
                text = "no stars are seen to move with the sky"
                text += " yet, which takes a minute or two" * self._stars.just_began()
                text += "" if sky.daylight is False else f", and {doubt}"
                return Judgement(taken, objection, Objection("stars", text)), False
            since = taken if seen is None else seen
            if region and not (objection or shows_stars(scene, region, field, self._stars.places)):
                objection = Objection("region stars", f"too few stars are seen in {region}")
        elif (unchanged := self._views.age(view_of(scene), taken)) >= FROZEN_SECONDS:
            text = f"the picture is that of {spoken(unchanged)} ago: the camera seems frozen"
            return Judgement(taken, Objection("frozen", text)), False
        night = sky.daylight is False
        learnt = not sky.lens_obscured and self.usual.learn(sky.sky_fraction or 0, night)
        return Judgement(taken, objection, proven_for=taken - since), learnt

    def _in_place(self, sky: Observation, scene: Scene) -> bool:
        """Whether the catalogue's stars are where they should be now."""
        if not scene.camera or (sky.stars_seen or 0) < STARS_IN_PLACE:
            return False
        # A frozen picture stays within a rough profile's leeway for up to a quarter of an hour.
        return leeway(scene.camera.model()) <= IN_PLACE or not self._stars.stand_still()
