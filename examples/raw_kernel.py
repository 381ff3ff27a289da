"""A CUDA SpMM as a CuPy RawKernel, swept over its block size.

workdepth run --plugin examples/raw_kernel.py --op spmm --device cuda
"""

import numpy as np

import workdepth as wd

SOURCE = """
extern "C" __global__ void spmm(const int* offsets, const int* columns, const float* weights,
                                const float* x, float* out, int width) {
  long long row = blockIdx.x;
  for (int feature = threadIdx.x; feature < width; feature += blockDim.x) {
    float sum = 0;
    for (int entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      sum += weights[entry] * x[(long long)columns[entry] * width + feature];
    out[row * width + feature] = sum;
  }
}
"""


@wd.implementation("spmm", device="cuda", dtype="float32", params={"block": [32, 128]})
def block_per_row(case):
    import cupy

    kernel = cupy.RawKernel(SOURCE, "spmm")
    # RawKernel passes a Python int as 64 bits, and checks nothing.
    arguments = case.offsets, case.columns, case.weights, case.x, case.out, np.int32(case.width)
    return lambda: kernel((case.rows,), (case.params["block"],), arguments)
