// SDDMM's walk: a dot product for each entry, summed over a worker's lanes.
#pragma once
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

// `counts(entry, r, i)` says whether value i of this lane's vector r is part of an entry's product.
template <class Counts>
INLINE void store_dots(const Piece& piece, const Slice& slice, int pass, int passes, Acc* carry,
                       Item* out, const Item* x, const Item* y, const int* columns, Counts counts) {
  Packed own[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) own[r] = slice.load(x, piece.row, r, piece.length > 0);

  walk(Entries<true>{columns}, piece.start, piece.length, [&](const Batch& batch) {
    const Gathered gathered(y, slice, batch);
    Acc dots[GATHERS] = {};
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      const Vector left = unpack(own[r]);
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const Vector right = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          if (counts(batch.position + g * WORKERS, r, i)) dots[g] += left[i] * right[i];
        }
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
