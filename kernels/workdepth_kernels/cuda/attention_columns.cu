// The sparse half of GAT's backward pass, over the transpose. With g = upstream, per head,
//   d_h[j]   = sum over i of w g[i]
//   d_src[j] = sum over i of w l (g[i] . h[j] - g[i] . out[i])
//
// The weight w and the slope l are computed again from row i's record. A lane sums only its own
// vector's terms of g[i] . h[j], so no step shuffles; `sum_heads` then adds up those `shares`.
//
// Work: 4 * nnz * width, and an exponential per entry and vector. Depth: as the traversal's.
#include "attention.cuh"

struct alignas(16) Record {
  Acc score, peak, scale, mean;
};

struct Pulled {
  Acc features[VECTOR], share;

  static INLINE Pulled identity() { return {}; }

  INLINE void merge(const Pulled& other) {
    UNROLL for (int i = 0; i < VECTOR; ++i) features[i] += other.features[i];
    share += other.share;
  }

  INLINE Vector result(int) const { return bit_cast<Vector>(features); }
};

INLINE void finish_both(const Piece& piece, const Slice& slice, Item* d_h, Acc* shares,
                        const States<Pulled>& states) {
  finish(piece, slice, d_h, states);
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    if (writes_row(piece, slice, r)) *slice.at(shares, piece.row, r) = states[r].share;
  }
}

KERNEL attention_columns_pieces(const int4* pieces, int count, int slots, int width,
                                Pulled* partials, Item* d_h, Acc* shares, const Item* upstream,
                                const Item* h, const Item* score_src, const Record* records,
                                Acc negative_slope, const int* columns, int heads,
                                int head_vectors) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());

  const Record* of_head[REPEAT];
  Acc source[REPEAT];
  Vector own[REPEAT];
  bool leads[REPEAT];  // its head, and so takes the term that is not a lane's own
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    const unsigned head = slice.has(r) ? slice.vector(r) / unsigned(head_vectors) : 0;
    of_head[r] = records + head;
    source[r] = Acc(score_src[Offset(piece.row) * unsigned(heads) + head]);
    own[r] = unpack(slice.load(h, piece.row, r, piece.length > 0));
    leads[r] = slice.vector(r) == head * head_vectors;
  }

  const auto add = [&](States<Pulled>& states, const Batch& batch) {
    Record rows[REPEAT][GATHERS];
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        rows[r][g] = of_head[r][Offset(batch[g].source) * heads];
      }
    }
    const Gathered gathered(upstream, slice, batch);

    UNROLL for (int r = 0; r < REPEAT; ++r) {
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        if (!batch.live(g)) continue;
        const Record& row = rows[r][g];
        const Acc score = row.score + source[r], slope = leaky_slope(score, negative_slope);
        const Acc weight = exponential(product(score, slope) - row.peak) * row.scale;
        const Vector gradient = gathered(g, r);
        Acc dot = leads[r] ? -row.mean : 0;
        UNROLL for (int i = 0; i < VECTOR; ++i) {
          states[r].features[i] += weight * gradient[i];
          dot += gradient[i] * own[r][i];
        }
        states[r].share += weight * slope * dot;
      }
    }
  };
  const auto states = traverse(piece, slice, partials, Entries<true>{columns}, add);
  finish_both(piece, slice, d_h, shares, states);
}

KERNEL merge_pieces(const int4* pieces, int count, int slots, int width, Pulled* partials,
                    Item* d_h, const Pulled* parts, Acc* shares) {
  const Piece piece(pieces, count, slots);
  const Slice slice(width, this_pass());
  finish_both(piece, slice, d_h, shares, merge_parts(piece, slice, partials, parts));
}

KERNEL sum_heads(long long count, int head_vectors, Item* d_src, const Acc* shares) {
  const Offset pair = Offset(blockIdx.x) * BLOCK + threadIdx.x;
  if (pair >= Offset(count)) return;
  Acc sum = 0;
  for (int v = 0; v < head_vectors; ++v) sum += shares[pair * head_vectors + v];
  d_src[pair] = Item(sum);
}
