// GAT's forward pass for training: gat.cu, and the notes that `gradients.py` explains.
//
// With weights w and slopes l, `sloped` (rows, width) gets the sums of w l h[j]. `statistics`
// (rows, 3, heads) gets each peak score, 1 over the sum of exponentials, and the sum of w l.
//
// Work: 4 * nnz * width, and an exponential per entry and vector. Depth: as the traversal's.
#include "attention.cuh"

struct Noted {
  Attention plain;
  Acc sloped[VECTOR + 1];  // last, as if each h[j] ended in a 1
  Acc padding;

  static INLINE Noted identity() { return {Attention::identity()}; }

  INLINE void weigh(Acc (&scores)[GATHERS]) {
    const Acc shrink = plain.weigh(scores);
    UNROLL for (int i = 0; i <= VECTOR; ++i) sloped[i] *= shrink;
  }

  INLINE void add(Acc weight, Acc slope, const Vector& features) {
    plain.add(weight, slope, features);
    UNROLL for (int i = 0; i < VECTOR; ++i) sloped[i] += weight * slope * features[i];
    sloped[VECTOR] += weight * slope;
  }

  INLINE void merge(const Noted& other) {
    const auto shrink = plain.merge(other.plain);
    UNROLL for (int i = 0; i <= VECTOR; ++i) {
      sloped[i] = sloped[i] * shrink[0] + other.sloped[i] * shrink[1];
    }
  }

  INLINE Vector result(int degree) const { return plain.result(degree); }
};
static_assert(sizeof(Noted) == (2 * VECTOR + 4) * sizeof(Acc), "as variants.py makes room for");

INLINE void finish_all(const Piece& piece, const Slice& slice, Item* out, Vector* sloped,
                       Acc* statistics, int heads, int head_vectors, const States<Noted>& states) {
  finish(piece, slice, out, states);
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    if (!writes_row(piece, slice, r)) continue;
    const Normaliser& normaliser = states[r].plain.normaliser;
    const Acc scale = normaliser.scale();
    Vector sums;
    UNROLL for (int i = 0; i < VECTOR; ++i) sums[i] = states[r].sloped[i] * scale;
    *slice.at(sloped, piece.row, r) = sums;
    const unsigned head = slice.vector(r) / unsigned(head_vectors);
    if (slice.vector(r) != head * head_vectors) continue;
    Acc* own = statistics + Offset(piece.row) * 3 * heads + head;
    own[0] = normaliser.peak, own[heads] = scale, own[2 * heads] = states[r].sloped[VECTOR] * scale;
  }
}

KERNEL attention_pieces(const int4* pieces, int count, int slots, int width, Noted* partials,
                        Item* out, Vector* sloped, Acc* statistics, const Item* h,
                        const Item* score_dst, const Item* score_src, Acc negative_slope,
                        const int* columns, int heads, int head_vectors) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const auto states = attend(piece, slice, partials, h, score_dst, score_src, negative_slope,
                             columns, heads, head_vectors);
  finish_all(piece, slice, out, sloped, statistics, heads, head_vectors, states);
}

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Noted* partials, Item* out,
                    const Noted* parts, Vector* sloped, Acc* statistics, int heads,
                    int head_vectors) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  const auto states = merge_parts(piece, slice, partials, parts);
  finish_all(piece, slice, out, sloped, statistics, heads, head_vectors, states);
}
