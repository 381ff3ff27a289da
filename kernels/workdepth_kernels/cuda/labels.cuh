// The entries that won a max or a min, one for each value. `variants.py` declares Label, an integer
// as wide as Acc, and IS_MAX.
#pragma once
#include "traverse.cuh"

using Labels = Array<Label, VECTOR>;

// As `Slice::load`, but what is not there reads as -1, which no entry is.
INLINE Labels load_labels(const Labels* winners, const Slice& slice, unsigned row, int r,
                          bool live) {
  Labels labels;
  UNROLL for (int i = 0; i < VECTOR; ++i) labels[i] = -1;
  if (live && slice.has(r)) labels = *slice.at(winners, row, r);
  return labels;
}
