// A lane's share of a dense row: how it is addressed, loaded, converted and stored.
//
// `variants.py` declares these ahead of every kernel:
//   Item, Acc   the stored type, and the type of sums and weights
//   VECTOR      values per load; it divides the width, and fills 16 bytes where the width allows
//   LANES       lanes side by side on one dense row: a worker
//   REPEAT      vectors of that row per lane, LANES apart so that each load coalesces
//   WORKERS     workers that share one piece: a team, which is never larger than a warp
//   GATHERS     dense rows that a worker has in flight
//   BLOCK       threads per block
#pragma once

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, 1)

using Offset = unsigned long long;

constexpr unsigned WHOLE_WARP = 0xffffffffu;
constexpr int TEAM = LANES * WORKERS;
static_assert(32 % TEAM == 0 && BLOCK % 32 == 0, "teams must fill whole warps");

INLINE int this_lane() { return threadIdx.x % LANES; }
INLINE int this_worker() { return threadIdx.x % TEAM / LANES; }
INLINE unsigned this_team() { return blockIdx.x * (BLOCK / TEAM) + threadIdx.x / TEAM; }

// Blocks start in order of x first, so one slice of the features is in L2 at a time.
INLINE unsigned this_pass() { return blockIdx.z * gridDim.y + blockIdx.y; }

template <class To, class From>
INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "a cast keeps the size");
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

INLINE Acc infinity() { return Acc(bit_cast<float>(0x7f800000)); }

// Aligned as far as its size allows, so that it moves in the widest loads.
template <class T, int N>
struct alignas(sizeof(T) * N % 16 ? sizeof(T) * N & -(sizeof(T) * N) : 16) Array {
  T items[N];
  INLINE T& operator[](int i) { return items[i]; }
  INLINE const T& operator[](int i) const { return items[i]; }
};

template <int BYTES> struct Bits;
template <> struct Bits<2> { using Type = unsigned short; };
template <> struct Bits<4> { using Type = unsigned; };
template <> struct Bits<8> { using Type = uint2; };
template <> struct Bits<16> { using Type = uint4; };

// A load stays packed until it is used: converting it sooner would wait for it to arrive.
using Packed = Bits<sizeof(Item) * VECTOR>::Type;
using Vector = Array<Acc, VECTOR>;

INLINE Vector unpack(const Packed& packed) {
  const auto items = bit_cast<Array<Item, VECTOR>>(packed);
  Vector vector;
  UNROLL for (int i = 0; i < VECTOR; ++i) vector[i] = Acc(items[i]);
  return vector;
}

INLINE Packed pack(const Vector& vector) {
  Array<Item, VECTOR> items;
  UNROLL for (int i = 0; i < VECTOR; ++i) items[i] = Item(vector[i]);
  return bit_cast<Packed>(items);
}

INLINE Vector filled(Acc value) {
  Vector vector;
  UNROLL for (int i = 0; i < VECTOR; ++i) vector[i] = value;
  return vector;
}

// The same place `count` rows on. With the pitch in bytes this is one 32 x 32 + 64-bit instruction.
template <class T>
INLINE const T* skip_rows(const T* place, unsigned count, unsigned pitch) {
  return reinterpret_cast<const T*>(reinterpret_cast<const char*>(place) + Offset(count) * pitch);
}

// The REPEAT vectors of each dense row that this lane serves in one pass.
struct Slice {
  unsigned vectors;  // in a whole row
  unsigned first;

  INLINE Slice(int width, unsigned pass)
      : vectors(unsigned(width) / VECTOR), first(pass * (REPEAT * LANES) + this_lane()) {}

  INLINE unsigned vector(int r) const { return first + r * LANES; }
  INLINE bool has(int r) const { return vector(r) < vectors; }

  template <class T>
  INLINE T* at(T* rows, unsigned row, int r) const {
    return rows + first + Offset(row) * vectors + r * LANES;
  }

  // Zeros past the width, and for an entry that is not `live`.
  INLINE Packed load(const Item* rows, unsigned row, int r, bool live) const {
    const Packed* top = reinterpret_cast<const Packed*>(rows) + first;
    const Packed* address = skip_rows(top, row, vectors * sizeof(Packed)) + r * LANES;
    return live && has(r) ? __ldg(address) : Packed{};
  }

  // Marked to leave the cache first, which keeps the room for rows that are read again.
  INLINE void store(Item* rows, unsigned row, int r, const Vector& vector) const {
    if (has(r)) __stcs(at(reinterpret_cast<Packed*>(rows), row, r), pack(vector));
  }
};
