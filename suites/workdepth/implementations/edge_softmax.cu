// GAT's weights for a staged pipeline: `warps` warps take one head of one listed row, and walk it
// three times. That is one warp, or for a hub a whole block.
// The weights of head h start at h * pitch, where one sparse product can read them.

__device__ inline Acc score_of(Acc destination, Item source, Acc slope) {
  const Acc sum = destination + Acc(source);
  return sum > 0 ? sum : slope * sum;
}

template <typename Combine>
__device__ inline Acc across(int warps, Acc* by_warp, Acc value, Combine combine) {
  for (int lane = 16; lane; lane /= 2) value = combine(value, __shfl_xor_sync(~0u, value, lane));
  if (warps == 1) return value;
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = by_warp[0];
  for (int warp = 1; warp < warps; warp++) value = combine(value, by_warp[warp]);
  return value;
}

extern "C" __global__ void __launch_bounds__(512) edge_softmax(
    int count, const int* __restrict__ rows, int warps, int heads, long long pitch, Acc slope,
    const int* __restrict__ offsets, const int* __restrict__ columns,
    const Item* __restrict__ score_dst, const Item* __restrict__ score_src,
    Item* __restrict__ weights) {
  __shared__ Acc peaks[16], totals[16];
  const int step = 32 * warps;
  const long long task = (1ll * blockIdx.x * blockDim.x + threadIdx.x) / step;
  if (task >= 1ll * count * heads) return;
  const int row = rows[task / heads], head = task % heads;
  const long long first = offsets[row] + threadIdx.x % step, end = offsets[row + 1];
  const Acc destination = Acc(score_dst[1ll * row * heads + head]);
  const auto score = [&](long long entry) {
    return score_of(destination, score_src[1ll * columns[entry] * heads + head], slope);
  };

  Acc peak = -3e38f, total = 0;
  _Pragma("unroll 4") for (long long i = first; i < end; i += step) peak = fmax(peak, score(i));
  peak = across(warps, peaks, peak, [](Acc a, Acc b) { return fmax(a, b); });
  _Pragma("unroll 4") for (long long i = first; i < end; i += step) total += exp(score(i) - peak);
  total = across(warps, totals, total, [](Acc a, Acc b) { return a + b; });
  _Pragma("unroll 4") for (long long i = first; i < end; i += step) {
    weights[head * pitch + i] = Item(Acc(exp(score(i) - peak) / total));
  }
}
