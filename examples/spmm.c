// out = a @ x, for a in CSR and row-major x and out.
#include <stddef.h>
#include <string.h>

void spmm(int rows, int width, const int *offsets, const int *columns, const float *weights,
          const float *restrict x, float *restrict out) {
#pragma omp parallel for schedule(dynamic, 64)
  for (int row = 0; row < rows; ++row) {
    float *sums = out + (size_t)row * width;
    memset(sums, 0, width * sizeof *sums);
    for (int entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      for (int feature = 0; feature < width; ++feature)
        sums[feature] += weights[entry] * x[(size_t)columns[entry] * width + feature];
  }
}
