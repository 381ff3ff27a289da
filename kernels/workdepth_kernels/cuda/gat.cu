// Fused multi-head graph attention. For each head,
//   out[i] = sum over the stored j of softmax_j(leaky_relu(score_dst[i] + score_src[j])) * h[j]
//
// h is (cols, width) and out is (rows, width), with the heads side by side; the scores are
// (rows, heads) and (cols, heads). One traversal does it all: a vector's state is its head's
// online softmax and the sum weighted by it, so nothing is stored per entry. VECTOR divides a
// head's width, so a vector has one head.
//
// Work: 2 * nnz * width, and an exponential per entry and vector. Depth: as the traversal's.
#include "attention.cuh"

KERNEL gat_pieces(const int4* pieces, int count, int slots, int width, Attention* partials,
                  Item* out, const Item* h, const Item* score_dst, const Item* score_src,
                  Acc negative_slope, const int* columns, int heads, int head_vectors) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish(piece, slice, out, attend(piece, slice, partials, h, score_dst, score_src, negative_slope,
                                   columns, heads, head_vectors));
}

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Attention* partials,
                    Item* out, const Attention* parts) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish(piece, slice, out, merge_parts(piece, slice, partials, parts));
}
