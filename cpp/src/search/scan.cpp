#include "search/scan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "errors.hpp"
#include "kernels/kernels.hpp"
#include "search/screen.hpp"
#include "threads.hpp"

namespace linucb::detail {
namespace {

// The means and widths of up to a block of rows.
struct Block {
  alignas(64) double means[block_rows];
  alignas(64) double widths[block_rows];
  const double* width;  // any finite values if there are no widths: the radius is then 0

  Block(const double* model, bool with_widths, const Rows& rows)
      : width(with_widths ? widths : means) {
    kernels().score({&model, 1}, rows, {means, with_widths ? widths : nullptr});
  }
};

double row_cost(const Objective& objective, Index d) {
  return objective.radius != 0 ? score_cost(d) : 2 * dot_cost(d);
}

// One scan, which several threads may share.
struct Scan {
  const Objective& objective;
  const MatrixView& arms;
  Ranking& ranking;
  std::mutex* mutex = nullptr;

  std::unique_lock<std::mutex> lock() const {
    return mutex != nullptr ? std::unique_lock(*mutex) : std::unique_lock<std::mutex>();
  }

  void score(const Rows& rows) const {
    const Block block(objective.model, objective.radius != 0, rows);
    const double top = kernels().highest(block.means, block.width, rows.count, objective.radius);
    if (std::isnan(top)) fail_not_finite("arms", arms);
    if (top < ranking.threshold()) return;
    const bool only_top = ranking.capacity() == 1 && ranking.allowed().all();
    std::uint32_t found[block_rows];
    const Index count = kernels().reaching(block.means, block.width, rows.count, objective.radius,
                                           only_top ? top : ranking.threshold(), found);
    const auto guard = lock();
    for (const std::uint32_t i : Span<std::uint32_t>(found, count)) {
      if (!ranking.allowed()(rows[i])) continue;
      ranking.offer(block.means[i] + objective.radius * block.width[i], rows[i]);
    }
  }

  void dense(Index first, Index end) const {
    for (; first < end; first += block_rows)
      score({arms, first, std::min(block_rows, end - first)});
  }

  // Returns the cycles spent. After a block that mostly passes, ever more go unscreened.
  double screened(const Screen& screen, Index first, Index end) const {
    constexpr Index flush = 2 * widest_tile;
    std::uint32_t passed[block_rows + flush];
    Index waiting = 0;
    Index scored = 0;
    Index screened = 0;
    Index plain = std::isinf(ranking.threshold()) ? widest_tile : 0;
    for (Index failures = 0; first < end;) {
      const Index count = std::min(plain > 0 ? plain : block_rows, end - first);
      if (std::exchange(plain, 0) > 0) {
        dense(first, first + count);
        scored += count;
      } else {
        const Index fresh =
            screen.pass({arms, first, count}, ranking.threshold(), passed + waiting);
        failures = 4 * fresh > 3 * count ? std::min<Index>(2 * failures + 1, 31) : 0;
        plain = failures * block_rows;
        screened += count;
        waiting += fresh;
      }
      first += count;
      // Whole tiles, from the end of the list, while the rows are still in the cache.
      while (waiting >= flush || (waiting > 0 && first == end)) {
        const Index n = std::min(waiting, flush);
        waiting -= n;
        score({arms, waiting, n, passed});
        scored += n;
      }
    }
    return static_cast<double>(scored) * row_cost(objective, arms.cols) +
           static_cast<double>(screened) * dot_cost(arms.cols);
  }
};

}  // namespace

void evaluate(const Objective& objective, Quantity quantity, const MatrixView& arms, double* out) {
  const double radius = quantity == Quantity::ucb ? objective.radius : 0;
  const int threads = threads_for(static_cast<double>(arms.rows) * score_cost(arms.cols));
  parallel_ranges(arms.rows, widest_tile, threads, [&](Index begin, Index size) {
    for (Index first = begin; first < begin + size; first += block_rows) {
      const Rows rows{arms, first, std::min(block_rows, begin + size - first)};
      const Block block(objective.model, quantity != Quantity::mean, rows);
      const double* base = quantity == Quantity::width ? block.widths : block.means;
      if (!kernels().combine(base, block.width, rows.count, radius, out + first)) {
        fail_not_finite("arms", arms);
      }
    }
  });
}

bool screenable(const MatrixView& arms) {
  return arms.rows > block_rows && arms.rows <= std::numeric_limits<std::uint32_t>::max() &&
         arms.col_stride == 1 && score_cost(arms.cols) > 2.5 * dot_cost(arms.cols);
}

double scan(const Objective& objective, const MatrixView& arms, double widest, Ranking& ranking) {
  Scan work{objective, arms, ranking};
  const double dense_cost = static_cast<double>(arms.rows) * row_cost(objective, arms.cols);
  const int threads = threads_for(dense_cost);
  std::mutex mutex;
  if (threads > 1) work.mutex = &mutex;
  if (std::isfinite(widest) && screenable(arms)) {
    if (const Screen screen(objective, arms, widest); screen.usable()) {
      double cost = 0;
      parallel_ranges(arms.rows, widest_tile, threads, [&](Index first, Index count) {
        const double spent = work.screened(screen, first, first + count);
        const auto guard = work.lock();
        cost += spent;
      });
      return cost;
    }
  }
  parallel_ranges(arms.rows, widest_tile, threads,
                  [&](Index first, Index count) { work.dense(first, first + count); });
  return dense_cost;
}

}  // namespace linucb::detail
