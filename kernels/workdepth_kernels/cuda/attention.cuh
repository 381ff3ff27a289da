// GAT's traversal. A vector's state is its head's online softmax and the sum weighted by it.
#pragma once
#include "exponential.cuh"
#include "traverse.cuh"

// Never fused with the subtraction of the peak: the highest score would then differ from its own
// rounded copy, by enough to overflow the exponential where -1e30 is used as a mask.
INLINE float product(float a, float b) { return __fmul_rn(a, b); }
INLINE double product(double a, double b) { return __dmul_rn(a, b); }

INLINE Acc leaky_slope(Acc score, Acc negative_slope) { return score > 0 ? 1 : negative_slope; }

struct alignas(Array<Acc, VECTOR + 2>) Attention {
  Acc weighted[VECTOR];
  Normaliser normaliser;

  static INLINE Attention identity() { return {{}, Normaliser::identity()}; }

  // Takes in the scores and turns them into weights. Returns how far earlier ones have shrunk.
  INLINE Acc weigh(Acc (&scores)[GATHERS]) {
    const Acc shrink = normaliser.add(scores);
    UNROLL for (int i = 0; i < VECTOR; ++i) weighted[i] *= shrink;
    return shrink;
  }

  INLINE void add(Acc weight, Acc, const Vector& features) {
    UNROLL for (int i = 0; i < VECTOR; ++i) weighted[i] += weight * features[i];
  }

  INLINE Array<Acc, 2> merge(const Attention& other) {
    const auto shrink = normaliser.merge(other.normaliser);
    UNROLL for (int i = 0; i < VECTOR; ++i) {
      weighted[i] = weighted[i] * shrink[0] + other.weighted[i] * shrink[1];
    }
    return shrink;
  }

  INLINE Vector result(int) const {
    const Acc scale = normaliser.scale();
    Vector result;
    UNROLL for (int i = 0; i < VECTOR; ++i) result[i] = weighted[i] * scale;
    return result;
  }
};

template <class State>
INLINE States<State> attend(const Piece& piece, const Slice& slice, State* partials, const Item* h,
                            const Item* score_dst, const Item* score_src, Acc negative_slope,
                            const int* columns, int heads, int head_vectors) {
  const Item* sources[REPEAT];
  Acc destination[REPEAT];
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    const unsigned head = slice.has(r) ? slice.vector(r) / unsigned(head_vectors) : 0;
    sources[r] = score_src + head;
    destination[r] = Acc(score_dst[Offset(piece.row) * unsigned(heads) + head]);
  }

  const auto add = [&](States<State>& states, const Batch& batch) {
    // An entry that is not live has source 0, whose score can be read and is then ignored.
    Item source[REPEAT][GATHERS];
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        source[r][g] = __ldg(skip_rows(sources[r], batch[g].source, heads * sizeof(Item)));
      }
    }
    const Gathered gathered(h, slice, batch);

    UNROLL for (int r = 0; r < REPEAT; ++r) {
      Acc weights[GATHERS], slopes[GATHERS];
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const Acc score = destination[r] + Acc(source[r][g]);
        slopes[g] = leaky_slope(score, negative_slope);
        weights[g] = batch.live(g) ? product(score, slopes[g]) : -infinity();
      }
      states[r].weigh(weights);
      UNROLL for (int g = 0; g < GATHERS; ++g) states[r].add(weights[g], slopes[g], gathered(g, r));
    }
  };
  return traverse(piece, slice, partials, Entries<true>{columns}, add);
}
