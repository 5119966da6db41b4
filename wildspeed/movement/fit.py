"""Fitting the walk to one animal: its den, its distance classes, and the weights of each."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from wildspeed.arrays import Ints
from wildspeed.errors import EstimateError
from wildspeed.movement.classes import (
    MAX_CLASSES,
    MIN_MOVES,
    class_of,
    class_radii_m,
    fit_classes,
    weights_everywhere,
)
from wildspeed.movement.den import Wedges
from wildspeed.movement.fitted import WalkFit
from wildspeed.movement.model import AfterRest, Weights
from wildspeed.movement.states import Moves, Rule, Sectors
from wildspeed.movement.track import IMMOBILE_M, Track
from wildspeed.movement.weights import (
    cell_of,
    count_cells,
    log_chances,
    log_likelihood,
    most_likely,
)

# Real animals know no sectors. Another layout must win by more log likelihood than chance gives.
_OTHER_SECTORS_MARGIN = 10.0


def fit_walk(
    track: Track,
    classes: int | Sequence[float] = 1,
    *,
    den: Literal["fit", "mean"] | tuple[float, float] = "fit",
    method: Literal["likelihood", "closed-form"] = "likelihood",
    immobile_m: float = IMMOBILE_M,
) -> WalkFit:
    """Fit inertia, immobility and attraction in each distance class.

    `classes` is a number of equally wide classes, or the radii between classes in metres.
    `den="mean", method="closed-form"` is the paper's own estimate.
    """
    _check_options(classes, den, method)
    moves = _enough_moves(track, immobile_m)
    if not isinstance(den, str):
        den = float(den[0]), float(den[1])
    if den == "fit":
        rule, place = _fit_den(track, moves, classes)
    else:
        place = complex(track.points.mean()) if den == "mean" else complex(*den)
        rule = _best_rule(moves, place)
    if method == "closed-form":
        moves = moves[~rule.conflicting(moves, place)]
    radii_m = class_radii_m(track, place, classes)
    fits = fit_classes(moves, rule, place, radii_m)
    return WalkFit(track, immobile_m, rule, place, den == "fit", radii_m, moves, fits)


def _check_options(classes: int | Sequence[float], den: object, method: str) -> None:
    if isinstance(den, str) and den not in {"fit", "mean"}:
        raise EstimateError(f"{den!r} is not a den. Give fit, mean, or its x and y.")
    if method not in {"likelihood", "closed-form"}:
        raise EstimateError(f"{method!r} is not a method. Give likelihood or closed-form.")
    if isinstance(classes, int | np.integer):
        if not 1 <= classes <= MAX_CLASSES:
            raise EstimateError(f"Give from 1 to {MAX_CLASSES} distance classes, not {classes}.")
    elif len(classes) >= MAX_CLASSES or not (np.diff([0, *classes]) > 0).all():
        raise EstimateError(f"Give fewer than {MAX_CLASSES} radii, above 0 and in rising order.")


def _enough_moves(track: Track, immobile_m: float) -> Moves:
    if len(track) <= MIN_MOVES:
        raise EstimateError(
            f"too few fixes: {len(track)} are usable, and over {MIN_MOVES} are needed"
        )
    moves = Moves.of(track, immobile_m)
    if (moving := int((~moves.immobile).sum())) >= MIN_MOVES:
        return moves
    if track.is_step.mean() < 0.5:
        cause = f"most fixes are not {track.interval_s / 60:.4g} min apart; try another interval"
    else:
        cause = f"steps of up to {immobile_m:g} m count as immobile; check that x and y are metres"
    raise EstimateError(
        f"too few moves: {moving} follow another, and {MIN_MOVES} are needed ({cause})"
    )


def _best_rule(moves: Moves, den: complex) -> Rule:
    def merit(rule: Rule) -> float:
        counts = count_cells(rule.cells(moves, den))
        margin = 0 if rule.sectors == Sectors.CENTRED else _OTHER_SECTORS_MARGIN
        # Rounded, so that readings which the data cannot tell apart go to the first.
        return round(log_likelihood(counts, most_likely(counts)) - margin, 3)

    layouts = [Sectors.COMPASS] if moves.on_grid else list(Sectors)
    return max((Rule(sectors, rest) for sectors in layouts for rest in AfterRest), key=merit)


def _fit_den(track: Track, moves: Moves, classes: int | Sequence[float]) -> tuple[Rule, complex]:
    """Alternates between the den and the weights, from a first guess at the weights."""
    moving = moves[~moves.immobile]
    den = _wedges(moving, Rule(), [Weights(1, 1, 0.5)], np.zeros(len(moving), int)).search()
    rule = _best_rule(moves, den)
    for _ in range(2):
        radii_m = class_radii_m(track, den, classes)
        weights = weights_everywhere(moves, rule, den, radii_m)
        wedges = _wedges(moving, rule, weights, class_of(moving, den, radii_m))
        den = wedges.climb(den, reach_m=float(np.median(np.abs(moving.start - den))) / 4)
    return rule, den


def _wedges(moving: Moves, rule: Rule, weights: list[Weights], classes: Ints) -> Wedges:
    chances, along = np.array([log_chances(each) for each in weights]), rule.along(moving)
    homeward, elsewhere = (chances[classes, cell_of(along, home, False)] for home in (True, False))
    return Wedges(moving.start, rule.sector_rad(moving, moving.direction_rad), homeward - elsewhere)
