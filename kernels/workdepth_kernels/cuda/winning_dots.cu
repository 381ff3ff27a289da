// The gradient of SpMM's max or min by its values: sddmm.cu, over the values that each entry won.
//
// Work: 3 * nnz * width. Depth: as SDDMM's.
#include "dots.cuh"
#include "labels.cuh"

KERNEL winning_dots_pieces(const int4* pieces, int count, int width, int pass, int passes,
                           Acc* carry, Item* d_values, const Item* upstream, const Item* x,
                           const int* columns, const Labels* winners) {
  const Piece piece(pieces, count, 0);
  const Slice slice(width, pass);
  Labels won[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    won[r] = load_labels(winners, slice, piece.row, r, piece.length > 0);
  }
  store_dots(piece, slice, pass, passes, carry, d_values, upstream, x, columns,
             [&](unsigned entry, int r, int i) { return won[r][i] == Label(entry); });
}
