// SpMM and segment reduce, by whole rows, cut rows or sliced ELL:
//   out[i] = reduce over the entries e of row i of weights[e] * x[columns[e]]
//
// x is (cols, width) and out is (rows, width), both row-major. Without HAS_COLUMNS entry e reads
// x[e], which is a segment reduction; without HAS_WEIGHTS every weight is 1. The three schedules
// differ only in their plans, and in STRIDE, the distance between a piece's entries.
//
// Work: 2 * nnz * width. Depth: as the traversal's, with c = d for whole rows.
#include "reduction.cuh"

KERNEL reduce_pieces(const int4* pieces, int count, int slots, int width, Reduction* partials,
                     Item* out, const Item* x, const int* columns, const Acc* weights) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const Entries<HAS_COLUMNS, HAS_WEIGHTS, false, STRIDE> stored{columns, weights};

  const auto add = [&](States<Reduction>& states, const Batch& batch) {
    const Gathered gathered(x, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        states[r].add(batch[g].weight, gathered(g, r), batch.live(g));
      }
    }
  };
  finish(piece, slice, out, traverse(piece, slice, partials, stored, add));
}
