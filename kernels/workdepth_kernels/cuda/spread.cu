// The gradient of segment reduce. Each entry gets its segment's row of `upstream`: as it is for a
// sum, over the degree for a mean, and for a max or min only where the entry won.
//
// Work: nnz * width. Depth: one walk. The parts of a cut segment need no merge.
#include "labels.cuh"

KERNEL spread_pieces(const int4* pieces, int count, int width, Item* d_values,
                     const Item* upstream, const Labels* winners) {
  constexpr bool SELECTS = IS_MAX || IS_MIN;
  const Piece piece(pieces, count, 0);
  const Slice slice(width, this_pass());
  Vector own[REPEAT];
  Labels won[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    own[r] = unpack(slice.load(upstream, piece.row, r, piece.length > 0));
    won[r] = load_labels(winners, slice, piece.row, r, SELECTS && piece.length > 0);
    UNROLL for (int i = 0; i < VECTOR; ++i) own[r][i] /= IS_MEAN ? Acc(piece.degree) : 1;
  }

  walk(Entries<>{}, piece.start, piece.length, [&](const Batch& batch) {
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        Vector share;
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          share[i] = !SELECTS || won[r][i] == Label(batch[g].source) ? own[r][i] : 0;
        }
        if (batch.live(g)) slice.store(d_values, batch[g].source, r, share);
      }
    }
  });
}
