"""The columns of `results.csv`, with their pandas types. docs/results.md says what each means."""

SCHEMA = 2
# The columns that earlier schemas lack, with the value that their rows stand for.
ADDED = {"layers": 1, "parts": 1, "bundled": None}


def _typed(dtype: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), dtype)


# Rows that agree on these were given the same inputs on the same machine, and can be compared.
CASE = (
    _typed("str", "machine device")
    | _typed("int64", "threads")
    | _typed("str", "op graph")
    | _typed("int64", "seed width heads layers parts")
    | _typed("str", "reduce")
    | _typed("bool", "weighted")
    | _typed("str", "phase dtype layout dense_layout order cache")
)
KERNELS = ("spmm", "sddmm", "gat", "segment", "softmax")  # any other `op` is a workload
KEY = CASE | _typed("str", "impl config")
COLUMNS = (
    KEY
    | _typed("int64", "rows cols nnz max_degree")
    | _typed("float64", "alpha")
    | _typed("str", "origin role precision schedule")
    | _typed("Int64", "chunk window features gathers")
    | _typed("boolean", "clustered bundled")
    | _typed("str", "status reason")
    | _typed("float64", "time_s time_q1_s time_q3_s")
    | _typed("Int64", "samples")
    | _typed("float64", "host_s clock_hz setup_s compile_s reorder_s setup_bytes peak_bytes")
    | _typed("float64", "max_error")
    | _typed("boolean", "repeatable")
    | _typed("float64", "gflop_per_s gb_per_s least_work least_bytes lower_bound_s")
    | _typed("float64", "work depth bytes brent_s predicted_s")
    | _typed("str", "bound_by id code_hash")
    | _typed("int64", "schema")
)
SAMPLE_COLUMNS = _typed("str", "id") | _typed("int64", "round") | _typed("float64", "time_s")
METRIC_COLUMNS = (
    KEY | _typed("str", "id metric") | _typed("Int64", "step") | _typed("float64", "value")
)
DEGREE_COLUMNS = _typed("str", "graph axis") | _typed("int64", "degree count")
