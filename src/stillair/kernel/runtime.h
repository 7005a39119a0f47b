/* What emitted code stands on: the type `real`, dense products and random bits.
   LANES and DOUBLE are defined before this text. It includes no header. */

#define INLINE static inline __attribute__((always_inline, unused))
#define NOT_INLINE static __attribute__((noinline, unused))
#define INFINITE __builtin_inff()
#define NOT_A_NUMBER __builtin_nanf("")
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

typedef long long whole;

#if DOUBLE
typedef double scalar;
#else
typedef float scalar;
#endif

#if LANES == 1
typedef scalar real;
typedef unsigned bits;
typedef int mask;
#define splat(x) ((real)(x))
#define choose(condition, a, b) ((condition) ? (a) : (b))
#define convert(x, type) ((type)(x))
#define first_lane(x) (x)
#define any_lane(x) ((x) != 0)
#define run_numbers(first) ((bits)(first))
#else
typedef float real __attribute__((vector_size(4 * LANES), aligned(4)));
typedef unsigned bits __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int mask __attribute__((vector_size(4 * LANES), aligned(4)));
#define splat(x) ((scalar)(x) - (real){0})
#define convert(x, type) __builtin_convertvector(x, type)
#define first_lane(x) ((x)[0])
INLINE real choose(mask condition, real a, real b) {
  return (real)((condition & (mask)a) | (~condition & (mask)b));
}
INLINE int any_lane(real x) {
#if __has_builtin(__builtin_reduce_or)
  return __builtin_reduce_or(x != splat(0)) != 0;
#else
  int any = 0;
  for (int lane = 0; lane < LANES; lane++) any |= x[lane] != 0;
  return any;
#endif
}
INLINE bits run_numbers(whole first) {
  bits run = {0};
  for (int lane = 0; lane < LANES; lane++) run[lane] = (unsigned)(first + lane);
  return run;
}
#endif
#if LANES == 1 && !DOUBLE && defined __clang__
#define INDEPENDENT \
  _Pragma("clang loop vectorize(assume_safety) vectorize_width(16) vectorize_predicate(enable)")
#else
#define INDEPENDENT
#endif
#define truth(condition) choose(condition, splat(1), splat(0))

#if DOUBLE
#define root __builtin_sqrt
#define magnitude __builtin_fabs
#define with_sign __builtin_copysign
#define round_down __builtin_floor
#else
typedef union { real value; bits pattern; } word;
INLINE bits pattern_of(real x) { word w; w.value = x; return w.pattern; }
INLINE real value_of(bits x) { word w; w.pattern = x; return w.value; }
INLINE real magnitude(real x) { return value_of(pattern_of(x) & 0x7fffffffu); }
INLINE real with_sign(real x, real sign) {
  return value_of((pattern_of(x) & 0x7fffffffu) | (pattern_of(sign) & 0x80000000u));
}
INLINE real round_down(real x) {
#if __has_builtin(__builtin_elementwise_floor) && (defined __SSE4_1__ || defined __aarch64__)
  return __builtin_elementwise_floor(x);
#else /* Without an instruction for it, the compiler would call the C library. */
  const mask small = magnitude(x) < splat(8388608); /* Larger floats are whole already. */
  const real cut = convert(convert(choose(small, x, splat(0)), mask), real);
  return choose(small, cut - truth(cut > x), x);
#endif
}
INLINE real two_to(real power) { return value_of((bits)(convert(power, mask) + 127) << 23); }
/* A positive x is its mantissa, from the root of a half to that of 2, times 2 to its exponent. */
#define ROOT_HALF 0x3f3504f3u
INLINE real exponent_of(real x) { return convert((mask)(pattern_of(x) - ROOT_HALF) >> 23, real); }
INLINE real mantissa_of(real x) {
  return value_of(((pattern_of(x) - ROOT_HALF) & 0x7fffffu) + ROOT_HALF);
}
INLINE real root(real x) {
#if LANES == 1
  return __builtin_sqrtf(x);
#elif __has_builtin(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(x);
#else
  for (int lane = 0; lane < LANES; lane++) x[lane] = __builtin_sqrtf(x[lane]);
  return x;
#endif
}
#endif

/* A settled flight decays into denormal numbers, which many x86 cores handle 100 times slower. */
#ifdef __SSE2__
INLINE unsigned flush_denormals(void) {
  const unsigned mode = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(mode | 0x8040u);
  return mode;
}
INLINE void restore_denormals(unsigned mode) { __builtin_ia32_ldmxcsr(mode); }
#else
INLINE unsigned flush_denormals(void) { return 0; }
INLINE void restore_denormals(unsigned mode) { (void)mode; }
#endif

/* y[j] = bias[j] + sum over i of x[i] * w[i * across + j * along], for j from `first` on, in
   blocks of `block` sums that stay in registers. Returns the first j that it left. */
