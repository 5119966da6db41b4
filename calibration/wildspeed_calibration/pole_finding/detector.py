"""Detects a pole in one frame, as a straight chain of bright groups with evenly spaced top edges.

Dark-to-bright edges that the background lacks are paired, at each level of an image pyramid. The
best pairs are followed up and down at full resolution. Lengths here are shares of the spacing
between top edges and brightness is logarithmic, so no limit depends on range or exposure.
"""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image, ranked_picture
from wildspeed_calibration.pole_finding.pattern import PolePattern

_WIDEST_SEARCH_PX = 1400
_LEAST_WIDTH_PX, _MOST_WIDTH_PX = 1.3, 4.6
_MAX_LEAN = 0.45  # as a tangent; perspective adds to the pole's own lean
_MAX_EDGES = 400  # at each level
_SEEDS_PER_LEVEL = 8
# Log brightness, levelled off where sensor noise takes over.
_LOG = np.log(np.arange(256, dtype=np.float32) + 12)
_LEVELS_PER_LOG = 80
_LOG_LEVELS = np.round((_LOG - _LOG[0]) * _LEVELS_PER_LOG).astype(np.uint8)
_LEAST_CONTRAST = 0.14
# The share of a profile's variance that "dark, bright, dark" must explain.
_LEAST_FIT = 0.66
_LEAST_SEED_FIT = 0.45

# A group's patch: rows in each spacing, and columns in each pole's width.
_ROWS, _COLUMNS = 80, 5
_ABOVE, _BELOW, _ASIDE = 32, 88, 17
_DARK_ROWS = 16
_GAP_ROWS = 7


@dataclass(frozen=True)
class BandGroup:
    top_px: Floats  # the middle of its top edge
    length_px: float
    width_px: float
    fit: float  # the R² of "dark, bright, dark"
    bands: int  # one, where they merge


@dataclass(frozen=True)
class Chain:
    """Groups on one line, each `steps` spacings above the lowest."""

    steps: list[int]
    groups: list[BandGroup]

    @cached_property
    def tops_px(self) -> Floats:
        return np.array([group.top_px for group in self.groups])

    @cached_property
    def _perspective(self) -> tuple[Floats, float]:
        """`a` and `b` in: offset = a·step / (1 + b·step), with `b` shrunk towards zero."""
        steps, axis_px = np.array(self.steps), self.tops_px[-1] - self.tops_px[0]
        along = (self.tops_px - self.tops_px[0]) @ axis_px / (axis_px @ axis_px)
        design = [*zip(steps, -steps * along, strict=True), (0, 0.15)]
        a, b = np.linalg.lstsq(design, [*along, 0], rcond=None)[0]
        return axis_px * a, float(b)

    def top_at_px(self, steps: Floats | float) -> Floats:
        """Returns the points this many spacings above the lowest top edge, in perspective."""
        a_px, b = self._perspective
        wanted = np.asarray(steps, dtype=float)[..., None]
        return np.asarray(self.tops_px[0] + a_px * wanted / np.maximum(1 + b * wanted, 0.3))

    def rise_px(self, steps: Floats | float) -> Floats:
        """Returns the vector of one spacing up the pole, at these steps."""
        return (self.top_at_px(steps + 0.05) - self.top_at_px(steps - 0.05)) * 10

    def parts(self) -> list["Chain"]:
        """Returns itself, and itself without groups at its ends, which may be something else."""
        count = len(self.steps)
        return [
            _as_chain(dict(zip(self.steps[first:end], self.groups[first:end], strict=True)))
            for first in range(min(3, count))
            for end in range(max(first + 2, count - 2), count + 1)
        ]

    @cached_property
    def spacings_px(self) -> Floats:
        """The length of one spacing at each group."""
        return np.asarray(np.hypot(*self.rise_px(np.array(self.steps) - 0.15).T))

    @property
    def lengths(self) -> Floats:
        """Each group's length as a share of the spacing."""
        return np.asarray([group.length_px for group in self.groups] / self.spacings_px)


