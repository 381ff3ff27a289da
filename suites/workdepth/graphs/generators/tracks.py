"""Collision events: charged particles cross the cylinders of a detector, and leave a hit in each.

The detector is one quarter of a barrel of evenly spaced layers, 1 m in radius, in a solenoid's
field. A particle leaves the beam line on a helix, and is scattered a little at each layer.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator as Random

from workdepth.graphs.generators.base import Generator, require
from workdepth.graphs.generators.sampling import offsets_of, unweighted
from workdepth.graphs.graph import Array, Matrix, check_size, permuted

FIELD_T = 2.0
LEAST_MOMENTUM_GEV = 0.5  # across the beam; a slower particle would curl up before the last layer
MOST_ETA = 1.0  # pseudorapidity
SECTOR = np.pi / 2
BEAM_SPOT_M = 0.05  # the spread of a particle's origin along the beam
SCATTERING_GEV = 0.002  # over the momentum, the spread of one layer's deflection in radians
RESOLUTION_M = 1e-4
NOISE = -1


@dataclass(frozen=True, eq=False)
class Events:
    """A batch, event after event. Entry (i, j) is the segment from hit j out to hit i."""

    matrix: Matrix
    coordinates: Array  # (hits, 3): radius in metres, azimuth in radians, z in metres
    particles: Array  # (hits,): which one left each hit, or NOISE

    @property
    def labels(self) -> Array:
        """For each stored entry, whether one particle left both of its hits."""
        outer, inner = (self.particles[hits] for hits in self.matrix.tocoo().coords)
        return np.asarray((outer == inner) & (inner != NOISE))


@dataclass(frozen=True)
class Tracks(Generator):
    """Detector events, in which every hit is joined to every hit of the next layer."""

    n: int = 1  # events are added until there are at least this many hits
    tracks: int = 10
    layers: int = 10
    noise: int = 0  # further hits in each layer, left by no particle
    events: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, least in {"tracks": 1, "layers": 2, "noise": 0, "events": 1}.items():
            require(getattr(self, key) >= least, f"{key} must be at least {least}")

    @property
    def extents(self) -> tuple[int, int, int]:
        """The events, the layers in each, and the hits in each of those."""
        per_layer = self.tracks + self.noise
        return max(self.events, -(-self.n // (self.layers * per_layer))), self.layers, per_layer

    @property
    def vertices(self) -> int:
        events, layers, per_layer = self.extents
        return events * layers * per_layer

    @property
    def entries(self) -> int:
        events, layers, per_layer = self.extents
        return events * (layers - 1) * per_layer**2

    def build(self, random: Random) -> Matrix:
        return self._events(random).matrix

    def simulate(self) -> Events:
        """The graph that this spec stands for, with its coordinates and its truth."""
        check_size(*self.shape, self.entries)
        return self._events(np.random.default_rng(self.seed))

    def _events(self, random: Random) -> Events:
        events, layers, per_layer = self.extents
        hits = np.arange(self.vertices, dtype=np.int32).reshape(self.extents)
        degrees = np.full(self.extents, per_layer)
        degrees[:, 0] = 0
        inner_hits = np.repeat(hits[:, :-1], per_layer, axis=1)
        matrix = unweighted(offsets_of(degrees.ravel()), inner_hits.ravel())

        particles = np.full(self.extents, NOISE)
        particles[..., : self.tracks] = np.arange(events * self.tracks).reshape(events, 1, -1)
        # A noise hit is all that is seen of a particle of its own, so it lies where true ones do.
        seen_once = _helices(random, events, layers, self.noise, afresh=True)
        true = _helices(random, events, layers, self.tracks, afresh=False)
        coordinates = np.concatenate([true, seen_once], axis=2, dtype=np.float32).reshape(-1, 3)

        by_event = hits.reshape(events, -1)
        order = (random.permuted(by_event, axis=1) if self.shuffle else by_event).ravel()
        return Events(permuted(matrix, order, order), coordinates[order], particles.ravel()[order])


def _helices(random: Random, events: int, layers: int, count: int, afresh: bool) -> Array:
    """(r, phi, z) by event, layer and particle. With `afresh`, each layer has new particles."""
    each_hit = events, layers, count
    each_particle = each_hit if afresh else (events, 1, count)
    charge_over_momentum = random.uniform(-1, 1, each_particle) / LEAST_MOMENTUM_GEV
    phi0 = random.uniform(-SECTOR / 2, SECTOR / 2, each_particle)
    cot_theta = np.sinh(random.uniform(-MOST_ETA, MOST_ETA, each_particle))
    z0 = random.normal(0, BEAM_SPOT_M, each_particle)

    r = np.arange(1, layers + 1)[:, None] / layers
    curvature = 0.3 * FIELD_T * charge_over_momentum
    half_turn = np.arcsin(curvature * r / 2)
    arc = r / np.sinc(half_turn / np.pi)

    kinks = random.normal(0, SCATTERING_GEV, (2, *each_hit)) * charge_over_momentum
    drift = (kinks.cumsum(axis=2) - kinks).cumsum(axis=2) / layers  # a kink moves later hits only
    across, along = drift + random.normal(0, RESOLUTION_M, drift.shape)
    phi, z = phi0 + half_turn + across / r, z0 + cot_theta * arc + along
    return np.stack(np.broadcast_arrays(r, phi, z), axis=-1)
