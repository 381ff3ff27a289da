// The dense half of GAT's backward pass. For each row and head it writes d_dst, and a record of all
// that the walk of the transpose needs: the score, the peak, 1 over the sum, and upstream . out.
//
// `lanes`, a power of two, share one head's vectors.
//
// Work: 4 * rows * width. Depth: head_vectors / lanes steps, and log lanes shuffles.
#include "vectors.cuh"

KERNEL attention_rows_pieces(long long count, int heads, int head_vectors, int lanes, Item* d_dst,
                             Acc* records, const Item* upstream, const Item* out,
                             const Vector* sloped, const Acc* statistics, const Item* score_dst) {
  const Offset pair = (Offset(blockIdx.x) * BLOCK + threadIdx.x) / unsigned(lanes);  // row and head
  const int lane = threadIdx.x % lanes;
  const bool exists = pair < Offset(count);

  Acc mean = 0, change = 0;
  for (int v = lane; exists && v < head_vectors; v += lanes) {
    const Offset at = pair * head_vectors + v;
    const Vector gradient = unpack(reinterpret_cast<const Packed*>(upstream)[at]);
    const Vector result = unpack(reinterpret_cast<const Packed*>(out)[at]), sums = sloped[at];
    UNROLL for (int i = 0; i < VECTOR; ++i) {
      mean += gradient[i] * result[i];
      change += gradient[i] * sums[i];
    }
  }
  for (int distance = 1; distance < lanes; distance *= 2) {
    mean += __shfl_xor_sync(WHOLE_WARP, mean, distance);
    change += __shfl_xor_sync(WHOLE_WARP, change, distance);
  }
  if (!exists || lane != 0) return;

  const Acc* own = statistics + pair + pair / unsigned(heads) * 2 * heads;
  const Acc scale = own[heads];
  d_dst[pair] = Item(scale == 0 ? Acc(0) : change - mean * own[2 * heads]);
  reinterpret_cast<Array<Acc, 4>*>(records)[pair] = {{Acc(score_dst[pair]), own[0], scale, mean}};
}
