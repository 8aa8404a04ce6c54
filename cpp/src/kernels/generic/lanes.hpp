// Loads, stores and shuffles of SIMD vectors. The including file defines, for its instruction set:
//
//   Doubles, Floats, registers    the vector types, and how many of them the CPU holds
//   madd(a, b, c)                 ab + c, fused for scalars exactly if it is for vectors
//   root(a), larger(a, b)         √a and max(a, b), lane by lane
//   widen(floats)                 the first floats, as Doubles
//   not_below(a, b)               bit i is set unless a[i] < b[i]
//   load_first(p, n)              the first n ≥ 1 values, then zeros; n is less than a whole vector
#pragma once

template <class V>
constexpr int lanes_of = sizeof(V) / sizeof(std::declval<V>()[0]);
constexpr int lanes = lanes_of<Doubles>;

// Calls body(d), for d ≥ 1. It is compiled apart for each d up to `panel`, so that its short loops
// are unrolled, and a test of d ≤ panel costs nothing.
template <Index D = panel, class Body>
LINUCB_INLINE void with_unrolled(Index d, const Body& body) {
  if constexpr (D == 0) {
    if (d <= panel) __builtin_unreachable();
    body(d);
  } else {
    d == D ? body(D) : with_unrolled<D - 1>(d, body);
  }
}

template <class V, class T>
LINUCB_INLINE V splat(T value) {
  return value - V{};
}

// A vector from memory of any alignment; floats are widened if V holds doubles.
template <class V = Doubles, class T>
LINUCB_INLINE V load(const T* p) {
  if constexpr (sizeof(T) * lanes_of<V> < sizeof(V)) {
    return widen(p);
  } else {
    V v;
    std::memcpy(&v, p, sizeof v);
    return v;
  }
}

// Loads only the first n ≥ 1 lanes. The others are zero, and their memory is not read.
template <class V = Doubles, class T>
LINUCB_INLINE V load(const T* p, Index n) {
  if (n >= lanes_of<V>) return load<V>(p);
  if constexpr (sizeof(T) * lanes_of<V> < sizeof(V)) {
    return widen(load_first(p, n));
  } else {
    return load_first(p, n);
  }
}

template <class T, class V>
LINUCB_INLINE void store(T* p, V v) {
  static_assert(sizeof(T) * lanes_of<V> == sizeof(V));
  std::memcpy(p, &v, sizeof v);
}

LINUCB_INLINE void store(double* p, Doubles v, Index n) {
  if (n >= lanes) return store(p, v);
  for (Index i = 0; i < n; ++i) p[i] = v[i];
}

// Lane i of the result is lane Pattern::from(i, n) of a and b laid end to end.
template <class Pattern, class V, int... I>
LINUCB_INLINE V shuffle(V a, V b, std::integer_sequence<int, I...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pattern::from(I, sizeof...(I))...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Pattern::from(I, sizeof...(I))...});
#endif
}

template <class Pattern, class V>
LINUCB_INLINE V shuffle(V a, V b) {
  return shuffle<Pattern>(a, b, std::make_integer_sequence<int, lanes_of<V>>{});
}

// In blocks of S lanes: the even blocks of a and b interleaved, and the odd ones.
template <int S>
struct Evens {
  static constexpr int from(int i, int n) { return (i & S) != 0 ? n + i - S : i; }
};
template <int S>
struct Odds {
  static constexpr int from(int i, int n) { return (i & S) != 0 ? n + i : i + S; }
};
// b moved up by S lanes, with the top of a below it.
template <int S>
struct Raise {
  static constexpr int from(int i, int n) { return n + i - S; }
};
// Each block of S lanes changes places with its neighbour.
template <int S>
struct Swap {
  static constexpr int from(int i, int /*n*/) { return i ^ S; }
};

template <int S = 1>
LINUCB_INLINE void transpose(Doubles (&rows)[lanes]) {
  if constexpr (S < lanes) {
    LINUCB_UNROLL
    for (int i = 0; i < lanes; ++i) {
      if ((i & S) != 0) continue;
      const Doubles evens = shuffle<Evens<S>>(rows[i], rows[i + S]);
      rows[i + S] = shuffle<Odds<S>>(rows[i], rows[i + S]);
      rows[i] = evens;
    }
    transpose<2 * S>(rows);
  }
}

// Lane i of the result is the sum of rows[i], which is overwritten.
template <int S = 1, class V, int N>
LINUCB_INLINE V row_sums(V (&rows)[N]) {
  if constexpr (S == N) {
    return rows[0];
  } else {
    LINUCB_UNROLL
    for (int i = 0; i < N; i += 2 * S) {
      rows[i] = shuffle<Evens<S>>(rows[i], rows[i + S]) + shuffle<Odds<S>>(rows[i], rows[i + S]);
    }
    return row_sums<2 * S>(rows);
  }
}

// The sum of the lanes, or their maximum, in every lane.
template <int S = 1>
LINUCB_INLINE Doubles total(Doubles v) {
  if constexpr (S < lanes) v = total<2 * S>(v + shuffle<Swap<S>>(v, v));
  return v;
}
template <int S = 1, class V>
LINUCB_INLINE V maximum(V v) {
  if constexpr (S < lanes_of<V>) {
    const V other = shuffle<Swap<S>>(v, v);
    v = maximum<2 * S>(v > other ? v : other);
  }
  return v;
}

// Lane i is v[0] + ... + v[i].
template <int S = 1>
LINUCB_INLINE Doubles running_sums(Doubles v) {
  if constexpr (S < lanes) v = running_sums<2 * S>(v + shuffle<Raise<S>>(Doubles{}, v));
  return v;
}

// Lane i is the last lane of `carry` plus v[0] + ... + v[i − 1].
LINUCB_INLINE Doubles sums_before(Doubles carry, Doubles v) {
  return running_sums(shuffle<Raise<1>>(carry, v));
}
