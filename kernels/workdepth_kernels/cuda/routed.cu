// The gradient of SpMM's max or min by its features, over the transpose:
//   d_x[j] = sum over the entries e = (i, j) of weights[e] * upstream[i], where winners[i] is e
//
// `labels` gives each entry's number in the graph itself, which is what `winners` holds.
//
// Work: 3 * nnz * width. Depth: as the traversal's.
#include "labels.cuh"
#include "reduction.cuh"

KERNEL routed_pieces(const int4* pieces, int count, int slots, int width, Reduction* partials,
                     Item* d_x, const Item* upstream, const Labels* winners, const int* labels,
                     const int* columns, const Acc* weights) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const Entries<true, HAS_WEIGHTS, true> stored{columns, weights, labels};

  const auto add = [&](States<Reduction>& states, const Batch& batch) {
    Labels won[GATHERS][REPEAT];
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        won[g][r] = load_labels(winners, slice, batch[g].source, r, batch.live(g));
      }
    }
    const Gathered gathered(upstream, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        const Vector gradient = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          if (won[g][r][i] == batch[g].row) states[r].value[i] += batch[g].weight * gradient[i];
        }
      }
    }
  };
  finish(piece, slice, d_x, traverse(piece, slice, partials, stored, add));
}