class Pyramid:
    """A grey frame at halving sizes."""

    def __init__(self, grey: Image) -> None:
        self.levels = [grey]
        while min(self.levels[-1].shape) >= 64:
            height, width = (side // 2 for side in self.levels[-1].shape)
            even = self.levels[-1][: 2 * height, : 2 * width]
            self.levels.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        sizes = [max(level.shape) for level in self.levels]
        self.searched = range(
            min(sum(s > _WIDEST_SEARCH_PX for s in sizes), len(sizes) - 1), len(sizes)
        )

    @cached_property
    def top_edges(self) -> list[Image]:
        """Returns, for each searched level, the contrast of narrow bright spots under dark."""
        return [_top_edges(self.levels[level]) for level in self.searched]

    def patch(
        self, origin_px: Floats, right_px: Floats, down_px: Floats, size: tuple[int, int]
    ) -> Image:
        """Returns pixels sampled from `origin_px` by these steps, repeating the frame's edge."""
        level = min(int(math.log2(max(math.hypot(*down_px), 1))), len(self.levels) - 1)
        matrix = np.array([right_px, down_px, origin_px]).T / 2**level - [0, 0, 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self.levels[level], matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )


def find_chains(
    frame: Pyramid, background: list[Image] | None, pattern: PolePattern
) -> list[Chain]:
    """Returns the chains in a frame. `background` holds the top edges that are always there."""
    seeds = []
    for index, (level, edges) in enumerate(zip(frame.searched, frame.top_edges, strict=True)):
        if background:
            edges = cv2.subtract(edges, background[index])
        least_width_px = 1.8 if index else _LEAST_WIDTH_PX
        pairs = _pairs(
            _peaks(edges), least_width_px / pattern.width, _MOST_WIDTH_PX / pattern.width
        )
        fits = _seed_fits(frame.levels[level], pairs, pattern)
        best = np.argsort(-fits)[:_SEEDS_PER_LEVEL]
        seeds += [(fits[i], pairs[i] * 2**level) for i in best if fits[i] > _LEAST_SEED_FIT]
    chains: list[Chain] = []
    for _, pair_px in sorted(seeds, key=lambda seed: -seed[0]):
        is_known = any(_holds(chain, pair_px) for chain in chains)
        if not is_known and (chain := _follow(frame, pair_px, pattern)):
            chains.append(chain)
    return chains


def static_edges(frames: list[Pyramid]) -> list[Image]:
    """Returns the top edges that most of these frames share, widened to allow for wind."""
    levels = zip(*(frame.top_edges for frame in frames), strict=True)
    medians = (ranked_picture(each, len(each) // 2) for each in levels)
    return [
        cv2.convertScaleAbs(cv2.dilate(m, np.ones((3, 3), np.uint8)), alpha=1.3) for m in medians
    ]


def _holds(chain: Chain, pair_px: Floats) -> bool:
    """True if the pair are neighbouring groups of this chain."""
    apart_px = np.linalg.norm(chain.tops_px - pair_px[:, None], axis=2)
    lower, upper = np.array(chain.steps)[apart_px.argmin(axis=1)]
    is_near = apart_px.min(axis=1).max() < 0.12 * np.hypot(*(pair_px[1] - pair_px[0]))
    return bool(is_near and upper == lower + 1)


def _top_edges(grey: Image) -> Image:
    log = cv2.LUT(grey, _LOG_LEVELS)
    bright = cv2.blur(log, (1, 2), anchor=(0, 0))
    above = np.array([[1], [1], [1], [0], [0]], np.uint8)
    edges = cv2.subtract(bright, cv2.dilate(log, above, anchor=(0, 4)))
    narrow = cv2.morphologyEx(edges, cv2.MORPH_TOPHAT, np.ones((1, 11), np.uint8))
    return cv2.GaussianBlur(narrow, (3, 1), 0)


def _peaks(edges: Image) -> Floats:
    """Returns the strongest local maxima as pixel coordinates."""
    least = round(0.6 * _LEAST_CONTRAST * _LEVELS_PER_LOG)
    highest = cv2.dilate(edges, np.ones((5, 5), np.uint8))
    places = np.flatnonzero((edges == highest) & (edges > least))
    v, u = np.divmod(places, edges.shape[1])
    strongest = np.argsort(-edges[v, u].astype(int), kind="stable")[:_MAX_EDGES]
    return np.asarray(np.c_[u + 0.5, v][strongest])


def _pairs(points_px: Floats, shortest_px: float, longest_px: float) -> Floats:
    """Returns [pair, lower or upper, u or v] for points that are nearly one above the other."""
    across_px, rise_px = (column[:, None] - column for column in points_px.T)
    lower, upper = np.nonzero(
        (rise_px >= shortest_px) & (rise_px <= longest_px) & (abs(across_px) < _MAX_LEAN * rise_px)
    )
    return np.stack([points_px[lower], points_px[upper]], axis=1)


def _seed_fits(grey: Image, pairs_px: Floats, pattern: PolePattern) -> Floats:
    """Returns how well each pair's two profiles fit two neighbouring groups of the pattern."""
    if not len(pairs_px):
        return np.zeros(0)
    pairs_px = pairs_px[:30_000]
    rows, above = 24, 5
    shares = (np.arange(-above, 2 * rows - above) + 0.5)[:, None] / rows
    points_px = pairs_px[:, 1:] + (pairs_px[:, :1] - pairs_px[:, 1:]) * shares - 0.5
    sampled = cv2.remap(grey, points_px.astype(np.float32), None, cv2.INTER_LINEAR)
    profiles = cv2.LUT(sampled, _LOG).reshape(-1, rows)
    # Each edge is known only to a row or so.
    starts = (above - 1, above, above + 1)
    fits = np.max([_pulse_fits(profiles, at)[:, : rows - above - 1] for at in starts], axis=0)
    # Rows by which the upper group may be longer.
    band = pattern.band_m / pattern.spacing_m * rows
    longer = range(1, round(1.4 * band) + 2) if pattern.counted else range(-1, 2)
    lengths = np.arange(int(0.7 * rows))
    if not pattern.counted:
        lengths = lengths[np.abs(lengths + 1 - band) < 0.25 * band + 1.5]
    lower = fits[1::2, lengths]
    upper = np.max(
        [fits[::2, np.minimum(lengths + by, fits.shape[1] - 1)] for by in longer], axis=0
    )
    return np.asarray((np.minimum(lower, upper) + (lower + upper) / 2).max(axis=1) / 2, dtype=float)


def _pulse_fits(profiles: Image, start: int) -> Floats:
    """Returns the signed R² of a bright pulse from row `start`, for each length from one row."""
    count = profiles.shape[-1]
    centred = profiles - profiles.mean(axis=-1, keepdims=True)
    sums = np.cumsum(centred[..., start:], axis=-1)
    lengths = np.arange(1, count - start + 1)
    variance = np.sum(centred**2, axis=-1, keepdims=True) + count * 0.02**2
    return np.asarray(sums * np.abs(sums) / (lengths * (1 - lengths / count)) / variance)


def _follow(frame: Pyramid, pair_px: Floats, pattern: PolePattern) -> Chain | None:
    """Returns the chain through two neighbouring top edges, past at most one hidden group."""
    found: dict[int, BandGroup] = {}
    for step, top_px in enumerate(pair_px):
        group = _measure_group(frame, top_px, pair_px[1] - pair_px[0], pattern, 0.08)
        if group is None:
            return None
        found[step] = group
    for direction, start in ((1, 1), (-1, 0)):
        step, misses = start, 0
        while misses < 2 and max(found) - min(found) + misses < pattern.count - 1:
            step += direction
            chain, at = _as_chain(found), step - min(found)
            group = _measure_group(frame, chain.top_at_px(at), chain.rise_px(at), pattern, 0.15)
            if group and _is_regular(_as_chain(found | {step: group}), pattern):
                found[step], misses = group, 0
            else:
                misses += 1
    return _as_chain(found)


def _as_chain(groups: dict[int, BandGroup]) -> Chain:
    steps = sorted(groups)
    return Chain([step - steps[0] for step in steps], [groups[step] for step in steps])


def _is_regular(chain: Chain, pattern: PolePattern) -> bool:
    """True if the top edges are where a straight pole would show them."""
    steps = np.array(chain.steps, dtype=float)
    spacing_px = np.hypot(*chain.rise_px(steps).T)
    misses_px = np.hypot(*(chain.top_at_px(steps) - chain.tops_px).T)
    return bool(np.all(misses_px < 0.7 + max(0.045, 0.4 * pattern.width) * spacing_px))


def _measure_group(
    frame: Pyramid, top_px: Floats, rise_px: Floats, pattern: PolePattern, tolerance: float
) -> BandGroup | None:
    """Returns the group whose top edge is within `tolerance` spacings of `top_px`, or None."""
    height, width = frame.levels[0].shape
    if not (0 < top_px[0] < width and 0 < top_px[1] < height):
        return None
    down_px = -rise_px / _ROWS
    right_px = np.array([-rise_px[1], rise_px[0]]) * pattern.width / _COLUMNS
    origin_px = top_px - _ASIDE * right_px - (_ABOVE - 0.5) * down_px
    grey = frame.patch(origin_px, right_px, down_px, (2 * _ASIDE + 1, _ABOVE + _BELOW))
    # Opening removes glints and grass blades. Closing joins a group's bands, as distance would.
    grey = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((1, 3), np.uint8))
    closed = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((_GAP_ROWS, 1), np.uint8))
    patch = cv2.blur(cv2.LUT(closed, _LOG), (3, 1))

    sums = np.cumsum(patch, axis=0)
    reach = round(tolerance * _ROWS)
    rows = np.arange(_ABOVE - reach, _ABOVE + reach + 1) - 1
    steps = (sums[rows + 5] - sums[rows]) / 5 - (sums[rows] - sums[rows - 8]) / 8
    near = cv2.blur(steps, (3, 1))[:, _ASIDE - _COLUMNS : _ASIDE + _COLUMNS + 1]
    row, column = np.unravel_index(near.argmax(), near.shape)
    top, middle = int(rows[row]) + 1, int(column) + _ASIDE - _COLUMNS

    period = patch[top - _DARK_ROWS : top - _DARK_ROWS + _ROWS]
    rows_long = int(_pulse_fits(period[:, middle], _DARK_ROWS)[: int(0.72 * _ROWS)].argmax()) + 1
    bottom = top + rows_long
    dark = np.vstack([patch[top - _DARK_ROWS : top - 2], patch[bottom + 2 : bottom + _DARK_ROWS]])
    contrasts = patch[top:bottom].mean(axis=0) - dark.mean(axis=0)
    if (across := _peak_across(contrasts, middle)) is None:
        return None
    centre, width_columns = across
    profile = patch[top - _DARK_ROWS : bottom + _DARK_ROWS, round(centre)]
    fit = float(_pulse_fits(profile, _DARK_ROWS)[rows_long - 1])
    if fit < _LEAST_FIT:
        return None
    joined, banded = (
        p[:, round(centre) - 1 : round(centre) + 2].mean(axis=1) for p in (closed, grey)
    )
    upper, lower = _edge(joined, top, rows_long, 1), _edge(joined, bottom, rows_long, -1)
    if upper is None or lower is None:
        return None
    contrast = joined[top:bottom] - joined[top - 8 : top - 2].min()
    in_gap = (joined - banded)[top:bottom] > 0.15 * contrast
    return BandGroup(
        top_px=origin_px + centre * right_px + upper * down_px,
        length_px=(lower - upper) * np.hypot(*down_px),
        width_px=width_columns * np.hypot(*right_px),
        fit=fit,
        bands=1 + int(np.sum(in_gap[1:] & ~in_gap[:-1])),
    )


def _peak_across(contrasts: Floats, middle: int) -> tuple[float, float] | None:
    """Returns the contrast's middle and width at half height; None if it is faint or too wide."""
    excess = contrasts - contrasts[middle - 2 : middle + 3].max() / 2
    faint = np.flatnonzero(excess < 0)
    left, right = faint[faint < middle], faint[faint > middle]
    if contrasts[middle] < _LEAST_CONTRAST or excess[middle] < 0 or not (len(left) and len(right)):
        return None
    start = left[-1] + excess[left[-1]] / (excess[left[-1]] - excess[left[-1] + 1])
    end = right[0] - excess[right[0]] / (excess[right[0]] - excess[right[0] - 1])
    return None if end - start > 2.4 * _COLUMNS else (float(start + end) / 2, float(end - start))


def _edge(profile: Floats, row: int, rows_long: int, inwards: int) -> float | None:
    """Returns the row at which brightness is halfway across the edge just before `row`."""
    outwards = np.arange(_DARK_ROWS // 2 + 2)
    inside = row - (inwards < 0) + inwards * np.arange(min(rows_long, 8))
    outside = row - (inwards > 0) - inwards * outwards
    bright, dark = profile[inside].max(), statistics.median(profile[outside[3:]].tolist())
    if np.log((bright + 12) / (dark + 12)) < _LEAST_CONTRAST * 0.7:
        return None
    half = (bright + dark) / 2
    path = np.concatenate([inside[: profile[inside].argmax() + 1][::-1], outside])
    for here, there in pairwise(path.tolist()):
        if profile[there] < half:
            return float(
                here + (there - here) * (profile[here] - half) / (profile[here] - profile[there])
            )
    return None
