// Fused multi-head graph attention. For each head,
//   out[i] = sum over the stored j of softmax_j(leaky_relu(score_dst[i] + score_src[j])) * h[j]
//
// h is (cols, width) and out is (rows, width), with the heads side by side; the scores are
// (rows, heads) and (cols, heads). One traversal does it all: a vector's state is its head's
// online softmax and the sum weighted by it, so nothing is stored per entry. VECTOR divides a
// head's width, so a vector has one head.
//
// Work: 2 * nnz * width, and an exponential per entry and vector. Depth: as the traversal's.
#include "exponential.cuh"
#include "traverse.cuh"

// Never fused with the subtraction of the peak: the highest score would then differ from its own
// rounded copy, by enough to overflow the exponential where -1e30 is used as a mask.
INLINE float product(float a, float b) { return __fmul_rn(a, b); }
INLINE double product(double a, double b) { return __dmul_rn(a, b); }

struct alignas(Array<Acc, VECTOR + 2>) Attention {
  Acc weighted[VECTOR];
  Normaliser normaliser;

  static INLINE Attention identity() { return {{}, Normaliser::identity()}; }

  INLINE void merge(const Attention& other) {
    const auto shrink = normaliser.merge(other.normaliser);
    UNROLL for (int i = 0; i < VECTOR; ++i) {
      weighted[i] = weighted[i] * shrink[0] + other.weighted[i] * shrink[1];
    }
  }

  INLINE Vector result(int) const {
    const Acc scale = normaliser.scale();
    Vector result;
    UNROLL for (int i = 0; i < VECTOR; ++i) result[i] = weighted[i] * scale;
    return result;
  }
};

KERNEL gat_pieces(const int4* pieces, int count, int slots, int width, Attention* partials,
                  Item* out, const Item* h, const Item* score_dst, const Item* score_src,
                  Acc negative_slope, const int* columns, int heads, int head_vectors) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());

  const Item* sources[REPEAT];
  Acc destination[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    const unsigned head = slice.has(r) ? slice.vector(r) / unsigned(head_vectors) : 0;
    sources[r] = score_src + head;
    destination[r] = Acc(score_dst[Offset(piece.row) * unsigned(heads) + head]);
  }

  const auto add = [&](States<Attention>& states, const Batch& batch) {
    // An entry that is not live has source 0, whose score can be read and is then ignored.
    Item source[REPEAT][GATHERS];
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        source[r][g] = __ldg(skip_rows(sources[r], batch[g].source, heads * sizeof(Item)));
      }
    }
    const Gathered gathered(h, slice, batch);

    UNROLL for (int r = 0; r < REPEAT; ++r) {
      Acc weights[GATHERS];
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const Acc score = destination[r] + Acc(source[r][g]);
        const Acc leaky = product(score, score < 0 ? negative_slope : Acc(1));
        weights[g] = batch.live(g) ? leaky : -infinity();
      }
      const Acc shrink = states[r].normaliser.add(weights);
      UNROLL for (int i = 0; i < VECTOR; ++i) states[r].weighted[i] *= shrink;
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const Vector features = gathered(g, r);
        UNROLL for (int i = 0; i < VECTOR; ++i) states[r].weighted[i] += weights[g] * features[i];
      }
    }
  };
  finish(piece, slice, out, traverse(piece, slice, partials, Entries<true>{columns}, add));
}

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Attention* partials,
                    Item* out, const Attention* parts) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish(piece, slice, out, merge_parts(piece, slice, partials, parts));
}
