// Walk a run of entries with one team, handing each worker GATHERS entries at a time.
//
// The team's lanes read consecutive indices, a round ahead of their use, and pass them on by
// shuffle. A step therefore waits for memory once, for its gathers. Every team of a warp takes as
// many steps as the longest, so the warp never diverges at a shuffle; plans put pieces of like
// length side by side to make that cheap.
//
// Work: the run's length. Depth: length / (WORKERS * GATHERS) steps.
#pragma once
#include "vectors.cuh"

struct Entry {
  unsigned source;  // the dense row to read
  Acc weight;
  int row;
};

// Where entries are stored. One that has no column is its own source, as in a segment.
// Consecutive entries of a run lie STRIDE apart: 1, or the height of a sliced ELL slice.
template <bool COLUMNS = false, bool WEIGHTS = false, bool ROWS = false, int STRIDE = 1>
struct Entries {
  static constexpr int stride = STRIDE;
  const int* columns;
  const Acc* weights;
  const int* rows;

  // Each is read once in a pass, so it is marked to leave the cache first.
  INLINE Entry read(unsigned position, bool live) const {
    Entry entry{};
    if (COLUMNS && live) entry.source = __ldcs(columns + position);
    if (WEIGHTS && live) entry.weight = __ldcs(weights + position);
    if (ROWS && live) entry.row = __ldcs(rows + position);
    return entry;
  }

  // The entry at `position`, which lane `holder` of the team has read into its `held`.
  INLINE Entry share(const Entry& held, int holder, unsigned position) const {
    Entry entry{position, Acc(1), 0};
    if constexpr (COLUMNS) entry.source = from(holder, held.source);
    if constexpr (WEIGHTS) entry.weight = from(holder, held.weight);
    if constexpr (ROWS) entry.row = from(holder, held.row);
    return entry;
  }

  template <class T>
  static INLINE T from(int holder, T value) {
    return LANES == 1 ? value : __shfl_sync(WHOLE_WARP, value, holder, TEAM);
  }
};

// One worker's entries in one step. Workers take turns, so its entries are WORKERS apart.
struct Batch {
  Entry entries[GATHERS];
  unsigned position;  // of the first
  int left;           // entries of the run from the first onwards

  INLINE const Entry& operator[](int g) const { return entries[g]; }
  INLINE bool live(int g) const { return g * WORKERS < left; }
};

// A batch's dense rows. All the loads are issued before any is used.
struct Gathered {
  Packed packed[GATHERS][REPEAT];

  INLINE Gathered(const Item* rows, const Slice& slice, const Batch& batch) {
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        packed[g][r] = slice.load(rows, batch[g].source, r, batch.live(g));
      }
    }
  }

  INLINE Vector operator()(int g, int r) const { return unpack(packed[g][r]); }
};

// Every lane of the warp must call this, those with no run giving a length of 0.
template <class Stored, class Visit>
INLINE void walk(const Stored& stored, unsigned position, int left, Visit visit) {
  constexpr int HELD = GATHERS > LANES ? GATHERS / LANES : 1;  // entries a lane reads in a round
  constexpr int ROUND = TEAM * HELD, STEP = WORKERS * GATHERS;
  const int member = threadIdx.x % TEAM, worker = this_worker();

  Entry held[HELD], next[HELD];
  const auto read_ahead = [&](int skip) {
    UNROLL for (int h = 0; h < HELD; ++h) {
      const int ahead = skip + h * TEAM + member;
      next[h] = stored.read(position + ahead * Stored::stride, ahead < left);
    }
  };

  read_ahead(0);
  bool more = __any_sync(WHOLE_WARP, left > 0);
  while (more) {
    UNROLL for (int h = 0; h < HELD; ++h) held[h] = next[h];
    read_ahead(ROUND);
    _Pragma("unroll 1") for (int step = 0; step < ROUND / STEP && more; ++step) {
      Batch batch;
      batch.position = position + worker * Stored::stride;
      batch.left = left - worker;
      UNROLL for (int g = 0; g < GATHERS; ++g) {
        const int holder = (step * GATHERS + g % LANES) * WORKERS + worker;
        const unsigned own = batch.position + g * WORKERS * Stored::stride;
        batch.entries[g] = stored.share(held[g / LANES], holder, own);
      }
      visit(batch);
      position += STEP * Stored::stride;
      left = max(left - STEP, 0);
      more = __any_sync(WHOLE_WARP, left > 0);
    }
  }
}
