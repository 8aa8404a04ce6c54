// The multiply-adds a second that one core can do, in registers. Compile it with the flags of an
// instruction set, and -DBYTES set to the width of its vectors.
using Vector = double __attribute__((vector_size(BYTES)));

// Twelve independent chains hide the latency. Returns the number of multiply-adds done.
extern "C" double spin(long steps, double* sink) {
  constexpr int chains = 12;
  Vector sums[chains];
  for (int c = 0; c < chains; ++c) sums[c] = Vector{} + sink[0] + c;
  const Vector factor = Vector{} + sink[1];
  for (long step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) {
    for (int lane = 0; lane < BYTES / 8; ++lane) sink[0] += sum[lane];
  }
  return static_cast<double>(steps) * chains * BYTES / 8;
}
