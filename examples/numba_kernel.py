"""A Numba SpMM that states its own work and depth.

workdepth run --plugin examples/numba_kernel.py --op spmm
"""

import numba

import workdepth as wd


@numba.njit(parallel=True, fastmath=True)
def multiply(offsets, columns, weights, x, out):
    for row in numba.prange(len(out)):
        out[row] = 0
        for entry in range(offsets[row], offsets[row + 1]):
            for feature in range(x.shape[1]):
                out[row, feature] += weights[entry] * x[columns[entry], feature]
    return out


def cost(case):
    longest_row = (case.host.indptr[1:] - case.host.indptr[:-1]).max()
    return wd.Cost(work=2 * case.nnz * case.width, depth=longest_row)


@wd.implementation("spmm", device="cpu", cost=cost)
def numba_rows(case):
    return lambda: multiply(case.offsets, case.columns, case.weights, case.x, case.out)
