// The part of CUDA C++ that our kernels use, for g++. As under NVRTC there is no standard library.
#pragma once

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("standin_shared")))
#define memcpy __builtin_memcpy

using size_t = decltype(sizeof 0);
struct uint3 { unsigned x, y, z; };
template <class T> struct alignas(2 * sizeof(T)) StandinPair { T x, y; };
template <class T> struct alignas(16) StandinQuad { T x, y, z, w; };
using int2 = StandinPair<int>;
using uint2 = StandinPair<unsigned>;
using float2 = StandinPair<float>;
using double2 = StandinPair<double>;
using int4 = StandinQuad<int>;
using uint4 = StandinQuad<unsigned>;
using float4 = StandinQuad<float>;
inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

extern uint3 threadIdx, blockIdx, blockDim, gridDim;
constexpr int warpSize = 32;

// Defined in fibers.cpp.
namespace standin {
using Word = unsigned long long;
constexpr int BALLOT = -1;
// Waits for the lanes of `mask` to reach the same `line`. Returns the value that lane `source`
// gave, or for BALLOT a bit for each lane whose value was not 0.
Word exchange(unsigned mask, Word value, int source, int line);
int lane();
void barrier();
long long tick(long long cycles);
float widen(unsigned short bits, int fraction_bits);
unsigned short narrow(float value, int fraction_bits);

template <class T>
T shuffle(unsigned mask, T value, int source, int line) {
  static_assert(sizeof(T) <= sizeof(Word), "a shuffle moves at most 8 bytes");
  Word word = 0;
  memcpy(&word, &value, sizeof(T));
  word = exchange(mask, word, source, line);
  memcpy(&value, &word, sizeof(T));
  return value;
}

template <int FRACTION_BITS>
struct Half {
  unsigned short bits;
  Half() = default;
  Half(float value) : bits(narrow(value, FRACTION_BITS)) {}
  operator float() const { return widen(bits, FRACTION_BITS); }
};
}  // namespace standin

#define STANDIN_LINE int line = __builtin_LINE()

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32, STANDIN_LINE) {
  return standin::shuffle(mask, value, (standin::lane() & -width) | (source & (width - 1)), line);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32, STANDIN_LINE) {
  const int lane = standin::lane(), other = lane ^ bits;
  return standin::shuffle(mask, value, other / width > lane / width ? lane : other, line);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, int delta, int width = 32, STANDIN_LINE) {
  const int lane = standin::lane();
  return standin::shuffle(mask, value, lane % width + delta < width ? lane + delta : lane, line);
}
inline unsigned __ballot_sync(unsigned mask, bool vote, STANDIN_LINE) {
  return standin::exchange(mask, vote, standin::BALLOT, line);
}
inline bool __any_sync(unsigned mask, bool vote, STANDIN_LINE) {
  return __ballot_sync(mask, vote, line);
}
inline void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, false, 0); }
inline void __syncthreads() { standin::barrier(); }

// Fibers switch only at the calls above, so these are atomic as they stand.
template <class T>
T atomicAdd(T* target, T value) {
  const T old = *target;
  *target = old + value;
  return old;
}
template <class T>
T atomicCAS(T* target, T expected, T value) {
  const T old = *target;
  if (old == expected) *target = value;
  return old;
}

template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> T __ldcg(const T* address) { return *address; }
template <class T> void __stcs(T* address, T value) { *address = value; }

template <class T> T min(T a, T b) { return a < b ? a : b; }
template <class T> T max(T a, T b) { return a > b ? a : b; }
inline float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
inline double fmax(double a, double b) { return __builtin_fmax(a, b); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double exp(double x) { return __builtin_exp(x); }
// As the GPU computes it, so that the rounding of the product shows in the tests.
#define __expf(x) __builtin_exp2f((x) * 1.442695041f)

// A made-up clock that leaps, so that a loop which waits on it soon ends.
inline long long clock64() { return standin::tick(1 << 14); }
inline void __nanosleep(unsigned nanoseconds) { standin::tick(nanoseconds); }
