// Runs a grid on one host thread. Each CUDA thread is a fiber that yields at shuffles and barriers.
//
// A warp runs as far as it can before the next one starts, and so does each lane within it. That
// is a legal schedule, and the one most likely to expose a missing barrier.
#undef _FORTIFY_SOURCE  // its longjmp refuses to change stacks
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

struct uint3 { unsigned x, y, z; };
uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace standin {
using Word = unsigned long long;

struct Description {  // as in entry.h
  void (*run)(const Word*);
  const char *hows, *letters;
  char *shared_start, *shared_stop;
};

enum State { READY, AT_EXCHANGE, AT_BARRIER, DONE };

struct Fiber {
  jmp_buf context;
  bool exists;
  State state;
  uint3 index;
  unsigned mask;
  int source, line;
  Word given, received;
};

constexpr int MOST_THREADS = 1024, STACK_BYTES = 64 << 10;
static Fiber fibers[MOST_THREADS];
alignas(64) static char stacks[MOST_THREADS][STACK_BYTES];
static jmp_buf scheduler, launch_site;
static const Description* kernel;
static const Word* arguments;
static int threads, current;
static long long cycles;
static char message[256];

[[noreturn]] static void fail(const char* what) {
  snprintf(message, sizeof message, "%s, in thread %d of block (%u, %u, %u)", what, current,
           blockIdx.x, blockIdx.y, blockIdx.z);
  _longjmp(launch_site, 1);
}

static void yield(State state) {
  fibers[current].state = state;
  if (!_setjmp(fibers[current].context)) _longjmp(scheduler, 1);
}

static void live() {
  for (;; yield(DONE)) kernel->run(arguments);
}

// ucontext makes the stack. Later switches are longjmps, which need no system call.
static void resume(int thread) {
  Fiber& fiber = fibers[current = thread];
  threadIdx = fiber.index;
  if (_setjmp(scheduler)) return;
  if (fiber.exists) _longjmp(fiber.context, 1);
  fiber.exists = true;
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[thread], 0, STACK_BYTES};
  makecontext(&context, live, 0);
  setcontext(&context);
}

int lane() { return current % 32; }
void barrier() { yield(AT_BARRIER); }
long long tick(long long more) { return cycles += more; }

Word exchange(unsigned mask, Word value, int source, int line) {
  if (!(mask >> lane() & 1)) fail("a shuffle's mask leaves out its own lane");
  if (source >= 0 && !(mask >> source & 1)) fail("a shuffle reads a lane outside its mask");
  Fiber& fiber = fibers[current];
  fiber.mask = mask, fiber.given = value, fiber.source = source, fiber.line = line;
  yield(AT_EXCHANGE);
  return fiber.received;
}

// Completes the exchange at which `leader` waits, if all the lanes that it names are there too.
static bool complete(Fiber* warp, int lanes, const Fiber& leader) {
  Word ballot = 0;
  for (int i = 0; i < 32; ++i) {
    if (!(leader.mask >> i & 1)) continue;
    const Fiber& other = warp[i];
    if (i >= lanes || other.state != AT_EXCHANGE) return false;
    if (other.mask != leader.mask || other.line != leader.line) return false;
    ballot |= Word(other.given != 0) << i;
  }
  for (int i = 0; i < lanes; ++i) {
    if (!(leader.mask >> i & 1)) continue;
    warp[i].received = warp[i].source < 0 ? ballot : warp[warp[i].source].given;
    warp[i].state = READY;
  }
  return true;
}

static long nth(long i, long count, bool reversed) { return reversed ? count - 1 - i : i; }

static uint3 position(long i, uint3 size) {
  return {unsigned(i % size.x), unsigned(i / size.x % size.y), unsigned(i / size.x / size.y)};
}

static void run_warp(int first, bool reversed) {
  Fiber* warp = fibers + first;
  const int lanes = threads - first < 32 ? threads - first : 32;
  for (bool moved = true; moved;) {
    for (int i = 0; i < lanes; ++i) {
      const int lane = nth(i, lanes, reversed);
      if (warp[lane].state == READY) resume(first + lane);
    }
    moved = false;
    for (int i = 0; i < lanes; ++i) {
      if (warp[i].state == AT_EXCHANGE) moved |= complete(warp, lanes, warp[i]);
    }
  }
  for (current = first; current < first + lanes; ++current) {
    if (fibers[current].state == AT_EXCHANGE) fail("a lane of a shuffle's mask never comes");
  }
}

static void run_block(bool reversed) {
  if (kernel->shared_start) {
    memset(kernel->shared_start, 0xff, kernel->shared_stop - kernel->shared_start);
  }
  for (int i = 0; i < threads; ++i) fibers[i].state = READY;
  const int warps = (threads + 31) / 32;
  for (bool waiting = true; waiting;) {
    for (int i = 0; i < warps; ++i) run_warp(32 * nth(i, warps, reversed), reversed);
    waiting = false;
    for (int i = 0; i < threads; ++i) {
      if (fibers[i].state == AT_BARRIER) fibers[i].state = READY, waiting = true;
    }
  }
}

// The 16-bit formats, which differ only in where the exponent ends.
float widen(unsigned short bits, int fraction_bits) {
  const int unit = 1 << fraction_bits, top = 0x7fff / unit, exponent = (bits & 0x7fff) / unit;
  const int fraction = bits % unit, scale = (exponent ? exponent : 1) - top / 2 - fraction_bits;
  const float special = fraction ? NAN : INFINITY;
  const float size = exponent == top ? special : ldexpf(fraction + (exponent ? unit : 0), scale);
  return bits >> 15 ? -size : size;
}

unsigned short narrow(float value, int fraction_bits) {
  const int unit = 1 << fraction_bits, top = 0x7fff / unit, bias = top / 2;
  if (isnan(value)) return 0x7fff;
  const double size = fabs(value);
  const int exponent = fmin(fmax(logb(size), 1 - bias), bias);
  const double bits = (exponent + bias - 1) * unit + rint(ldexp(size, fraction_bits - exponent));
  return (signbit(value) ? 0x8000 : 0) | int(fmin(bits, top * unit));
}

// Returns what went wrong, or null.
extern "C" const char* launch(const Description* described, const Word* words, const uint3* sizes,
                              bool reversed) {
  kernel = described, arguments = words, gridDim = sizes[0], blockDim = sizes[1];
  threads = blockDim.x * blockDim.y * blockDim.z;
  for (int i = 0; i < threads; ++i) fibers[i].index = position(i, blockDim);

  struct sigaction ours = {}, before;
  ours.sa_handler = [](int) { fail("illegal address"); };
  ours.sa_flags = SA_NODEFER;
  sigaction(SIGSEGV, &ours, &before);
  message[0] = 0;
  if (_setjmp(launch_site)) {
    for (Fiber& fiber : fibers) fiber.exists = false;
  } else {
    const long blocks = long(gridDim.x) * gridDim.y * gridDim.z;
    for (long i = 0; i < blocks; ++i) {
      blockIdx = position(nth(i, blocks, reversed), gridDim);
      run_block(reversed);
    }
  }
  sigaction(SIGSEGV, &before, nullptr);
  return message[0] ? message : nullptr;
}

// g++ calls this for a misaligned access, since kernels are built with -fsanitize=alignment.
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { fail("misaligned address"); }
}  // namespace standin
