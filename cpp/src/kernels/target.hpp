// Each instruction set has one source file. It includes this header, opens a target region and an
// anonymous namespace, defines the primitives that generic/lanes.hpp lists, and includes
// generic/table.hpp. All other headers come in here, ahead of the region, so no inline function
// that the linker shares between files is ever compiled for a CPU that the user may lack.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/counts.hpp"
#include "base/memory.hpp"
#include "base/sparse.hpp"
#include "kernels/kernels.hpp"

#define LINUCB_PRAGMA(text) _Pragma(#text)
#define LINUCB_ROLLED LINUCB_PRAGMA(GCC unroll 1)
#define LINUCB_TWICE LINUCB_PRAGMA(GCC unroll 2)
#define LINUCB_INLINE [[gnu::always_inline]] inline
#define LINUCB_INLINE_LAMBDA __attribute__((always_inline))

#ifdef __clang__
#define LINUCB_BEGIN_TARGET(isa) \
  LINUCB_PRAGMA(clang attribute push(__attribute__((target(isa))), apply_to = function))
#define LINUCB_END_TARGET LINUCB_PRAGMA(clang attribute pop)
#define LINUCB_UNROLL LINUCB_PRAGMA(unroll)
#else
#define LINUCB_BEGIN_TARGET(isa) LINUCB_PRAGMA(GCC push_options) LINUCB_PRAGMA(GCC target(isa))
#define LINUCB_END_TARGET LINUCB_PRAGMA(GCC pop_options)
#define LINUCB_UNROLL LINUCB_PRAGMA(GCC unroll 32)
#endif
