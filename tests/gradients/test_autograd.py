"""The operations on torch tensors, eagerly and compiled."""

import copy
import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

import workdepth as wd
from workdepth.bench.awkward import with_degrees

torch = pytest.importorskip("torch")
from gradient_formulas import KINDS, SKEWED, expected, operands_of, shuffled  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
CUT = wd.Config("cut", chunk=4, window=4, gathers=2)
SMALL = shuffled(with_degrees([0, 3, 9, 1], 5))


def call(kind, a, operands, reduce, **options):
    options = {"schedule": CUT} | options
    if kind in ("spmm", "values"):
        return wd.spmm(a, operands[0], reduce, *operands[1:], **options)
    if kind == "segment":
        return wd.segment_reduce(operands[0], a, reduce, **options)
    if kind == "softmax":
        return wd.segment_softmax(operands[0], a, **options)
    return (wd.gat if kind == "gat" else wd.sddmm)(a, *operands, **options)


def leaves(kind, a=SMALL):
    torch.manual_seed(0)
    shapes = [each.shape for each in operands_of(kind, a, 6, 2)]
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def assert_matches(function, kind, a, reduce):
    operands = leaves(kind, a)
    out = function(*operands)
    upstream = torch.randn_like(out)
    found = out, *torch.autograd.grad(out, operands, upstream)
    plain = [each.detach().numpy() for each in operands]
    for ours, theirs in zip(found, expected(kind, a, plain, reduce, upstream.numpy()), strict=True):
        np.testing.assert_allclose(ours.detach(), theirs, atol=1e-11)


@pytest.mark.parametrize(("kind", "reduce"), KINDS)
def test_gradcheck(kind, reduce):
    graph, operands = wd.prepare(SMALL), leaves(kind)
    assert torch.autograd.gradcheck(lambda *each: call(kind, graph, each, reduce), operands)
    for only in operands if len(operands) > 1 else []:
        some = [each if each is only else each.detach() for each in operands]
        assert torch.autograd.gradcheck(lambda *each: call(kind, graph, each, reduce), some)


@pytest.mark.parametrize(("kind", "reduce"), [each for each in KINDS if each[1] in ("sum", "max")])
def test_compiled_whole(kind, reduce):
    torch.compiler.reset()
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    graph = wd.prepare(SKEWED)
    assert_matches(lambda *each: compiled(kind, graph, each, reduce), kind, SKEWED, reduce)


def test_one_compiled_program_serves_many_graphs_that_do_not_outlive_the_call():
    torch.compiler.reset()
    compiled = torch.compile(wd.spmm, fullgraph=True, backend="aot_eager")
    for rows in range(2, 14):
        a, x = with_degrees([2] * rows, 5), torch.ones(5, 6).double().requires_grad_()
        out = compiled(copy.deepcopy(wd.prepare(a)), x)
        gc.collect(0)
        out.sum().backward()
        assert (x.grad[:, 0].numpy() == a.sum(axis=0)).all()
    with torch.inference_mode():
        assert (compiled(wd.prepare(a), x)[:, 0].numpy() == a.sum(axis=1)).all()


def test_an_unprepared_matrix_runs_outside_the_compiled_program():
    compiled = torch.compile(lambda x: wd.spmm(SMALL, x + 0), backend="aot_eager")
    assert_matches(compiled, "spmm", SMALL, "sum")


def test_preparing_and_transposing_are_not_compiled():
    torch.compiler.reset()
    flipped, programs = SMALL.T, []
    compiled = torch.compile(
        lambda x: wd.spmm(wd.prepare(flipped).transposed, x, schedule=CUT),
        backend=lambda program, inputs: programs.append(program) or program,
    )
    assert_matches(compiled, "spmm", SMALL, "sum")
    assert ["workdepth" in program.code for program in programs] == [True]


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
def test_a_trace_that_would_hold_the_result_as_a_constant_is_refused():
    graph, x = wd.prepare(SMALL), torch.ones(5).double()
    wd.spmm(graph, x)
    with pytest.raises(RuntimeError, match=r"use torch\.compile"):
        torch.jit.trace(lambda x: wd.spmm(graph, x) + x[0], x, check_trace=False)


@pytest.mark.parametrize("layout", ["csr", "coo", "unsorted"])
@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_a_sparse_tensor_passes_its_gradient_to_its_values(layout, reduce):
    a = SMALL.tocsr()
    a = shuffled(a) if layout == "unsorted" else a

    def product(x, values):
        if layout == "csr":
            matrix = torch.sparse_csr_tensor(a.indptr, a.indices, values, a.shape)
        else:
            matrix = torch.sparse_coo_tensor(np.array(a.tocoo().coords), values, a.shape)
        return wd.spmm(matrix.coalesce() if layout == "coo" else matrix, x, reduce, schedule=CUT)

    assert_matches(product, "values", a, reduce)


