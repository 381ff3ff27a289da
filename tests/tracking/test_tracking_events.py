import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from workdepth import GraphError, load_graph
from workdepth.workloads.tracking import Tracks


@given(*(st.integers(least, 6) for least in (1, 2, 0, 1, 0)))
def test_every_hit_is_joined_to_the_next_layer_of_its_event(tracks, layers, noise, events, seed):
    keys = {"tracks": tracks, "layers": layers, "noise": noise, "events": events, "seed": seed}
    made = Tracks(**keys).simulate()
    spec = "tracks:" + ",".join(f"{key}={value}" for key, value in keys.items())
    assert (load_graph(spec) != made.matrix).nnz == 0

    layer = np.rint(made.coordinates[:, 0] * layers)
    event = np.repeat(np.arange(events), (tracks + noise) * layers)
    joined = (layer[:, None] == layer + 1) & (event[:, None] == event)
    assert np.array_equal(made.matrix.toarray(), joined)
    assert made.matrix.nnz == events * (tracks + noise) ** 2 * (layers - 1)
    assert made.labels.sum() == events * tracks * (layers - 1)
    assert connected_components(made.matrix)[0] == events


def test_a_particle_follows_a_circle_through_the_beam_line():
    made = Tracks(tracks=200).simulate()
    by_particle = np.lexsort((made.coordinates[:, 0], made.particles))
    r, phi, z = made.coordinates[by_particle].reshape(200, 10, 3).transpose(2, 0, 1)
    points = r * np.exp(1j * phi)
    # Inversion takes a circle through the origin to a line, at half its curvature from the origin.
    inverted = 1 / points
    direction = inverted[:, -1:] - inverted[:, :1]
    distance = (inverted * np.conj(direction / abs(direction))).imag
    assert 1e-4 < np.ptp(distance, axis=1).max() < 0.05  # scattered, but only a little
    momentum = 0.3 * 2 / (2 * abs(distance.mean(axis=1)))
    assert momentum.min() == pytest.approx(0.5, rel=0.05)
    assert np.std(2 * z[:, 0] - z[:, 1]) == pytest.approx(0.05, rel=0.2)


def test_the_order_of_the_hits_does_not_give_the_truth_away():
    made = Tracks(events=50).simulate()
    targets, sources = made.matrix.tocoo().coords
    assert made.labels[targets - sources == 10].mean() < 0.2


@pytest.mark.parametrize("key", ["tracks=0", "layers=1", "noise=-1", "events=0"])
def test_bad_keys_are_refused(key):
    with pytest.raises(GraphError, match=f"{key.partition('=')[0]} must be at least"):
        load_graph(f"tracks:{key}")


def test_too_large_an_event_is_refused_before_it_is_made():
    with pytest.raises(GraphError, match="entries is outside the limit"):
        Tracks(tracks=10**6).simulate()
