"""Run under mpiexec by test_ranks.py: every contestant on each graph, and its whole result."""

import pickle
import sys
from pathlib import Path

import numpy as np

from workdepth.bench.agenda import draw_up
from workdepth.bench.sweep import load_sweep
from workdepth.ranks.launch import joined

folder, device, *graphs = sys.argv[1:]
options = {"width": 3, "layers": 3, "device": device, "op": ["spmm", "gcn", "pagerank"]}

if device == "cuda":
    import cupy

    if "standin" in cupy.__version__:  # which has no arithmetic of its own
        options["impl"] = ["ranks-random-vertex-cut", "ranks-features"]

        def on_device(function):
            def call(*arrays, out=None):
                assert not any(isinstance(each, np.ndarray) for each in arrays)
                result = function(*(a if np.isscalar(a) else a.get() for a in arrays))
                if out is None:
                    return cupy.asarray(np.atleast_1d(result)).reshape(-1)
                out[...] = cupy.asarray(result)
                return out

            return call

        for name in ("abs", "add", "matmul", "maximum", "multiply", "subtract", "sum"):
            setattr(cupy, name, on_device(getattr(np, name)))


def collect(self, entrant):
    """The whole result, which only a test would put together, and the entries that each holds."""
    trial = self.trials[entrant.label]
    division, own = trial.case.division, trial.rig.download(trial.call())
    whole = np.zeros((self.portion.shape[0], trial.posed.spec.width))
    whole[division.rows, division.features] = own
    held = self.team.swap([(self.portion.nnz, division.x.size)] * self.team.size)
    return {"out": self.team.total(whole), "held": held}


if __name__ == "__main__":
    from workdepth.bench.workers import RowFailedError
    from workdepth.ranks.server import RankServer

    RankServer.collect = collect
    with joined() as crew:
        found = []
        for graph in graphs * crew.leads:
            crew.ask(60, "read", graph)
            for spec, entrants in draw_up(
                load_sweep(graph=graph, **options), crew.ranks
            ).cases.items():
                try:
                    crew.ask(60, "load", spec)
                except RowFailedError:
                    continue
                for entrant in entrants:
                    crew.ask(60, "enter", entrant)
                    about = {"graph": graph, "spec": spec, **entrant.params}
                    about |= {"method": entrant.implementation.name.removeprefix("ranks-")}
                    about |= crew.ask(60, "collect", entrant)
                    found.append(about | crew.ask(60, "conclude", entrant, None))
        if crew.leads:
            Path(folder, "found").write_bytes(pickle.dumps(found))
