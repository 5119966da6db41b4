"""A smoothing spline in the plane, whose stiffness the positions themselves decide.

The model is steady motion, plus a velocity that wanders with intensity q, plus errors of known
shape and unknown size s. Contrasts that cancel the steady motion can be made independent, each with
variance q·λ + s, so that every (q, s) on a grid is weighed at once. Vectors run x₀, y₀, x₁, y₁, …
"""

from dataclasses import dataclass

import numpy as np

from wildspeed.arrays import Floats

# Both grids are in standard deviations of their log-normal priors.
_WANDER_GRID, _NOISE_GRID = (
    axis.ravel() for axis in np.meshgrid(np.linspace(-4, 4, 21), np.linspace(-3, 4, 15))
)
_WANDER_LOG_SD = 2.0


@dataclass(frozen=True)
class Prediction:
    xy_m: Floats
    # What is unknown about the path's bends, and about its steady motion.
    bend_covariance_m2: Floats
    steady_covariance_m2: Floats


class Spline:
    def __init__(
        self,
        times_s: Floats,
        xy_m: Floats,
        covariance_m2: Floats,
        *,
        usual_wander_m2_s3: float,
        noise_log_sd: float,
    ) -> None:
        self._times_s, self._values_m = times_s, xy_m.ravel()
        whiten = np.linalg.inv(np.linalg.cholesky(covariance_m2))
        basis, triangle = np.linalg.qr(whiten @ self._steady_motion(times_s), mode="complete")
        triangle_inverse = np.linalg.inv(triangle[:4])
        self._steady_fit = triangle_inverse @ basis[:, :4].T @ whiten
        self._steady_covariance = triangle_inverse @ triangle_inverse.T

        self._kernel = _wander_kernel(times_s, times_s)
        contrasts = basis[:, 4:].T @ whiten
        sensitivity, rotation = np.linalg.eigh(contrasts @ self._kernel @ contrasts.T)
        self._contrasts = rotation.T @ contrasts
        self._residuals = self._contrasts @ self._values_m

        self._wander = usual_wander_m2_s3 * np.exp(_WANDER_LOG_SD * _WANDER_GRID)
        noise = np.exp(noise_log_sd * _NOISE_GRID)
        self._precision = 1 / (np.outer(self._wander, sensitivity.clip(0)) + noise[:, None])
        deviance = self._precision @ self._residuals**2 - np.log(self._precision).sum(axis=1)
        deviance += _WANDER_GRID**2 + _NOISE_GRID**2
        weights = np.exp((deviance.min() - deviance) / 2)
        self._weights = weights / weights.sum()
        # How many times larger the errors' variance is than was stated.
        self.noise_factor = float(self._weights @ noise)

    def predict(self, times_s: Floats) -> Prediction:
        steady = self._steady_motion(times_s)
        steady_fit = steady @ self._steady_fit
        across = _wander_kernel(times_s, self._times_s)
        bend = across - steady_fit @ self._kernel
        gain = bend @ self._contrasts.T
        shrinkage = self._wander[:, None] * self._precision
        bends_m = (shrinkage * self._residuals) @ gain.T
        mean_bend_m = self._weights @ bends_m

        prior = _wander_kernel(times_s, times_s) - steady_fit @ across.T - bend @ steady_fit.T
        wander_weights = self._weights * self._wander
        covariance = wander_weights.sum() * prior - gain * (wander_weights @ shrinkage) @ gain.T
        covariance += (bends_m - mean_bend_m).T * self._weights @ (bends_m - mean_bend_m)
        return Prediction(
            xy_m=(steady_fit @ self._values_m + mean_bend_m).reshape(-1, 2),
            bend_covariance_m2=covariance,
            steady_covariance_m2=self.noise_factor * steady @ self._steady_covariance @ steady.T,
        )

    def surprise(self) -> Floats:
        """How far each position is from where the others put it: χ² with two degrees of freedom."""
        count = len(self._times_s)
        weighted = self._contrasts * (self._weights @ self._precision)[:, None]
        pull = (self._residuals @ weighted).reshape(count, 2)
        blocks = np.einsum(
            "cni,cnj->nij", self._contrasts.reshape(-1, count, 2), weighted.reshape(-1, count, 2)
        )
        return np.asarray(np.einsum("ni,nij,nj->n", pull, np.linalg.inv(blocks), pull))

    def _steady_motion(self, times_s: Floats) -> Floats:
        terms = np.column_stack([np.ones(len(times_s)), times_s - self._times_s.mean()])
        return _for_both_axes(terms)


def _wander_kernel(times_s: Floats, other_times_s: Floats) -> Floats:
    """The covariance of integrated Brownian motion, up to terms that steady motion absorbs."""
    return _for_both_axes(np.abs(times_s[:, None] - other_times_s) ** 3 / 12)


def _for_both_axes(matrix: Floats) -> Floats:
    doubled = np.zeros((2 * matrix.shape[0], 2 * matrix.shape[1]))
    doubled[::2, ::2] = doubled[1::2, 1::2] = matrix
    return doubled
