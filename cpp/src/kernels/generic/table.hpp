#pragma once

#include "kernels/generic/ceilings.hpp"
#include "kernels/generic/codes.hpp"
#include "kernels/generic/compare.hpp"
#include "kernels/generic/compress.hpp"
#include "kernels/generic/contract.hpp"
#include "kernels/generic/dots.hpp"
#include "kernels/generic/float32.hpp"
#include "kernels/generic/interleaved.hpp"
#include "kernels/generic/packed.hpp"
#include "kernels/generic/products.hpp"
#include "kernels/generic/rotate.hpp"
#include "kernels/generic/score.hpp"
#include "kernels/generic/score_young.hpp"

constexpr Kernels table(const char* name) {
  return {name,
          lanes,
          1.0 / lanes,
          score,
          score_young,
          score_packed,
          whiten,
          colour,
          rotate,
          moments,
          multiply,
          solve,
          compress,
          contract,
          dots,
          screen,
          ceilings,
          bound_means,
          bound_panels,
          overlaps,
          rough_squares,
          highest,
          combine,
          argmax,
          reaching,
          best_models,
          choose_interleaved,
          rotate_interleaved};
}
