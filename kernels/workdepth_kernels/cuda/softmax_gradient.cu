// The gradient of segment softmax, per column:
//   d_values[e] = out[e] * (upstream[e] - sum over e's segment of out * upstream)
//
// As in softmax.cu, a whole segment is walked twice at once. The parts of a cut one merge their
// sums into `totals`, and `finish_parts` writes them.
//
// Work: 4 * nnz * width. Depth: the traversal's, and one more walk.
#include "traverse.cuh"

struct Mean {
  Vector sum;

  static INLINE Mean identity() { return {}; }

  INLINE void merge(const Mean& other) {
    UNROLL for (int i = 0; i < VECTOR; ++i) sum[i] += other.sum[i];
  }
};

using Total = Mean;
#include "totals.cuh"

INLINE void centre(unsigned start, int length, const Slice& slice, Item* d_values,
                   const Item* upstream, const Item* out, const States<Mean>& means) {
  walk(Entries<>{}, start, length, [&](const Batch& batch) {
    const Gathered gradients(upstream, slice, batch), weights(out, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        const Vector gradient = gradients(g, r);
        Vector result = weights(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) result[i] *= gradient[i] - means[r].sum[i];
        if (batch.live(g)) slice.store(d_values, batch[g].source, r, result);
      }
    }
  });
}

KERNEL softmax_gradient_pieces(const int4* pieces, int count, int slots, int width, Mean* partials,
                               Item* d_values, const Item* upstream, const Item* out) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());

  const auto add = [&](States<Mean>& means, const Batch& batch) {
    const Gathered gradients(upstream, slice, batch), weights(out, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        const Vector gradient = gradients(g, r), weight = weights(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) means[r].sum[i] += weight[i] * gradient[i];
      }
    }
  };
  const auto means = traverse(piece, slice, partials, Entries<>{}, add);
  centre(piece.start, piece.finishes ? piece.length : 0, slice, d_values, upstream, out, means);
}

KERNEL finish_parts(const int4* pieces, int slots, int width, const Mean* totals, Item* d_values,
                    const Item* upstream, const Item* out) {
  const Piece piece(pieces, slots, slots);
  const Slice slice(width, this_pass());
  const auto means = load_totals(piece, slice, totals);
  centre(piece.start, piece.length, slice, d_values, upstream, out, means);
}
