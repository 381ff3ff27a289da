// SpMM and segment reduce over equal tiles of COO entries; the formula is that of reduce.cu.
//
// A worker walks one tile and closes a row whenever the row index changes. A row inside the tile
// is written at once. A row that crosses tiles goes atomically into the partial result of the
// tile where it starts, which must hold the identity beforehand. `merge_pieces` then rounds those
// rows into the output and writes the empty ones. Sums depend on the order of arrival.
//
// Work: 2 * nnz * width, and at most two atomics per tile and value.
// Depth: tile / GATHERS steps, and the d / tile updates that queue on the longest row.
#include "reduction.cuh"

static_assert(WORKERS == 1 && STRIDE == 1, "each worker has a run of entries to itself");

template <int BYTES> struct Swappable { using Type = unsigned; };
template <> struct Swappable<8> { using Type = unsigned long long; };

INLINE void combine_atomically(Acc* target, Acc value) {
  if constexpr (IS_ADDITIVE) {
    atomicAdd(target, value);
  } else {
    // The target only moves one way, so a stale first read costs at most another turn.
    using Word = Swappable<sizeof(Acc)>::Type;
    Word* word = reinterpret_cast<Word*>(target);
    for (Word seen = *reinterpret_cast<volatile Word*>(word);;) {
      const Word wanted = bit_cast<Word>(combine(bit_cast<Acc>(seen), value));
      if (wanted == seen) return;
      const Word found = atomicCAS(word, seen, wanted);
      if (found == seen) return;
      seen = found;
    }
  }
}

KERNEL reduce_tiles(const int* entry_rows, const int* row_offsets, int nnz, int tile, int width,
                    Reduction* partials, Item* out, const Item* x, const int* columns,
                    const Acc* weights) {
  const Slice slice(width, this_pass());
  const int start = min(Offset(this_team()) * tile, Offset(nnz)), length = min(tile, nnz - start);
  const int end = start + length;
  const int row_before = length && start > 0 ? entry_rows[start - 1] : -1;
  const int row_after = length && end < nnz ? entry_rows[end] : -1;

  States<Reduction> states;
  int row = -1, degree = 0;
  const auto close_row = [&] {
    if (degree == 0) return;
    if (row == row_before || row == row_after) {
      const unsigned slot = row == row_before ? row_offsets[row] / tile : this_team();
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        if (!slice.has(r)) continue;
        Vector& shared = slice.at(partials, slot, r)->value;
        UNROLL for (int i = 0; i < VECTOR; ++i) combine_atomically(&shared[i], states[r].value[i]);
      }
    } else {
      UNROLL for (int r = 0; r < REPEAT; ++r) slice.store(out, row, r, states[r].result(degree));
    }
    states = States<Reduction>();
    degree = 0;
  };

  const Entries<HAS_COLUMNS, HAS_WEIGHTS, true, STRIDE> stored{columns, weights, entry_rows};
  walk(stored, start, length, [&](const Batch& batch) {
    const Gathered gathered(x, slice, batch);
    UNROLL for (int g = 0; g < GATHERS; ++g) {
      if (batch.live(g) && batch[g].row != row) {
        close_row();
        row = batch[g].row;
      }
      degree += batch.live(g);
      UNROLL for (int r = 0; r < REPEAT; ++r) {
        states[r].add(batch[g].weight, gathered(g, r), batch.live(g));
      }
    }
  });
  close_row();
}
