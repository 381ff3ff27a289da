"""Train the tracking network on generated events, and score fresh ones. See docs/tracking.md."""

import argparse

import numpy as np
import torch
from scipy.stats import mannwhitneyu

import workdepth as wd
from workdepth.workloads.tracking import Tracks, classifier
from workdepth.workloads.tracking.module import SegmentClassifier

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000)
parser.add_argument("--noise", type=int, default=1, help="noise hits in each layer")
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()


def events(count, number):
    return Tracks(events=count, noise=options.noise, seed=100 * options.seed + number).simulate()


def report(name, scores):
    """The AUC is the chance that a true segment outscores a false one."""
    true, false = scores[fresh.labels], scores[~fresh.labels]
    print(f"{name:<18} AUC {mannwhitneyu(true, false).statistic / len(true) / len(false):.4f}")


def network_scores():
    return classifier(fresh.matrix, network.weights())(fresh.coordinates)


torch.manual_seed(options.seed)
network, fresh = SegmentClassifier(), events(200, 0)
report("untrained", network_scores())

outer, inner = (fresh.coordinates[hits].T for hits in fresh.matrix.tocoo().coords)
report("cut on azimuth", -abs(outer[1] - inner[1]))
report("cut on distance", -np.hypot(*(outer - inner)[1:]))

batches = [
    (wd.prepare(each.matrix), torch.tensor(each.coordinates), torch.tensor(each.labels).float())
    for each in (events(4, number) for number in range(1, 100))
]
optimiser = torch.optim.Adam(network.parameters())
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.05, total_steps=options.steps)
for step in range(options.steps):
    graph, coordinates, labels = batches[step % len(batches)]
    loss = torch.nn.functional.binary_cross_entropy_with_logits(
        network.logits(graph, coordinates), labels, pos_weight=1 / labels.mean() - 1
    )
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    schedule.step()
report("trained", network_scores())
