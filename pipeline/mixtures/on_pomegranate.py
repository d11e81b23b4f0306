"""Weighted Gaussians on pomegranate, the reference engine."""

from typing import Any

import numpy as np

from corpusvec.pipeline.extras import import_extra
from corpusvec.pipeline.ragged import Array
from corpusvec.pipeline.settings import Covariance

import_extra("pomegranate")
import torch  # noqa: E402
from pomegranate.distributions import Normal  # noqa: E402


class PomegranateGaussians:
    """pomegranate estimates and scores each component; EM's loop stays ours.

    That makes room for two things it lacks: a shared covariance, and a guard against collapse.
    The guard is one extra point's worth of weight, spread along every axis.
    """

    def __init__(self, points: Array, covariance: Covariance) -> None:
        centred = points - points.mean(axis=0, dtype=np.float64)
        dimensions = points.shape[1]
        axes = np.eye(dimensions) * np.sqrt(dimensions * max(np.square(centred).mean(), 1e-12))
        self.points, self.guard = torch.tensor(centred), torch.tensor(np.r_[axes, -axes])
        self.covariance = covariance
        self.kind = "full" if covariance in ("full", "tied") else "diag"

    def refit(self, shares: Array) -> Array:
        fitted = [self._fit(share) for share in shares]
        spreads = [normal.covs for normal in fitted]
        if self.covariance == "tied":
            pooled = torch.tensordot(
                torch.tensor(shares.sum(axis=1)).double(), torch.stack(spreads), 1
            )
            spreads = [pooled / float(shares.sum())] * len(fitted)
        elif self.covariance == "spherical":
            spreads = [spread.mean().repeat(len(spread)) for spread in spreads]
        densities = [
            Normal(normal.means, spread, self.kind).log_probability(self.points).numpy()
            for normal, spread in zip(fitted, spreads, strict=True)
        ]
        return np.array(densities, np.float32)

    def remainder(self) -> float:
        return 0.0

    def _fit(self, share: Array) -> Any:
        normal = Normal(covariance_type=self.kind).double()
        normal.summarize(self.points, torch.tensor(share[:, None]))
        normal.summarize(self.guard, torch.full((len(self.guard), 1), 1 / len(self.guard)))
        normal.from_summaries()
        return normal
