// Every threshold. The limits keep the arithmetic finite. The rest choose between methods that give
// the same answer, so they change only the speed. Costs are rough counts of cycles.
#pragma once

#include <chrono>

#include "linucb/view.hpp"

namespace linucb::detail {

namespace limit {
constexpr Index max_dim = 8192, max_threads = 1024;
constexpr double max_rows = 0x1p62;                      // that one model has learned
constexpr double min_scale = 1e-50, max_scale = 1e50;    // of the noise and the bounds
constexpr double min_ridge = 1e-100, max_value = 1e100;  // of the ridge, alpha and θ̂
constexpr double max_total = 1e150;                      // of a sum over the rows learned
constexpr double max_ratio = 1e300;         // of the data to the prior, in the worst-case rule
constexpr double safe_norm = 1e40;          // no score of a shorter row can overflow
constexpr double tiny_norm = 1e-60;         // a shorter vector counts as this long in a margin
constexpr double underflow = 1e-300;        // added to a square that may have underflowed
constexpr double decayed = 1e-200;          // is set to 0, long before it is a slow denormal
constexpr double negligible = 1e-100;       // a term this small beside another is dropped
constexpr double forget_stage = 0x1p-6;     // the least `keep` of one step, which loses a digit
constexpr double boundary_slack = 1e-9;     // relative, for a point on the ellipsoid
constexpr double float32_slack = 1e-6;      // relative, for input that was rounded to float32
constexpr double max_float32 = 1e36;        // of a bound that is summed in float32
constexpr double max_screened_norm = 1e12;  // of a typical row, for that bound
}  // namespace limit

namespace threading {
constexpr double min_share = 2e5;  // cycles for each thread: several times the cost of waking it
constexpr double burst = 1e7;      // cycles of a simulation between two looks at the clock
constexpr double with_gil = 1e6;   // a Python call of more multiply-adds releases the GIL
constexpr Index update_rows = 8, call_rows = 3;  // the cost of each, counted in scores
}  // namespace threading

namespace interrupts {
constexpr double slice = 1e6;    // cycles between two polls, and between two looks at the clock
constexpr double period = 0.04;  // seconds between two checks
constexpr std::chrono::milliseconds wait{5};        // between two polls of a thread that waits
constexpr std::chrono::milliseconds patience{200};  // before a thread goes past a paused call
constexpr Index labels = 100'000;    // strings that are read from Python between two checks
constexpr Index detached_dim = 256;  // Eigen's O(d³) work on more gets a thread of its own
// Learning that costs more is done on a copy of the models, so that it can stop. The lower limit is
// for a batch with at least `rows_for_copy` rows a model, beside which the copy is cheap.
constexpr double max_in_place = 2e8, max_batch_in_place = 1e7;
constexpr Index rows_for_copy = 16;
constexpr double coupled_row = 1500;  // more cycles, to find its arm's scattered parts
}  // namespace interrupts

// A call on at most one in `ratio` of the arms lists them, and does not visit the others.
namespace listing {
constexpr Index ratio = 8, min_arms = 32;
constexpr double repayment = 1.0 / 8;  // of a listed scan's cost may go to trying the shortlists
constexpr Index vacancy_ratio = 16;    // removed arms leave at most one slot in this many vacant
}  // namespace listing

namespace storage {
constexpr std::size_t huge_page = 2U << 20U;     // a block of two or more asks for huge pages
constexpr std::size_t max_scratch = 1U << 20U;   // bytes; a larger Scratch is allocated on its own
constexpr std::size_t max_copied_result = 4096;  // values; a longer one is handed to Python
constexpr Index banded_dim = 48;                 // a longer row is read whole, and not band by band
constexpr Index few_arms = 16;  // are ranked one by one, and share a table with more decisions
// Labels are returned as strings of one width unless that is above both this and that many times
// their mean length.
constexpr Index max_padded_label = 256, max_label_padding = 4;
constexpr double label_bytes = 500, model_bytes = 256;  // beyond the numbers, for the memory guard
}  // namespace storage

// From this many rows on, it is cheaper to compress a batch to d rows before learning it.
constexpr Index compress_from(Index d) { return 2 * d + 32; }

// For a row, with this many lanes in a vector.
constexpr double score_cycles(Index d, int lanes) {
  return static_cast<double>(d * (d + 12) + 60) / (4.0 * lanes);
}
constexpr double dot_cycles(Index d, int lanes) { return 1.5 + static_cast<double>(d) / lanes; }
constexpr double choice_overhead = 200, update_overhead = 150;
constexpr double label_cost = 200;  // to find or add one

namespace interleaving {
constexpr Index max_dim = 24, max_arms = 240;
constexpr Index max_runs = 32;  // of a simulation, in one group
constexpr bool fills(Index models, Index lanes) { return 2 * models >= lanes; }
}  // namespace interleaving

namespace screening {
constexpr double min_gain = 2.5;      // a score must cost this many dot products
constexpr double max_passing = 0.75;  // a block that passes a larger share has failed
constexpr Index max_backoff = 31;     // blocks that go unscreened after repeated failures
constexpr Index min_models = 8, min_model_dim = 48, max_model_threads = 2;
// The bound on ‖W‖₂ is renewed once widths have cost this much.
constexpr double renewal(double d) { return 16 * d * d * (d + 100); }
}  // namespace screening

namespace shortlisting {
constexpr double min_scan = 2000;  // a cheaper scan is faster than the shortlists
constexpr Index min_arms = 64, max_k = 1024;
constexpr Index max_sets = 8, idle_calls = 10'000;  // a policy keeps lists for the sets in use
constexpr Index warm_up = 5;  // scans before building, in case no more calls come
// In scans: the first budget, the one after it ran out, and what each plain scan restores.
constexpr double first_budget = 24, later_budget = 6, recovery = 1.0 / 32, max_scans_due = 1e6;
constexpr Index ratio = 8;  // of a shortlist's size to that of the next one inside it
constexpr Index max_innermost = 256, max_innermost_tight = 32;  // arms, outside and in a cluster
constexpr Index snapshot_arms = 32;     // a level of this many times d arms keeps its own V
constexpr double refresh_share = 0.15;  // of its cost: a level that has cost so much gets a refresh
constexpr double max_renewed = 0.5;     // a refresh that would renew more widths renews all
constexpr Index min_pivots = 48, max_pivots = 512;  // arms sampled to split a level
constexpr Index min_quorum = 4, max_misses = 16;    // samples in a ball; balls tried in vain
constexpr Index min_cluster = 256, max_clusters = 255, cluster_sample = 4096;
// The cost of one step, and of a step for one arm.
constexpr double call_cost = 100, refresh_overhead = 600, level_cost = 120, bound_cost = 10;
constexpr double sweep_cost = 0.4, hit_cost = 3, duplicate_cost = 5, split_cost = 2;
constexpr double sample_cost = 15;
constexpr double distance_cost(Index d) { return static_cast<double>(d * (d + 40)) / 3; }
}  // namespace shortlisting

}  // namespace linucb::detail
