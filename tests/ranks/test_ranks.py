"""Under a real mpiexec, on this machine's shared memory."""

import os
import pickle
import shutil
import subprocess
import sys
from importlib import util
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import workdepth as wd
from workdepth.graphs.partitions import partition, quality
from workdepth.ranks import launch
from workdepth.results import ranking
from workdepth.results.store import read_run

MPIEXEC = shutil.which("mpiexec", path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}")
needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and util.find_spec("mpi4py")), reason="needs mpi4py and its mpiexec"
)
RUN = ["-m", "workdepth", "run", "--device", "cpu", "--width", 3, "--max-time", 0.01]


def python(*arguments, ranks=0, fails=False, **options):
    launcher = [MPIEXEC, "-n", ranks] if ranks else []
    command = [*map(str, [*launcher, sys.executable, *arguments])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """A directed graph with a hub, loops, and dangling and isolated vertices; and two odd ones."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("graphs")
    directed = rng.random((70, 70)) < 0.06
    directed[3, ::2] = directed[::5, 9] = directed[[4, 8], [4, 8]] = True
    directed[60:] = directed[:, 66:] = False
    made = {"directed": directed, "wide": rng.random((11, 40)) < 0.2, "pair": [[0, 1], [0, 0]]}
    for name, dense in made.items():
        sparse.save_npz(folder / name, sparse.csr_array(np.array(dense, float)))
    return {str(folder / f"{name}.npz"): np.array(dense, float) for name, dense in made.items()}


def on_ranks(folder, ranks, device, graphs):
    python(Path(__file__).with_name("on_each_rank.py"), folder, device, *graphs, ranks=ranks)
    return pickle.loads((folder / "found").read_bytes())


def in_one_process(a, spec, is_late=None):
    from workdepth.ranks import inputs

    if spec.op == "pagerank":
        ranks = nx.pagerank(nx.DiGraph(a), tol=1e-12, max_iter=1000)
        return np.array([[ranks[vertex]] for vertex in range(len(a))])
    h = inputs.features(spec, np.arange(a.shape[1]))
    if spec.op == "spmm":
        return wd.spmm(sparse.csr_array(a * inputs.values(spec, *np.indices(a.shape))), h)
    a = np.maximum(a, np.eye(len(a)))
    a /= np.sqrt(np.outer(a.sum(1), a.sum(1)))
    late, earlier = a * (0 if is_late is None else is_late), h
    for w in inputs.weights(spec):
        out = ((a - late) @ h + late @ earlier) @ w
        h, earlier = np.maximum(out, 0), h
    return out


def require_right(row, a):
    spec, metrics, is_late = row["spec"], row["metrics"], None
    per_layer = 0
    if row["method"] != "features":
        cut = partition(sparse.csr_array(a), spec.parts, row["method"])
        per_layer = quality(cut, 4 * spec.width).bytes_per_layer
        assert metrics["sent_bytes"] == per_layer * metrics["products"]
        assert sum(values for _, values in row["held"]) == a.shape[1] * spec.width
    assert metrics["sent_bytes"] == metrics["predicted_bytes"]
    assert spec.op == "pagerank" or metrics["products"] == spec.layers
    if row.get("pipeline") == "macro":
        is_late = np.zeros(a.shape, bool)
        is_late[a > 0] = cut.entry_part != cut.vertex_part[cut.ends.column]
        exact = in_one_process(a, spec)
        error = np.linalg.norm(row["out"] - exact) / np.linalg.norm(exact)
        assert metrics["stale_error"] == pytest.approx(error, abs=1e-5)
        assert (error > 1e-4) == is_late.any()
    np.testing.assert_allclose(row["out"], in_one_process(a, spec, is_late), atol=1e-5, rtol=1e-4)


@needs_mpi
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_results_are_one_process_s_and_bytes_are_the_partition_s(ranks, graphs, tmp_path):
    graphs = graphs if ranks == 3 else dict([*graphs.items()][:1])
    found = on_ranks(tmp_path, ranks, "cpu", graphs)
    assert {row["spec"].op for row in found} == {"spmm", "gcn", "pagerank"}
    assert {row["graph"] for row in found} == set(graphs)
    for row in found:
        assert row["spec"].parts == ranks
        require_right(row, graphs[row["graph"]])
    entries = [count for count, _ in found[0]["held"]]
    assert sum(entries) == graphs[found[0]["graph"]].sum()
    assert max(entries) < 1.5 * np.mean(entries)


@needs_mpi
def test_cuda_is_staged_through_the_host(cuda, graphs, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
    found = on_ranks(tmp_path, 2, "cuda", [*graphs][:1])
    assert {row["spec"].device for row in found} == {"cuda"}
    for row in found:
        require_right(row, graphs[row["graph"]])


FAULTY = """
import time
import workdepth as wd

def faulty(name, fault):
    @wd.implementation("spmm", name=name, on_ranks=True)
    def set_up(case):
        call = case.over_parts("grid", "none")
        return (lambda: fault(call)) if case.posed.team.rank == 1 else call

faulty("raises", lambda call: 1 / 0)
faulty("hangs", lambda call: time.sleep(600))
faulty("errs", lambda call: call() + 1)
"""


@needs_mpi
def test_a_run_keeps_its_rows_through_an_error_in_one_rank(graphs, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "s.toml").write_text(
        f"""plugin = "faulty.py"
        impl = "ranks-grid"
        part = [
            {{graph = "karate", op = ["spmm", "gcn"], order = "degree"}},
            {{graph = {[*graphs][1]!r}, op = ["spmm", "gcn"]}},
            {{graph = "lesmis", impl = "errs"}},
            {{graph = "lesmis", impl = "raises"}},
        ]"""
    )
    run = [*RUN, "s.toml", "--out", "out"]
    failed = python(*run, ranks=2, fails=True, cwd=tmp_path)
    assert "error: rank 1 of 2: ZeroDivisionError" in failed.stderr
    kept = read_run(tmp_path / "out")
    table = kept.table
    assert table["status"].value_counts().to_dict() == {"ok": 7, "unsupported": 3, "wrong": 1}
    assert set(table.loc[table["status"] == "wrong", "impl"]) == {"errs"}
    assert set(table["parts"]) == {2}
    assert set(kept.samples["id"]) == set(table.loc[table["status"] == "ok", "id"])
    assert set(table.loc[table["precision"] == "stale", "config"]) == {"pipeline=macro"}
    assert "pipeline=macro" not in set(ranking.contenders(table)["config"])
    wide = [*graphs.values()][1]
    assert (kept.graphs["wide"]["cols"], kept.graphs["wide"]["nnz"]) == (40, wide.sum())

    hung = python(*run, "--impl", "hangs", "--timeout", 1, ranks=2, fails=True, cwd=tmp_path)
    assert "Timeout" in hung.stderr

    again = ["--impl", "ranks-grid", "--graph", "karate", "--op", "gcn", "--no-figures"]
    resumed = python(*run, *again, ranks=2, cwd=tmp_path)
    assert "has 3 of these 6 rows" in resumed.stderr
    assert resumed.stdout.count("Results:") == 1
    assert read_run(tmp_path / "out").table.iloc[: len(table)].equals(table)


@needs_mpi
def test_rounding_at_a_hub_does_not_keep_the_ranks_going(tmp_path):
    case = ["--graph", "star:n=1e5", "--op", "pagerank", "--impl", "ranks-random-edge-cut"]
    python(*RUN, *case, "--no-figures", "--out", tmp_path, ranks=2)
    rows = read_run(tmp_path).with_metrics("products")
    assert rows["status"].tolist() == ["ok", "ok"]
    assert (rows["products"] < 80).all()  # 2 * 0.85**73 is within float32's bound


@needs_mpi
def test_a_mistake_on_rank_0_is_said_once_and_ends_the_job():
    done = python(*RUN, "--impl", "workdepth", ranks=2, fails=True)
    assert done.stderr.count("workdepth does not run under mpiexec") == 1


def without_mpi4py(folder, **variables):
    (folder / "mpi4py.py").write_text("raise ImportError('none here')")
    path = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    return {"env": os.environ | {"PYTHONPATH": path} | variables, "cwd": folder}


def test_without_mpi4py_a_rank_refuses_to_run_alone(tmp_path):
    done = python(*RUN, fails=True, **without_mpi4py(tmp_path, PMI_SIZE="2", PMI_RANK="1"))
    assert "needs mpi4py" in done.stderr
    assert not (tmp_path / "runs").exists()


def test_a_slurm_task_runs_its_own_shard(tmp_path):
    task = without_mpi4py(tmp_path, PMI_SIZE="2", PMI_RANK="1", SLURM_PROCID="1")
    shown = python(*RUN, "--shard", "2/2", "--dry-run", **task).stdout
    assert "workdepth-rows" in shown
    assert "ranks-" not in shown


@needs_mpi
def test_another_library_s_mpiexec_is_noticed():
    done = python(*RUN, "--dry-run", fails=True, env=os.environ | {"OMPI_COMM_WORLD_SIZE": "2"})
    assert "2 ranks were started and mpi4py sees 1" in done.stderr


def test_each_rank_of_a_node_sees_its_own_gpu():
    assert [launch.own_gpu(rank, None) for rank in range(3)] == ["0", "1", "2"]
    assert [launch.own_gpu(rank, "4,6") for rank in range(3)] == ["4", "6", "4"]
    assert launch.own_gpu(1, "") == ""
