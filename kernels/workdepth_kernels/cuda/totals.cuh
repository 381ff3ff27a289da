// For an operation that walks a row twice. The parts of a cut row merge through the tree into
// `totals`, and wait there for their second walk. Declare Total, its State, ahead of this file.
#pragma once
#include "traverse.cuh"

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Total* partials,
                    Total* totals, const Total* parts) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const auto states = merge_parts(piece, slice, partials, parts);
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    if (writes_row(piece, slice, r)) *slice.at(totals, piece.row, r) = states[r];
  }
}

INLINE States<Total> load_totals(const Piece& piece, const Slice& slice, const Total* totals) {
  States<Total> states;
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    if (piece.is_part && slice.has(r)) states[r] = *slice.at(totals, piece.row, r);
  }
  return states;
}
