"""Detection functions, fitted by maximum likelihood (Buckland et al. 2001).

A function is a key times a cosine series, scaled to 1 at distance 0. Distances here are shares of
the far cut. Each row of `counts` is one sample, so one call fits every bootstrap replicate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from math import log, sqrt

import numpy as np

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import EstimateError

KEYS = ("half-normal", "hazard-rate", "uniform")
MAX_COSINES = 3
# The power of distance to which the area watched grows.
LINE, POINT = 1, 2

# So fine that grouping exact distances changes a log likelihood by under 0.01.
_EXACT_CELLS = 1024
_MAX_SHAPE = 40
# Where a function with cosine terms is held to fall: the points that R's Distance uses.
_MONOTONE_AT = (np.arange(1, 11) / 10) ** 1.5
_STEP = 1e-6
_STEP_SCALES = np.array([0, 2, 1, 0.5, 0.2, 0.05, 0.01, 0.001])


@dataclass(frozen=True)
class DetectionModel:
    key: str
    cosines: int = 0
    # Of the hazard rate. Below 2 it has no shoulder, and the area under it is hardly identified.
    min_shape: float = 1.0

    def __post_init__(self) -> None:
        if self.key not in KEYS:
            raise EstimateError(f"{self.key!r} is not a detection model. Use {', '.join(KEYS)}.")
        if not 0 <= self.cosines <= MAX_COSINES:
            raise EstimateError(f"Use 0 to {MAX_COSINES} cosine adjustments.")

    @property
    def name(self) -> str:
        terms = f" + {self.cosines} cosine{'s' * (self.cosines > 1)}"
        return self.key + terms * bool(self.cosines)

    @cached_property
    def bounds(self) -> Floats:
        """Each parameter's lowest and highest value: the key's, then the cosines'."""
        keys: dict[str, list[tuple[float, float]]] = {
            # The log of 1 + 1/σ², which reaches the flat function at 0.
            "half-normal": [(0, 9.0)],
            # The logs of the scale and the shape.
            "hazard-rate": [(-4.5, 1.5), (log(self.min_shape), log(_MAX_SHAPE))],
            "uniform": [],
        }
        return np.reshape([*keys[self.key], *[(-2.0, 2.0)] * self.cosines], (-1, 2))

    def chance(self, parameters: Floats, x: Floats) -> Floats:
        """The chance of detection at each of `x`, for each row of parameters."""
        if self.key == "half-normal":
            key = np.exp(-np.minimum(np.expm1(parameters[..., :1]) * x**2 / 2, 600))
        elif self.key == "hazard-rate":
            log_ratio = parameters[..., :1] - np.log(np.maximum(x, 1e-6))
            key = -np.expm1(-np.exp(np.minimum(np.exp(parameters[..., 1:2]) * log_ratio, 5)))
        else:
            key = np.ones((*parameters.shape[:-1], len(x)))
        if not self.cosines:
            return np.asarray(key)
        # A key's own scale does the work of the first order.
        orders = np.arange(self.cosines) + (1 if self.key == "uniform" else 2)
        terms = parameters[..., -self.cosines :]
        series = 1 + terms @ np.cos(np.pi * orders[:, None] * x)
        return np.asarray(key * series / np.maximum(1 + terms.sum(axis=-1, keepdims=True), 1e-3))


