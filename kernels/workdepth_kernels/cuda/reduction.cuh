// The state of a sum, mean, max or min, and the merge level of its tree.
// `variants.py` declares IS_MEAN, IS_MAX and IS_MIN; with none set it is a sum.
#pragma once
#include "traverse.cuh"

constexpr bool IS_ADDITIVE = !IS_MAX && !IS_MIN;

// Unlike fmax and fmin, this keeps a NaN from either side.
INLINE Acc combine(Acc a, Acc b) {
  if constexpr (IS_ADDITIVE) return a + b;
  else return (IS_MAX ? a > b : a < b) || a != a ? a : b;
}

struct Reduction {
  Vector value;

  static INLINE Reduction identity() {
    return {filled(IS_ADDITIVE ? 0 : IS_MAX ? -infinity() : infinity())};
  }

  INLINE void merge(const Reduction& other) {
    UNROLL for (int i = 0; i < VECTOR; ++i) value[i] = combine(value[i], other.value[i]);
  }

  // An entry that is not live was loaded as zeros, which only a sum can take in.
  INLINE void add(Acc weight, const Vector& x, bool live) {
    UNROLL for (int i = 0; i < VECTOR; ++i) {
      value[i] = IS_ADDITIVE || live ? combine(value[i], weight * x[i]) : value[i];
    }
  }

  INLINE Vector result(int degree) const {
    if (degree == 0) return filled(0);
    Vector result = value;
    if constexpr (IS_MEAN) {
      UNROLL for (int i = 0; i < VECTOR; ++i) result[i] /= Acc(degree);
    }
    return result;
  }
};

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Reduction* partials,
                    Item* out, const Reduction* parts) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish(piece, slice, out, merge_parts(piece, slice, partials, parts));
}
