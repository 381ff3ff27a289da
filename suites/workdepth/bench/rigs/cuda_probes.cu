// Kernels that each do one thing, for the timer and for calibration. None is a sparse kernel.
//
// A table is `mask + 1` vectors of 16 bytes, a power of two. Blocks start in order and go round
// it, so every vector was last touched a whole table ago. Loads pass by L1.

#define KERNEL extern "C" __global__ void
#define UNROLL _Pragma("unroll")

// The thread's `turn`th vector, counted over all rounds. A warp's are consecutive.
__device__ inline unsigned visit(int turn) {
  return (blockIdx.x * VISITS + turn) * blockDim.x + threadIdx.x;
}

// One fixed shuffle of 0..mask: each of these steps can be undone.
__device__ inline unsigned shuffled(unsigned index, unsigned mask) {
  index = index * 0x9e3779b1u & mask;
  return (index ^ index >> 7) * 0x85ebca6bu & mask;
}

// Bounded, so a call that waits for the device cannot deadlock behind it.
KERNEL delay(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {}
}

// In order, or if `row_bits` is not 0 by shuffled rows of that many bits of vectors.
KERNEL read_table(const uint4* table, unsigned mask, int row_bits, unsigned* sink) {
  uint4 loaded[VISITS];
  UNROLL for (int turn = 0; turn < VISITS; ++turn) {
    const unsigned at = visit(turn) & mask, row = at >> row_bits;
    const unsigned moved = (shuffled(row, mask >> row_bits) - row) << row_bits;
    loaded[turn] = __ldcg(table + (row_bits ? at + moved : at));
  }
  unsigned total = 0;
  UNROLL for (int turn = 0; turn < VISITS; ++turn) {
    total += loaded[turn].x + loaded[turn].y + loaded[turn].z + loaded[turn].w;
  }
  if (total == 0xdeadbeefu) *sink = total;  // hardly ever, but the loads must stay
}

KERNEL write_table(uint4* table, unsigned mask) {
  UNROLL for (int turn = 0; turn < VISITS; ++turn) {
    const unsigned at = visit(turn), noise = at * 0x9e3779b1u;
    table[at & mask] = uint4{noise, ~noise, noise >> 3, at};
  }
}

// Each address waits for the load before it: the compiler cannot know that `zero` is 0.
KERNEL chase(const uint4* table, unsigned mask, int steps, unsigned zero, unsigned* sink) {
  unsigned last = 0;
  for (int step = 0; step < steps; ++step) {
    last = __ldcg(&table[shuffled(step + (last & zero), mask)].x);
  }
  *sink = last;
}

// VISITS independent chains of multiply-adds.
KERNEL multiply(int steps, float factor, unsigned* sink) {
  float chains[VISITS], total = 0;
  UNROLL for (int i = 0; i < VISITS; ++i) chains[i] = threadIdx.x + i;
  _Pragma("unroll 32") for (int step = 0; step < steps; ++step) {
    UNROLL for (int i = 0; i < VISITS; ++i) chains[i] = chains[i] * factor + 1.0f;
  }
  UNROLL for (int i = 0; i < VISITS; ++i) total += chains[i];
  if (total < 0) *sink = 0;
}
