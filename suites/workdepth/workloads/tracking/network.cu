// The network in four launches: begin_hits, score_segments, update_hits, score_segments.
//
// A hit's tables are rows of four floats, each one load. `maps` is as wiring.py lays it out, and
// the constants that name its parts are declared before this file.
//
// Work: O(hits + segments). Depth: the most segments that meet one hit, over TEAM.

__device__ inline float4 plus(float4 total, float scale, float4 row) {
  return make_float4(fmaf(scale, row.x, total.x), fmaf(scale, row.y, total.y),
                     fmaf(scale, row.z, total.z), fmaf(scale, row.w, total.w));
}

// An exponential that overflows gives 0, as it should.
__device__ inline float sigmoid(float x) { return 1 / (1 + __expf(-x)); }

__device__ inline float4 tanh_of(float4 a) {
  return make_float4(2 * sigmoid(2 * a.x) - 1, 2 * sigmoid(2 * a.y) - 1,
                     2 * sigmoid(2 * a.z) - 1, 2 * sigmoid(2 * a.w) - 1);
}

// [h, x, 1] @ maps[which]
__device__ inline float4 project(const float4* maps, int which, float4 h, const float* x) {
  const float4* rows = maps + which * MAP_ROWS;
  const float features[MAP_ROWS - 1] = {h.x, h.y, h.z, h.w, x[0], x[1], x[2]};
  float4 total = rows[MAP_ROWS - 1];
#pragma unroll
  for (int k = 0; k < MAP_ROWS - 1; ++k) total = plus(total, features[k], rows[k]);
  return total;
}

__device__ inline long long thread_number() { return 1LL * blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void begin_hits(int hits, const float4* maps, const float* coordinates,
                                      float4* ends, float4* messages, float4* own) {
  const long long hit = thread_number();
  if (hit >= hits) return;
  const float* x = coordinates + 3 * hit;
  const float4 h = tanh_of(project(maps, INPUT, make_float4(0, 0, 0, 0), x));
  ends[2 * hit] = project(maps, AS_SOURCE, h, x);
  ends[2 * hit + 1] = project(maps, AS_TARGET, h, x);
  messages[2 * hit] = project(maps, TO_TARGETS, h, x);
  messages[2 * hit + 1] = project(maps, TO_SOURCES, h, x);
  own[hit] = project(maps, TO_ITSELF, h, x);
}

extern "C" __global__ void score_segments(int count, const float4* maps, const int* sources,
                                          const int* targets, const float4* ends, float* w) {
  const long long segment = thread_number();
  if (segment >= count) return;
  const float4 h = tanh_of(plus(ends[2 * sources[segment]], 1, ends[2 * targets[segment] + 1]));
  const float4 out = maps[EDGE_OUT * MAP_ROWS], bias = maps[(EDGE_OUT + 1) * MAP_ROWS - 1];
  w[segment] = sigmoid(h.x * out.x + h.y * out.y + h.z * out.z + h.w * out.w + bias.x);
}

extern "C" __global__ void update_hits(int hits, const float4* maps, const float* coordinates,
                                       const int* offsets, const int* segments, const int* senders,
                                       const float* w, const float4* messages, const float4* own,
                                       float4* ends) {
  const long long hit = thread_number() / TEAM;
  const int lane = threadIdx.x % TEAM;
  float4 sum = make_float4(0, 0, 0, 0);
  // Threads past the last hit stay, for the shuffles need the whole warp.
  if (hit < hits) {
    for (long long at = 1LL * offsets[hit] + lane; at < offsets[hit + 1]; at += TEAM)
      sum = plus(sum, w[segments[at]], messages[senders[at]]);
  }
#pragma unroll
  for (int apart = TEAM / 2; apart; apart /= 2) {
    sum.x += __shfl_xor_sync(~0u, sum.x, apart);
    sum.y += __shfl_xor_sync(~0u, sum.y, apart);
    sum.z += __shfl_xor_sync(~0u, sum.z, apart);
    sum.w += __shfl_xor_sync(~0u, sum.w, apart);
  }
  if (hit >= hits || lane) return;
  const float* x = coordinates + 3 * hit;
  const float4 h = tanh_of(project(maps, NODE_OUT, tanh_of(plus(sum, 1, own[hit])), x));
  ends[2 * hit] = project(maps, AS_SOURCE, h, x);
  ends[2 * hit + 1] = project(maps, AS_TARGET, h, x);
}
