// Segment softmax: out[e] = exp(values[e]) / sum over e's segment of exp(values), per column.
//
// values and out are (nnz, width). A team walks its piece once for the peak and the sum. If the
// piece is a whole segment it walks it again at once, out of cache, to write the weights. The
// parts of a cut segment merge through the tree into `totals`, and `finish_parts` writes them.
// The pieces of this plan number the cut segments in place of rows, which keeps `totals` small.
//
// Work: two exponentials per value. Depth: the traversal's, and one more walk.
#include "exponential.cuh"
#include "traverse.cuh"

struct Softmax {
  Array<Normaliser, VECTOR> columns;

  static INLINE Softmax identity() {
    Softmax state;
    UNROLL for (int i = 0; i < VECTOR; ++i) state.columns[i] = Normaliser::identity();
    return state;
  }

  INLINE void merge(const Softmax& other) {
    UNROLL for (int i = 0; i < VECTOR; ++i) columns[i].merge(other.columns[i]);
  }
};

using Total = Softmax;
#include "totals.cuh"

INLINE void normalise(unsigned start, int length, const Slice& slice, Item* out,
                      const Item* values, const States<Softmax>& states) {
  Vector scale[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    UNROLL for (int i = 0; i < VECTOR; ++i) scale[r][i] = states[r].columns[i].scale();
  }
  walk(Entries<>{}, start, length, [&](const Batch& batch) {
    const Gathered gathered(values, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        Vector weights = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          weights[i] = states[r].columns[i].weight(weights[i]) * scale[r][i];
        }
        if (batch.live(g)) slice.store(out, batch[g].source, r, weights);
      }
    }
  });
}

KERNEL softmax_pieces(const int4* pieces, int count, int slots, int width, Softmax* partials,
                      Item* out, const Item* values) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());

  const auto add = [&](States<Softmax>& states, const Batch& batch) {
    const Gathered gathered(values, slice, batch);
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      Vector rows[GATHERS];
      UNROLL for (int g = 0; g < GATHERS; ++g) rows[g] = gathered(g, r);
      UNROLL for (int i = 0; i < VECTOR; ++i) {
        Acc scores[GATHERS];
        UNROLL for (int g = 0; g < GATHERS; ++g) {
          scores[g] = batch.live(g) ? rows[g][i] : -infinity();
        }
        states[r].columns[i].add(scores);
      }
    }
  };
  const auto states = traverse(piece, slice, partials, Entries<>{}, add);
  normalise(piece.start, piece.finishes ? piece.length : 0, slice, out, values, states);
}

KERNEL finish_parts(const int4* pieces, int slots, int width, const Softmax* totals, Item* out,
                    const Item* values) {
  const Piece piece(pieces, slots, slots);
  const Slice slice(width, this_pass());
  normalise(piece.start, piece.length, slice, out, values, load_totals(piece, slice, totals));
}
