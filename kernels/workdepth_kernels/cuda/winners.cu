// Max or min for training: as reduce.cu, and beside each value the entry that gave it.
//
// Workers take entries in turn, so a tie is settled by the entries' numbers, not by arrival.
//
// Work: 3 * nnz * width. Depth: as the traversal's.
#include "labels.cuh"

// A NaN beats everything but another.
INLINE bool beats(Acc a, Acc b) { return b == b && !(IS_MAX ? a <= b : a >= b); }

struct Winners {
  Vector best;
  Labels entries;

  static INLINE Winners identity() {
    Winners state{filled(IS_MAX ? -infinity() : infinity())};
    UNROLL for (int i = 0; i < VECTOR; ++i) state.entries[i] = 0x7fffffff;
    return state;
  }

  INLINE void offer(int i, Acc value, Label entry) {
    const bool wins = entry < entries[i] ? !beats(best[i], value) : beats(value, best[i]);
    best[i] = wins ? value : best[i];
    entries[i] = wins ? entry : entries[i];
  }

  INLINE void merge(const Winners& other) {
    UNROLL for (int i = 0; i < VECTOR; ++i) offer(i, other.best[i], other.entries[i]);
  }

  INLINE Vector result(int degree) const { return degree ? best : filled(0); }
};

INLINE void finish_both(const Piece& piece, const Slice& slice, Item* out, Labels* winners,
                        const States<Winners>& states) {
  finish(piece, slice, out, states);
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    if (writes_row(piece, slice, r)) *slice.at(winners, piece.row, r) = states[r].entries;
  }
}

KERNEL winners_pieces(const int4* pieces, int count, int slots, int width, Winners* partials,
                      Item* out, Labels* winners, const Item* x, const int* columns,
                      const Acc* weights) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const Entries<HAS_COLUMNS, HAS_WEIGHTS> stored{columns, weights};

  const auto add = [&](States<Winners>& states, const Batch& batch) {
    const Gathered gathered(x, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      if (!batch.live(g)) continue;
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        const Vector features = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          states[r].offer(i, batch[g].weight * features[i], batch.position + g * WORKERS);
        }
      }
    }
  };
  finish_both(piece, slice, out, winners, traverse(piece, slice, partials, stored, add));
}

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Winners* partials,
                    Item* out, const Winners* parts, Labels* winners) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish_both(piece, slice, out, winners, merge_parts(piece, slice, partials, parts));
}
