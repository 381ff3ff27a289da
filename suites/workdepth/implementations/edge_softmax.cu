// GAT's weights for a staged pipeline: a warp takes one head of one row, and walks it three times.
// The weights of head h start at h * pitch, where one sparse product can read them.

__device__ inline Acc score_of(Acc destination, Item source, Acc slope) {
  const Acc sum = destination + Acc(source);
  return sum > 0 ? sum : slope * sum;
}

extern "C" __global__ void edge_softmax(
    int rows, int heads, long long pitch, Acc slope, const int* __restrict__ offsets,
    const int* __restrict__ columns, const Item* __restrict__ score_dst,
    const Item* __restrict__ score_src, Item* __restrict__ weights) {
  const long long task = (1ll * blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (task >= 1ll * rows * heads) return;
  const int row = task / heads, head = task % heads;
  const long long first = offsets[row] + threadIdx.x % 32, end = offsets[row + 1];
  const Acc destination = Acc(score_dst[task]);
  const auto score = [&](long long entry) {
    return score_of(destination, score_src[1ll * columns[entry] * heads + head], slope);
  };

  Acc peak = -3e38f, total = 0;
  _Pragma("unroll 4") for (long long i = first; i < end; i += 32) peak = fmax(peak, score(i));
  for (int lane = 16; lane; lane /= 2) peak = fmax(peak, __shfl_xor_sync(~0u, peak, lane));
  _Pragma("unroll 4") for (long long i = first; i < end; i += 32) total += exp(score(i) - peak);
  for (int lane = 16; lane; lane /= 2) total += __shfl_xor_sync(~0u, total, lane);
  _Pragma("unroll 4") for (long long i = first; i < end; i += 32) {
    weights[head * pitch + i] = Item(Acc(exp(score(i) - peak) / total));
  }
}
