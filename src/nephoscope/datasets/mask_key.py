"""What a dataset's mask values mean. It is settled once, from all of its masks together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

from nephoscope.datasets.mask_files import CodedMask
from nephoscope.datasets.sample import plain_name
from nephoscope.errors import DatasetError
from nephoscope.frames.folders import natural_order
from nephoscope.sky.cover import CLEAR, CLOUD, MEANINGS, NO_SKY, UNLABELLED

MaskKey = dict[str, int]

WORDS = {
    **MEANINGS,
    **dict.fromkeys(("none", "nosky", "obstacle", "surround"), NO_SKY),
    **dict.fromkeys(("sky", "clear_sky"), CLEAR),
    "clouds": CLOUD,
    **dict.fromkeys(("unlabeled", "ignore", "void"), UNLABELLED),
}
PUBLISHED = {
    "wsiseg": "0=no_sky,100=clear,255=cloud",
    "lenghusky8": "0=unlabelled,1=clear,2=cloud,3=unlabelled",
    "eiseg": "0=clear,1=cloud",
}
_OWN = {str(value): value for value in MEANINGS.values()}


def parse_key(given: str | Mapping[str, str]) -> MaskKey:
    """From `0=no_sky,100=clear,255=cloud`, the same as a table, or a name in PUBLISHED."""
    if isinstance(given, str):
        parts = (part.partition("=") for part in PUBLISHED.get(given.lower(), given).split(","))
        given = {value: meaning for value, _, meaning in parts}
    for value, meaning in given.items():
        if plain_name(meaning) not in WORDS:
            raise DatasetError(
                f"Can't read the mask value '{value}={meaning}'. "
                f"Write VALUE=MEANING, where the meaning is one of {', '.join(MEANINGS)}."
            )
    return {plain_name(value): WORDS[plain_name(meaning)] for value, meaning in given.items()}


@dataclass(frozen=True)
class Use:
    """Of one value in one mask."""

    name: str
    #: As #rrggbb; empty where it has none.
    colour: str
    share: float


def uses_in(mask: CodedMask) -> list[Use]:
    counts, size = mask.codes.histogram(), mask.codes.width * mask.codes.height
    colours = {code: f"#{bytes(colour).hex()}" for code, colour in mask.colours.items()}
    return [
        Use(name, colours.get(code, ""), counts[code] / size) for code, name in mask.names.items()
    ]


def settle_key(
    uses: Iterable[Use], given: MaskKey, dataset: str, from_eiseg: bool = False
) -> MaskKey:
    """The meaning of each value found, or a refusal if any could be read two ways."""
    shares: dict[str, float] = defaultdict(float)
    colours = {}
    for use in uses:
        shares[use.name] += use.share
        colours[use.name] = use.colour
    found = shares.keys()
    key = WORDS | (given or _evident_numbers(found, from_eiseg))
    if "background" in found and "background" not in key:
        # Where people drew only the clouds, the rest is sky. Otherwise it may be anything.
        sky_is_drawn = any(key.get(name) == CLEAR for name in found)
        key["background"] = UNLABELLED if sky_is_drawn else CLEAR
    ordered = sorted(found, key=natural_order)
    if unknown := [name for name in ordered if name not in key]:
        example = ",".join(f"{name}=MEANING" for name in (ordered if given else unknown)[:8])
        listed = ", ".join(ordered[:20]) + (
            f" and {len(found) - 20} more" if len(found) > 20 else ""
        )
        commonest = sorted(found, key=lambda name: -shares[name])[:20]
        total = sum(shares.values())
        table = "".join(
            f"\n  {name:<12} {colours[name]:<7} {shares[name] / total:6.1%} of the pixels"
            for name in ordered
            if name in commonest
        )
        raise DatasetError(
            f"The masks of {dataset} hold the values {listed}, and it isn't certain what they "
            f"mean. Say so with --mask-values '{example}', or as mask_values in its dataset.toml. "
            f"A meaning is one of {', '.join(MEANINGS)}. "
            f"These sets' mappings go by name: {', '.join(PUBLISHED)}.{table}"
        )
    return {name: key[name] for name in ordered}


def _evident_numbers(found: Set[str], from_eiseg: bool) -> MaskKey:
    numbers = found - WORDS.keys()
    if numbers == {"0"} and {"no_sky", "clear"} <= found:
        return _OWN  # one of our own, all black, that a paint program saved
    if numbers <= {"0", "255"}:
        return {"0": CLEAR, "255": CLOUD}
    if from_eiseg:
        return parse_key("eiseg") if numbers <= {"0", "1"} else {}
    # Without a 2, a 1 could as well be cloud.
    return _OWN if "2" in numbers and numbers <= _OWN.keys() else {}


def describe_key(key: MaskKey) -> str:
    words = {value: name.replace("_", " ") for name, value in MEANINGS.items()}
    return ", ".join(
        words[value] if name in MEANINGS and MEANINGS[name] == value else f"{name} = {words[value]}"
        for name, value in key.items()
    )
