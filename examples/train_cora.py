"""Train GCN and GAT on Cora with workdepth's layers and with PyG's, and compare their accuracy.

python examples/train_cora.py --seeds 5

The two differ only in the package that the layers come from. Each seed draws a split of 20 papers
a class for training, 500 for validation and the rest for testing. The test accuracy reported is
that of the epoch with the best validation accuracy. Needs the `pyg` extra.
"""

import argparse
from statistics import mean, stdev

import numpy as np
import torch
import torch_geometric.nn
from scipy.sparse import csr_array
from torch.nn.functional import cross_entropy, dropout, elu, normalize

import workdepth.nn
from workdepth.graphs import catalogue, load_graph


def cora():
    entry = catalogue.named_graphs()["cora"]
    file = np.load(catalogue.fetch(entry.url, entry.sha256))
    parts = tuple(file[f"attr_{part}"] for part in ("data", "indices", "indptr"))
    words = torch.tensor(csr_array(parts, file["attr_shape"]).toarray(), dtype=torch.float32)
    edge_index = torch.tensor(np.stack(load_graph("cora", symmetric=True).nonzero())).long()
    return normalize(words, p=1), edge_index, torch.tensor(file["labels"]).long()


def split(labels):
    order = torch.randperm(len(labels))
    train = torch.cat([order[labels[order] == label][:20] for label in labels.unique()])
    rest = order[~torch.isin(order, train)]
    return train, rest[:500], rest[500:]


def gcn(nn, words, classes):
    """After Kipf and Welling (2017): the layers, activation, dropout and learning rate."""
    return nn.GCNConv(words, 16), nn.GCNConv(16, classes), torch.relu, 0.5, 0.01


def gat(nn, words, classes):
    """After Veličković et al. (2018)."""
    first = nn.GATConv(words, 8, heads=8, dropout=0.6)
    return first, nn.GATConv(64, classes, dropout=0.6), elu, 0.6, 0.005


def accuracy(design, nn, x, edge_index, labels, seed, epochs):
    torch.manual_seed(seed)
    train, validate, test = split(labels)
    first, second, activate, share, rate = design(nn, x.shape[1], len(labels.unique()))
    layers = torch.nn.ModuleList([first, second])
    optimiser = torch.optim.Adam(layers.parameters(), rate, weight_decay=5e-4)
    used, scores = x.nonzero(as_tuple=True), []

    def predict():
        # Dropping a zero changes nothing, and 99% of the features are zero.
        kept = x.index_put(used, dropout(x[used], share)) if layers.training else x
        hidden = dropout(activate(first(kept, edge_index)), share, layers.training)
        return second(hidden, edge_index)

    for _ in range(epochs):
        layers.train()
        optimiser.zero_grad()
        cross_entropy(predict()[train], labels[train]).backward()
        optimiser.step()
        layers.eval()
        with torch.no_grad():
            is_right = (predict().argmax(1) == labels).float()
        scores.append((is_right[validate].mean().item(), is_right[test].mean().item()))
    return 100 * max(scores, key=lambda pair: pair[0])[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=200)
    options, data = parser.parse_args(), cora()
    for design in (gcn, gat):
        for name, nn in (("workdepth", workdepth.nn), ("PyG", torch_geometric.nn)):
            runs = [accuracy(design, nn, *data, s, options.epochs) for s in range(options.seeds)]
            spread = f" ± {stdev(runs):.1f}" if len(runs) > 1 else ""
            print(f"{design.__name__.upper()} with {name}: {mean(runs):.1f}{spread}%", flush=True)
