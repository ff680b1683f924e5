"""Several models as one: combiners, `Ensemble` and `Cascade`."""

from edgetask.ensemble.cascade import Cascade
from edgetask.ensemble.combiners import (
    Average,
    Median,
    MultiAverage,
    MultiMedian,
    MultiVoting,
    MultiWeightedAverage,
    Voting,
    WeightedAverage,
)
from edgetask.ensemble.ensemble import Ensemble
from edgetask.ensemble.stacking import Stacking

__all__ = [
    "Average",
    "Cascade",
    "Ensemble",
    "Median",
    "MultiAverage",
    "MultiMedian",
    "MultiVoting",
    "MultiWeightedAverage",
    "Stacking",
    "Voting",
    "WeightedAverage",
]