def test_duplicates_in_a_sparse_tensor_are_summed_or_refused():
    def product(x, values, reduce="sum"):
        matrix = torch.sparse_coo_tensor(np.array(SMALL.coords), values, SMALL.shape)
        return wd.spmm(matrix, x, reduce, schedule=CUT)

    assert_matches(product, "values", SMALL, "sum")
    with pytest.raises(ValueError, match="a: has duplicate entries"):
        product(*leaves("values"), "mean")


@pytest.mark.parametrize("schedule", [None, "rows", "atomic", "ell"])
def test_every_schedule_has_a_gradient(schedule):
    graph = wd.prepare(SKEWED)
    product = lambda *each: call("values", graph, each, "sum", schedule=schedule)  # noqa: E731
    assert_matches(product, "values", SKEWED, "sum")


def test_what_cannot_be_differentiated_is_refused():
    graph, (x, values) = wd.prepare(SMALL), leaves("values")
    with pytest.raises(ValueError, match="out: cannot be used"):
        wd.spmm(graph, x, out=torch.empty(4, 6).double())
    with pytest.raises(ValueError, match="values: requires a gradient"):
        wd.spmm(graph, x.detach().numpy(), values=values)
    with pytest.raises(ValueError, match="negative_slope: requires a gradient"):
        wd.gat(graph, *leaves("gat"), values[0])
    with pytest.raises(ValueError, match="schedule: gat has"):
        wd.gat(graph, *leaves("gat"), schedule="ell")
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(wd.spmm(graph, x, values=values).sum(), x, create_graph=True)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        wd.spmm(graph, torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))


def test_a_repeated_call_is_still_checked():
    graph, (x, values) = wd.prepare(SMALL), leaves("values")
    wd.spmm(graph, x, values=values)
    with pytest.raises(ValueError, match="x: expected shape"):
        wd.spmm(graph, x[1:], values=values)
    with pytest.raises(TypeError, match=r"x: expected a dense .* got a sparse one"):
        wd.spmm(graph, x.to_sparse(), values=values)


def test_later_changes_are_seen_or_do_no_harm():
    a, (x, values) = SKEWED.copy(), leaves("values", SKEWED)
    out = wd.spmm(a, x, values=values)
    wanted = torch.autograd.grad(out.sum(), (x, values), retain_graph=True)
    a.indices[:] = 0
    assert all(
        map(torch.equal, wanted, torch.autograd.grad(out.sum(), (x, values), retain_graph=True))
    )
    x.detach().zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        out.sum().backward()


def test_operands_of_other_types_and_layouts():
    x, values = torch.ones(6, 5, dtype=torch.bfloat16).T.requires_grad_(), torch.ones(13).double()
    wd.spmm(SMALL, x, values=values.requires_grad_()).sum().backward()
    assert (values.grad == 6).all()
    wd.spmm(SMALL, x, values=np.full(13, 2)).sum().backward()
    assert x.grad[:, 0].tolist() == (3 * np.bincount(SMALL.col, minlength=5)).tolist()


@pytest.mark.parametrize(("kind", "reduce"), [("spmm", "sum"), ("spmm", "max"), ("gat", "sum")])
def test_nothing_per_entry_is_saved_and_results_start_on_a_line(kind, reduce):
    graph, operands, kept = wd.prepare(SKEWED), leaves(kind, SKEWED), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
        out = call(kind, graph, operands, reduce)
    assert len(kept) == {"gat": 6}.get(kind, reduce == "max")
    assert all(len(each) in SKEWED.shape for each in kept)
    found = torch.autograd.grad(out.sum(), operands)
    assert not any(each.data_ptr() % 64 for each in (out, *found))
    alive = weakref.ref(graph)
    del graph
    assert alive() is None


def test_threads_give_the_same_bits_every_time():
    a = wd.load_graph("powerlaw:n=3000,degree=16")
    graph, operands = wd.prepare(a), leaves("gat", a)
    first, *others = (
        torch.autograd.grad(call("gat", graph, operands, "sum").square().sum(), operands)
        for _ in range(5)
    )
    assert all(all(map(torch.equal, first, other)) for other in others)


def test_numpy_calls_do_not_import_torch():
    program = """import sys, numpy, workdepth as wd
wd.segment_reduce(numpy.ones((0, 2)), [0])
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.gpu
@pytest.mark.parametrize("cuda", ["gpu"], indirect=True)
@pytest.mark.parametrize(("kind", "reduce"), KINDS)
def test_real_tensors_on_a_side_stream(cuda, kind, reduce):
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    graph = wd.prepare(SKEWED)

    def on_gpu(*operands):
        return call(kind, graph, [each.cuda() for each in operands], reduce).cpu()

    with torch.cuda.stream(torch.cuda.Stream()):
        assert_matches(on_gpu, kind, SKEWED, reduce)
