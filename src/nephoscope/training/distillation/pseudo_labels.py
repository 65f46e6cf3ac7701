"""Labels for pixels that have none: what colour makes plain, and what a teacher is sure of."""

import cv2
import numpy as np
from numpy.typing import NDArray

from nephoscope.sky.cover import CLEAR, CLOUD, NO_SKY, UNLABELLED, Pixels
from nephoscope.training.augmentation.plain import ANY_SKY, Example

#: Red over blue, in percent, where cloud begins on most cameras.
USUAL_RATIO = 74


def pseudo_label_by_colour(pixels: Pixels, sky_above: float) -> Pixels:
    """Sky in the top `sky_above` of the photo; ground where its foot is black or green."""
    red, green, blue = np.moveaxis(pixels.astype(np.float32), 2, 0)
    height = np.linspace(0, 1, len(pixels))[:, None]
    peak = np.maximum(np.maximum(red, green), blue)
    top = (height < sky_above) & (peak > 60)
    mask = np.where(top, ANY_SKY, UNLABELLED).astype(np.uint8)
    mask[top & (red > 0.92 * blue)] = CLOUD
    mask[top & (red < 0.45 * blue) & (blue > 120)] = CLEAR
    if top.any():
        dark = peak < min(55, 0.35 * float(np.median(peak[top])))
        leafy = (green > 1.35 * blue) & (green > 0.95 * red) & (peak < 160)
        # Ground reaches down to the photo's lower edge.
        ground = np.logical_and.accumulate((dark | leafy)[::-1])[::-1]
        mask[ground & (height > sky_above)] = NO_SKY
    return mask


def pseudo_label_gaps(example: Example, chances: NDArray[np.float32], sure: float) -> Pixels:
    """The example's mask, with its gaps filled where `chances` (3, S, S) pass `sure`."""
    mask, pixels = example.mask, example.pixels
    assert mask is not None
    guess = np.full_like(mask, UNLABELLED)
    guess[chances[NO_SKY] < 1 - sure] = ANY_SKY
    guess[chances[CLEAR] > sure] = CLEAR
    # The teacher takes haze and glare for cloud. Beside clear sky, only a texture is believed.
    overcast = not (mask == CLEAR).any() and np.mean(chances[CLEAR] > 0.3) < 0.01
    guess[(chances[CLOUD] > sure) & (overcast | _textured(pixels, 1.5))] = CLOUD
    ground = (chances[NO_SKY] > sure) | (mask == NO_SKY)
    fisheye = ground[0, 0] and ground[0, -1]
    if not fisheye:
        guess = _by_whiteness(pixels, guess, chances[CLOUD])
    if ground.any():
        # It misses small obstacles on the skyline too.
        from_ground = cv2.distanceTransform((~ground).view(np.uint8), cv2.DIST_L2, 3)
        guess[from_ground < len(mask) * (0.1 if fisheye else 0.04)] = UNLABELLED
        if not fisheye:
            guess = _with_skyline(guess, ground, pixels)
        elif example.daylight == 1:  # and takes sunlit walls, which reach further in, for cloud
            guess[(from_ground < 0.22 * len(mask)) & (guess != CLEAR)] = UNLABELLED
    decided = (guess == CLEAR) | (guess == CLOUD)
    return np.where((mask == UNLABELLED) | ((mask == ANY_SKY) & decided), guess, mask)


def _by_whiteness(pixels: Pixels, guess: Pixels, cloudy: NDArray[np.float32]) -> Pixels:
    """Where a sky plainly has two colours, part them, whatever the white balance.

    People draw the line a little on the blue side of the middle (Otsu's threshold).
    """
    red, _, blue = cv2.split(cv2.GaussianBlur(pixels, (0, 0), 1.5).astype(np.float32))
    ratio = np.asarray(100 * (red + 1) / (blue + 1)).clip(0, 115)
    sky = guess != UNLABELLED
    if not sky.any():
        return guess
    bluest, whitest = np.percentile(ratio[sky], [3, 97])
    if bluest > 88 or whitest - bluest < 13:
        return guess
    middle = cv2.threshold(ratio[sky].astype(np.uint8), 0, 1, cv2.THRESH_OTSU)[0]
    line = 0.8 * (middle - 0.12 * (whitest - bluest)) + 0.2 * USUAL_RATIO
    bluer, whiter = sky & (ratio < line), sky & (ratio >= line)
    parted = guess.copy()
    parted[whiter & (cloudy > 0.3) & _textured(pixels, 0.6)] = CLOUD
    believable = ((blue > 110) & (cloudy < 0.93)) | (guess == CLEAR)
    parted[bluer] = np.where(believable[bluer], CLEAR, ANY_SKY)
    parted[whiter & (parted == CLEAR)] = ANY_SKY
    return parted


def _textured(pixels: Pixels, least: float) -> NDArray[np.bool_]:
    side = len(pixels) // 4
    red = cv2.resize(pixels[..., 0], (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = np.abs(cv2.GaussianBlur(red, (0, 0), 1) - cv2.GaussianBlur(red, (0, 0), 3))
    return np.asarray(cv2.resize(cv2.blur(detail, (9, 9)), pixels.shape[:2])) > least


def _with_skyline(guess: Pixels, ground: NDArray[np.bool_], pixels: Pixels) -> Pixels:
    """Part the band between sure ground and sure sky along its strongest edge."""
    core = cv2.erode(ground.view(np.uint8), np.ones((7, 7), np.uint8)) > 0
    seeds = np.where(core, 1, np.where(guess == UNLABELLED, 0, 2)).astype(np.int32)
    # OpenCV gives up the outermost pixels, so copy them from their neighbours.
    parted = np.pad(cv2.watershed(pixels, seeds)[1:-1, 1:-1], 1, "edge")
    band = np.select([parted == 1, parted == 2], [NO_SKY, ANY_SKY], UNLABELLED)
    return np.where(guess == UNLABELLED, band, guess).astype(np.uint8)