@cache
def _gauss_legendre(order: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@dataclass(frozen=True, eq=False)
class DistanceCells:
    """The bins that distances are counted in, as a quadrature rule for the area of each."""

    edges: Floats
    power: int
    # A row for each cell.
    nodes: Floats
    areas: Floats
    # For exact distances, whose cells are points: the rule for the whole area between the cuts.
    whole: "DistanceCells | None" = None

    @classmethod
    def between(cls, edges: Floats, power: int) -> "DistanceCells":
        nodes, weights = _gauss_legendre(int(np.clip(128 // (len(edges) - 1), 2, 16)))
        widths = np.diff(edges)[:, None]
        x = edges[:-1, None] + widths * nodes
        return cls(edges, power, x, widths * weights * power * x ** (power - 1))

    def masses(self, model: DetectionModel, parameters: Floats) -> tuple[Floats, Floats]:
        """Each cell's share of the detections, and the mean chance of detection within the cut."""
        chance = np.maximum(model.chance(parameters, self.nodes.ravel()), 1e-280)
        mass = np.einsum(
            "...cq,cq->...c", chance.reshape(*chance.shape[:-1], *self.nodes.shape), self.areas
        )
        total = self.whole.masses(model, parameters)[1] if self.whole else mass.sum(axis=-1)
        return mass / total[..., None], total


def bin_of(distances: Floats, edges: Floats) -> Ints:
    """Each distance's bin. As in R, one on an edge belongs to the nearer bin."""
    return np.clip(np.searchsorted(edges, distances) - 1, 0, len(edges) - 2)


@dataclass(frozen=True, eq=False)
class DistanceSample:
    """Distances between two cuts, counted into cells."""

    left: float
    right: float
    cells: DistanceCells
    counts: Floats
    # The bins of the goodness-of-fit test and of figures, in the distances' own unit.
    edges: Floats
    histogram: Floats
    # What turns the cells' log likelihood into that of the distances.
    log_likelihood_offset: float = 0.0

    @classmethod
    def binned(cls, distances: Floats, edges: Floats, power: int) -> "DistanceSample":
        counts = np.bincount(bin_of(distances, edges), minlength=len(edges) - 1).astype(float)
        return cls(
            edges[0],
            edges[-1],
            DistanceCells.between(edges / edges[-1], power),
            counts,
            edges,
            counts,
        )

    @classmethod
    def exact(cls, distances: Floats, left: float, right: float, power: int) -> "DistanceSample":
        x, n = distances / right, len(distances)
        index = (x * _EXACT_CELLS).astype(np.intp)
        counts = np.bincount(index)
        means = np.bincount(index, x)[counts > 0] / counts[counts > 0]
        whole = DistanceCells.between(np.linspace(left / right, 1, 33), power)
        points = DistanceCells(whole.edges, power, means[:, None], np.ones((len(means), 1)), whole)
        offset = n * log(power / right)
        if power != LINE:
            offset += (power - 1) * np.log(np.maximum(x, 1e-6)).sum()
        edges = np.linspace(left, right, int(np.clip(sqrt(n), 5, 16)) + 1)
        # Given edges and not their number, NumPy sorts, which is three times quicker.
        histogram, _ = np.histogram(distances, edges)
        return cls(left, right, points, counts[counts > 0] * 1.0, edges, histogram * 1.0, offset)

    @property
    def n(self) -> int:
        return int(self.counts.sum())


@dataclass(frozen=True, eq=False, repr=False)
class DetectionFunction:
    model: DetectionModel
    sample: DistanceSample
    parameters: Floats
    log_likelihood: float
    # The mean chance of detection within the far cut. Nearer than the near cut it counts as 0.
    p: float

    @property
    def aic(self) -> float:
        return 2 * (len(self.parameters) - self.log_likelihood)

    def qaic(self, overdispersion: float) -> float:
        return 2 * (len(self.parameters) + 1 - self.log_likelihood / overdispersion)

    @cached_property
    def p_se(self) -> float:
        """By the delta method, from the outer product of the scores, as R's Distance has it."""
        size = len(self.parameters)
        stencil = self.parameters + _STEP * np.eye(size + 1, size, k=-1)
        shares, p = self.sample.cells.masses(self.model, stencil)
        scores, gradient = np.log(shares[1:] / shares[0]) / _STEP, (p[1:] - p[0]) / _STEP
        covariance = np.linalg.pinv((scores * self.sample.counts) @ scores.T)
        return float(np.sqrt(max(gradient @ covariance @ gradient, 0)))

    def expected(self, edges: Floats) -> Floats:
        """The fitted number of distances in each of these bins, which span the two cuts."""
        cells = DistanceCells.between(edges / self.sample.right, self.sample.cells.power)
        return cells.masses(self.model, self.parameters)[0] * self.sample.n

    def chance(self, distances: Floats) -> Floats:
        """The fitted chance of detection at each distance."""
        return self.model.chance(self.parameters, distances / self.sample.right)

    @cached_property
    def chi_square(self) -> float:
        expected = np.maximum(self.expected(self.sample.edges), 1e-9)
        return float(np.sum((self.sample.histogram - expected) ** 2 / expected))

    @property
    def overdispersion(self) -> float:
        """Pearson's chi-square over its degrees of freedom; infinite where there are none."""
        freedom = len(self.sample.histogram) - 1 - len(self.parameters)
        return self.chi_square / freedom if freedom > 0 else np.inf

    def refitted_p(self, edges: Floats, counts: Floats) -> Floats:
        """`p` for each row of counts in these bins, as a bootstrap needs it."""
        cells = DistanceCells.between(edges / self.sample.right, self.sample.cells.power)
        start = np.tile(self.parameters, (len(counts), 1))
        return cells.masses(self.model, _maximise(self.model, cells, counts, start, 1e-7))[1]

    def __repr__(self) -> str:
        return f"<{self.model.name}: p = {self.p:.3f}, from {self.sample.n:,} distances>"


def fit_detection_function(sample: DistanceSample, model: DetectionModel) -> DetectionFunction:
    """The maximum-likelihood fit, held to fall with distance where it has cosine terms."""
    if model.cosines:
        simpler = fit_detection_function(sample, replace(model, cosines=model.cosines - 1))
        start = np.append(simpler.parameters, 0)
    else:
        grid = np.array([*product(*(np.linspace(low, high, 13) for low, high in model.bounds))])
        start = grid[np.argmax(np.log(sample.cells.masses(model, grid)[0]) @ sample.counts)]
    parameters = _maximise(model, sample.cells, sample.counts[None], start[None], 1e-11)[0]
    shares, p = sample.cells.masses(model, parameters)
    log_likelihood = float(np.log(shares) @ sample.counts) + sample.log_likelihood_offset
    return DetectionFunction(model, sample, parameters, log_likelihood, float(p))


def choose_by_qaic(fits: Sequence[DetectionFunction]) -> tuple[DetectionFunction, list[float]]:
    """The fit that Howe et al.'s (2019) two steps choose, and each fit's QAIC within its key.

    Each key's fullest model gives its overdispersion. Of the keys' best, the least overdispersed
    wins.
    """
    qaics = []
    for fit in fits:
        family = [each for each in fits if each.model.key == fit.model.key]
        overdispersion = max(family, key=lambda each: each.model.cosines).overdispersion
        qaics.append(fit.qaic(max(overdispersion, 1) if np.isfinite(overdispersion) else 1))
    best: dict[str, DetectionFunction] = {}
    for index in np.argsort(qaics, kind="stable"):
        best.setdefault(fits[index].model.key, fits[index])
    return min(best.values(), key=lambda fit: fit.overdispersion), qaics


def _maximise(
    model: DetectionModel, cells: DistanceCells, counts: Floats, start: Floats, tolerance: float
) -> Floats:
    """Scoring with a line search. A penalty that stiffens in stages keeps the function falling."""
    parameters, shares = start.copy(), counts / counts.sum(axis=-1, keepdims=True)
    stages = (1.0, 1e2, 1e4, 1e6, 1e8) if model.cosines else (0.0,)
    for stiffness in stages if start.shape[-1] else ():
        moving = np.arange(len(parameters))
        for _ in range(200):
            parameters[moving], gains = _climb(
                model, cells, shares[moving], parameters[moving], stiffness
            )
            if not len(moving := moving[gains > tolerance]):
                break
    return parameters


def _rises(model: DetectionModel, parameters: Floats) -> Floats:
    """How far the function climbs between points, and how far it ends below 0."""
    chance = model.chance(parameters, _MONOTONE_AT)
    return np.concatenate([np.diff(chance, prepend=1), -chance[..., -1:]], axis=-1)


def _climb(
    model: DetectionModel,
    cells: DistanceCells,
    shares: Floats,
    parameters: Floats,
    stiffness: float,
) -> tuple[Floats, Floats]:
    """Each row's parameters after one step, and its gain in mean penalised log likelihood."""
    size, (lowest, highest) = parameters.shape[-1], model.bounds.T
    stencil = parameters[:, None] + _STEP * np.eye(size + 1, size, k=-1)
    log_shares = np.log(cells.masses(model, stencil)[0])
    scores = (log_shares[:, 1:] - log_shares[:, :1]) / _STEP
    weighted = scores * shares[:, None]
    gradient, information = weighted.sum(-1), np.einsum("rpc,rqc->rpq", weighted, scores)
    if stiffness:
        rises = _rises(model, stencil)
        slopes = (rises[:, 1:] - rises[:, :1]) / _STEP * (rises[:, :1] > 0)
        gradient -= stiffness * (slopes * rises[:, :1]).sum(-1)
        information += stiffness * np.einsum("rpm,rqm->rpq", slopes, slopes)
    free = ~np.where(gradient > 0, parameters >= highest, parameters <= lowest)
    information = information * free[:, :, None] * free[:, None] + 1e-7 * np.eye(size)
    step = np.linalg.solve(information, (gradient * free)[..., None])[..., 0]
    step /= np.maximum(1, np.abs(step).max(axis=-1, keepdims=True))
    trials = np.clip(parameters[:, None] + _STEP_SCALES[:, None] * step[:, None], lowest, highest)
    heights = (np.log(cells.masses(model, trials)[0]) * shares[:, None]).sum(axis=-1)
    if stiffness:
        heights -= stiffness / 2 * np.square(np.maximum(_rises(model, trials), 0)).sum(axis=-1)
    rows, best = np.arange(len(trials)), heights.argmax(axis=-1)
    return trials[rows, best], heights[rows, best] - heights[:, 0]
