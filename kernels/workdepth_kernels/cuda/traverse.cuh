// Reduce each piece of a plan: the traversal that SpMM, segment reduce, GAT and softmax share.
//
// An operation gives a State, which is one vector's running reduction, and a way to add a batch
// of entries to it. A State has `identity()` and `merge(other)`. A team walks its piece, and its
// workers merge their states by shuffle. A piece of a cut row stores its state as a partial
// result, and the next level of the plan is the same traversal with those as its entries. No
// order depends on timing, so every call gives the same bits.
//
// Work: one merge per entry and vector. Depth, for pieces of at most c entries in rows of at most
// d: c / (WORKERS * GATHERS) steps and log WORKERS shuffles, then log(d / c) / log 32 levels.
#pragma once
#include "walk.cuh"

struct Piece {
  unsigned start;
  int length;
  unsigned row;
  int degree;     // of the whole row
  bool is_part;   // of a cut row, so it writes partial result `this_team()`
  bool finishes;  // its row

  // Teams past the last piece get an empty one, since they still take part in shuffles.
  INLINE Piece(const int4* pieces, int count, int slots) {
    const bool exists = this_team() < unsigned(count);
    const int4 fields = exists ? __ldcs(pieces + this_team()) : int4{};
    start = fields.x, length = fields.y, row = fields.z, degree = fields.w;
    is_part = this_team() < unsigned(slots);
    finishes = exists && !is_part;
  }
};

template <class State>
struct States {
  State of[REPEAT];

  INLINE States() {
    UNROLL for (int r = 0; r < REPEAT; ++r) of[r] = State::identity();
  }
  INLINE State& operator[](int r) { return of[r]; }
  INLINE const State& operator[](int r) const { return of[r]; }
};

template <class State>
INLINE State shuffle_xor(const State& state, int distance) {
  constexpr int WORDS = sizeof(State) / sizeof(Acc);
  auto words = bit_cast<Array<Acc, WORDS>>(state);
  UNROLL for (int i = 0; i < WORDS; ++i) words[i] = __shfl_xor_sync(WHOLE_WARP, words[i], distance);
  return bit_cast<State>(words);
}

// Returns the piece's states to all its workers, having stored them if they are partial.
template <class State, class Stored, class Add>
INLINE States<State> traverse(const Piece& piece, const Slice& slice, State* partials,
                              const Stored& stored, Add add) {
  States<State> states;
  walk(stored, piece.start, piece.length, [&](const Batch& batch) { add(states, batch); });
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    UNROLL for (int distance = LANES; distance < TEAM; distance *= 2) {
      states[r].merge(shuffle_xor(states[r], distance));
    }
    if (piece.is_part && this_worker() == 0 && slice.has(r)) {
      *slice.at(partials, this_team(), r) = states[r];
    }
  }
  return states;
}

// One level of the tree: the piece's entries are the partial results `parts` of the level below.
template <class State>
INLINE States<State> merge_parts(const Piece& piece, const Slice& slice, State* partials,
                                 const State* __restrict__ parts) {
  return traverse(piece, slice, partials, Entries<>{}, [&](auto& states, const Batch& batch) {
    UNROLL for (int r = 0; r < REPEAT; ++r) {
      State loaded[GATHERS];
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        loaded[g] = State::identity();
        if (batch.live(g) && slice.has(r)) loaded[g] = *slice.at(parts, batch[g].source, r);
      }
      UNROLL for (int g = 0; g < GATHERS; ++g) states[r].merge(loaded[g]);
    }
  });
}

// Write the row, for a State that has `result(degree)`. This is the only write that it gets.
template <class State>
INLINE void finish(const Piece& piece, const Slice& slice, Item* out, const States<State>& states) {
  if (!piece.finishes || this_worker() != 0) return;
  UNROLL for (int r = 0; r < REPEAT; ++r) {
    slice.store(out, piece.row, r, states[r].result(piece.degree));
  }
}

// Whether this thread is the one that writes vector r of a finished row.
INLINE bool writes_row(const Piece& piece, const Slice& slice, int r) {
  return piece.finishes && this_worker() == 0 && slice.has(r);
}
