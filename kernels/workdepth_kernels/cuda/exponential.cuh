// The running maximum and sum of an online softmax (Milakov and Gimelshein, 2018).
#pragma once
#include "walk.cuh"

// Arguments are never positive. The fast form's error grows with their size, as does the error of
// the subtraction that made them.
INLINE float exponential(float x) { return __expf(x); }
INLINE double exponential(double x) { return exp(x); }

// The sum of exp(score - peak) over the scores so far. A NaN passes by the peak and spoils the sum.
struct Normaliser {
  Acc peak, sum;

  // A finite peak gives scores of -inf a weight of 0, where -inf - -inf would give NaN.
  static INLINE Normaliser identity() {
    return {Acc(sizeof(Acc) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023), 0};
  }

  INLINE Acc weight(Acc score) const { return exponential(score - peak); }

  // Takes in the scores and turns them into weights. Returns the factor by which all earlier
  // weights have shrunk; finding the peak first makes that one exponential for the whole batch.
  template <int N>
  INLINE Acc add(Acc (&scores)[N]) {
    const Acc earlier = peak;
    UNROLL for (int i = 0; i < N; ++i) peak = fmax(peak, scores[i]);
    const Acc shrink = weight(earlier);
    sum *= shrink;
    UNROLL for (int i = 0; i < N; ++i) sum += scores[i] = weight(scores[i]);
    return shrink;
  }

  // Gives the factors by which this one's weights and the other's have shrunk.
  INLINE Array<Acc, 2> merge(const Normaliser& other) {
    const Acc earlier = peak;
    peak = fmax(peak, other.peak);
    const Acc mine = weight(earlier), theirs = weight(other.peak);
    sum = sum * mine + other.sum * theirs;
    return {{mine, theirs}};
  }

  // 0 where there were no scores, or none above -inf.
  INLINE Acc scale() const { return sum == 0 ? 0 : 1 / sum; }
};