INLINE int product_blocks(const scalar *w, int across, int along, const scalar *bias, int inputs,
                          int outputs, const real *x, real *y, int first, int block) {
  for (; first + block <= outputs; first += block) {
    real sum[8];
    _Pragma("GCC unroll 8")
    for (int j = 0; j < block; j++) sum[j] = splat(bias ? bias[first + j] : 0);
    _Pragma("GCC unroll 2")
    for (int i = 0; i < inputs; i++) {
      _Pragma("GCC unroll 8")
      for (int j = 0; j < block; j++) sum[j] += x[i] * w[i * across + (first + j) * along];
    }
    _Pragma("GCC unroll 8")
    for (int j = 0; j < block; j++) y[first + j] = sum[j];
  }
  return first;
}

INLINE void product(const scalar *w, int across, int along, const scalar *bias, int inputs,
                    int outputs, const real *x, real *y) {
  int done = product_blocks(w, across, along, bias, inputs, outputs, x, y, 0, 8);
  done = product_blocks(w, across, along, bias, inputs, outputs, x, y, done, 4);
  product_blocks(w, across, along, bias, inputs, outputs, x, y, done, 1);
}

/* A layer's matrix has one row per input, then a row of biases. */
INLINE void dense(const scalar *w, int inputs, int outputs, const real *x, real *y) {
  product(w, outputs, 1, w + inputs * outputs, inputs, outputs, x, y);
}

INLINE void dense_transposed(const scalar *w, int inputs, int outputs, const real *y, real *x) {
  product(w, 1, outputs, 0, outputs, inputs, y, x);
}

INLINE void dense_gradient(real *sum, int inputs, int outputs, const real *x, const real *y) {
  _Pragma("GCC unroll 1")
  for (int i = 0; i <= inputs; i++) {
    const real input = i < inputs ? x[i] : splat(1);
    for (int j = 0; j < outputs; j++) sum[i * outputs + j] += input * y[j];
  }
}

/* Each lane's own row of a shared table: `row` rounded down and clamped, and 0 for NaN. */
INLINE void gather(const scalar *table, whole rows, int width, real row, real *out) {
  const real bounded = choose(row < splat(1 << 30), row, splat(1 << 30));
  const mask wanted = convert(choose(row > splat(0), bounded, splat(0)), mask);
#if LANES == 1
  const scalar *found = table + (wanted < rows ? wanted : rows - 1) * width;
  for (int column = 0; column < width; column++) out[column] = found[column];
#else
  const mask last = (mask){0} + (int)(rows <= 1 << 30 ? rows - 1 : 1 << 30), inside = wanted < last;
  const mask found = (inside & wanted) | (~inside & last);
  for (int column = 0; column < width; column++) {
    real values = {0};
    _Pragma("GCC unroll 16")
    for (int lane = 0; lane < LANES; lane++)
      values[lane] = table[(whole)(unsigned)found[lane] * width + column];
    out[column] = values;
  }
#endif
}

/* Threefry-4x32 with 12 rounds (Salmon and others, 2011), as four numbers in (0, 1). It has no
   loops, since unrolling them anew for each draw took half of a flight's time to compile. */
#define MIX(a, b, turn) (a += b, b = ((b << turn) | (b >> (32 - turn))) ^ a)
#define EVEN_ROUND(first, second) (MIX(x0, x1, first), MIX(x2, x3, second))
#define ODD_ROUND(first, second) (MIX(x0, x3, first), MIX(x2, x1, second))
#define FRACTION(x) ((convert((mask)(x >> 9), real) + splat(0.5)) * splat(1.0 / 8388608))
INLINE void uniform4(real *out, unsigned long long seed, bits run, whole tick, unsigned stream,
                     unsigned block) {
  /* The key's five words are low, high, 0, 0 and parity. */
  const unsigned low = (unsigned)seed, high = (unsigned)(seed >> 32);
  const unsigned parity = 0x1BD11BDAu ^ low ^ high;
  const bits zero = {0};
  bits x0 = run + low, x1 = zero + ((unsigned)tick + high), x2 = zero + stream, x3 = zero + block;
  EVEN_ROUND(10, 26), ODD_ROUND(11, 21), EVEN_ROUND(13, 27), ODD_ROUND(23, 5);
  x0 += high, x3 += parity + 1;
  EVEN_ROUND(6, 20), ODD_ROUND(17, 11), EVEN_ROUND(25, 10), ODD_ROUND(18, 20);
  x2 += parity, x3 += low + 2;
  EVEN_ROUND(10, 26), ODD_ROUND(11, 21), EVEN_ROUND(13, 27), ODD_ROUND(23, 5);
  x1 += parity, x2 += low, x3 += high + 3;
  out[0] = FRACTION(x0), out[1] = FRACTION(x1), out[2] = FRACTION(x2), out[3] = FRACTION(x3);
}
