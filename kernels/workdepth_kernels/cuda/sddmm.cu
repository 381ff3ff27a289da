// SDDMM: out[e] = x[i] . y[j] for each stored entry e = (i, j).
//
// x is (rows, width), y is (cols, width) and out is (nnz). A team keeps its piece's row of x in
// registers and gathers rows of y. A worker's lanes sum all GATHERS products in one exchange, at
// about a shuffle for each. The parts of a cut row need no merge.
//
// One launch covers one slice of the features. With more than one, the sums so far wait in
// `carry`, (nnz) of Acc, and only the last launch rounds them into `out`.
//
// Work: 2 * nnz * width.
// Depth: c / (WORKERS * GATHERS) steps of log LANES shuffles, for each slice.
#include "dots.cuh"

KERNEL sddmm_pieces(const int4* pieces, int count, int width, int pass, int passes, Acc* carry,
                    Item* out, const Item* x, const Item* y, const int* columns) {
  store_dots(Piece(pieces, count, 0), Slice(width, pass), pass, passes, carry, out, x, y, columns,
             [](unsigned, int, int) { return true; });
}
