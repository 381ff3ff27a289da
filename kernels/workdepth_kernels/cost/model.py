"""Turn counts into seconds: by Brent's bound, and by the full model. See docs/model.md."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from ..problem import Config, Problem
from . import counts
from .counts import Cost
from .profile import Profile
from .structure import Structure


@dataclass(frozen=True)
class Prediction:
    work: float
    depth: float
    bytes: float  # to and from main memory
    brent_s: float
    predicted_s: float
    bound_by: str  # work, depth, bandwidth or launch


def arithmetic_rate(problem: Problem, profile: Profile) -> float:
    return profile.flops / (2 if problem.dtype == "float64" else 1)


def from_cost(cost: Cost, problem: Problem, profile: Profile, cold: bool = False) -> Prediction:
    """The prediction for an implementation that states only its work, depth and bytes."""
    footprint = np.inf if cold else cost.bytes
    terms = {
        "work": cost.work / arithmetic_rate(problem, profile),
        "depth": cost.depth * profile.step_s,
        "bandwidth": cost.bytes * float(profile.seconds_per_byte(profile.read, footprint)),
        "launch": profile.call_s + profile.launch_s,
    }
    total = terms["launch"] + terms["depth"] + hypot(terms["work"], terms["bandwidth"])
    brent = terms["work"] + terms["depth"]
    return Prediction(
        cost.work, cost.depth, cost.bytes, brent, total, max(terms, key=terms.__getitem__)
    )


def lower_bound_s(cost: Cost, problem: Problem, profile: Profile, cold: bool = False) -> float:
    footprint = np.inf if cold else cost.bytes
    curves = profile.read, profile.write
    moving = cost.bytes * min(float(profile.seconds_per_byte(c, footprint)) for c in curves)
    return max(cost.work / arithmetic_rate(problem, profile), cost.depth * profile.step_s, moving)


def predict(
    problem: Problem, graph: Structure, config: Config, profile: Profile, cold: bool = False
) -> Prediction:
    division = counts.divide(graph, config)
    moved = counts.least(problem, graph).bytes
    cost = Cost(counts.work(problem, graph, division), counts.depth(problem, division), moved)
    return from_cost(cost, problem, profile, cold)
