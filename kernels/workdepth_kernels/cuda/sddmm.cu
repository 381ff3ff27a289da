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
#include "traverse.cuh"

constexpr int KEPT = GATHERS > LANES ? GATHERS / LANES : 1;   // sums that end in one lane
constexpr int COPIES = LANES > GATHERS ? LANES / GATHERS : 1;  // lanes that end with the same sum

// Sums each of `dots` over the lanes. Partners swap halves, so the sums left to a lane halve with
// the distance. It ends with KEPT of them at the front, and the index of the first is returned.
template <int DISTANCE = LANES / 2, int COUNT = GATHERS>
INLINE int sum_over_lanes(Acc (&dots)[GATHERS]) {
  if constexpr (DISTANCE == 0) {
    return 0;
  } else if constexpr (COUNT == 1) {
    dots[0] += __shfl_xor_sync(WHOLE_WARP, dots[0], DISTANCE);
    return sum_over_lanes<DISTANCE / 2, 1>(dots);
  } else {
    constexpr int HALF = COUNT / 2;
    const bool upper = this_lane() & DISTANCE;
    UNROLL for (int g = 0; g < HALF; ++g) {
      const Acc low = dots[g], high = dots[g + HALF];
      dots[g] = (upper ? high : low) + __shfl_xor_sync(WHOLE_WARP, upper ? low : high, DISTANCE);
    }
    return upper * HALF + sum_over_lanes<DISTANCE / 2, HALF>(dots);
  }
}

KERNEL sddmm_pieces(const int4* pieces, int count, int width, int pass, int passes, Acc* carry,
                    Item* out, const Item* x, const Item* y, const int* columns) {
  const Piece piece(pieces, count, 0);
  const Slice slice(width, pass);
  Packed own[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) own[r] = slice.load(x, piece.row, r, piece.length > 0);

  walk(Entries<true>{columns}, piece.start, piece.length, [&](const Batch& batch) {
    const Gathered gathered(y, slice, batch);
    Acc dots[GATHERS] = {};
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      const Vector left = unpack(own[r]);
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const Vector right = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) dots[g] += left[i] * right[i];
      }
    }
    const int first = sum_over_lanes(dots);
    UNROLL for (int k = 0; k < KEPT; ++k) {
      if (this_lane() % COPIES != 0 || !batch.live(first + k)) continue;
      const unsigned entry = batch.position + (first + k) * WORKERS;
      const Acc dot = IS_SLICED && pass > 0 ? __ldcs(carry + entry) + dots[k] : dots[k];
      if (IS_SLICED && pass + 1 < passes) __stcs(carry + entry, dot);
      else __stcs(out + entry, Item(dot));
    }
  });
}
