// Every threshold. The limits keep the arithmetic finite. The rest choose between methods that give
// the same answer, so they change only the speed. Costs are rough counts of cycles.
#pragma once

#include <chrono>

#include "linucb/view.hpp"

namespace linucb::detail {

namespace limit {
constexpr Index max_dim = 8192, max_threads = 1024, max_members = Index{1} << 62U;
constexpr double max_rows = 0x1p62;                      // that one model has learned
constexpr double min_scale = 1e-50, max_scale = 1e50;    // of the noise and the bounds
constexpr double min_ridge = 1e-100, max_value = 1e100;  // of the ridge, alpha and θ̂
constexpr double max_mean = 1e20;                        // of an entry of the prior's mean
constexpr double asymmetry = 1e-4;          // of the prior's precision, as a share of √(PᵢᵢPⱼⱼ)
constexpr double max_inflation = 1e14;      // of Σ Pⱼⱼ(P⁻¹)ⱼⱼ; beyond it P is singular to rounding
constexpr double max_total = 1e150;         // of a sum over the rows learned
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
constexpr double max_coded = 1e15;     // of a coded row's length, and of 1 over a column's scale
constexpr double least_coded = 1e-30;  // a scaled row with smaller entries counts as this large
constexpr double gain_range = 1e8;     // of ‖x‖, 1/√λ and their inverses, for widths in float32
constexpr double least_gain = 1e-35;   // a smaller entry of a gain or of W is 0 in float32
}  // namespace limit

namespace threading {
constexpr double min_share = 2e5;  // cycles for each thread: several times the cost of waking it
constexpr double burst = 1e7;      // cycles of a simulation between two looks at the clock
constexpr double with_gil = 1e6;   // a Python call of more multiply-adds releases the GIL
constexpr Index numbers_with_gil = 100'000;  // and so does a change to an ArmSet that copies more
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

// The zeros of one row are skipped if it has `min_dim` features, and at most one in `ratio` is not
// zero. Sparse rows are scored so, and not in tiles, if that is at most one in `batch_ratio`.
namespace zeros {
constexpr Index min_dim = 48, ratio = 4, batch_min_dim = 128, batch_ratio = 16;
}  // namespace zeros

// From this many rows on, it is cheaper to compress a batch to d rows before learning it.
constexpr Index compress_from(Index d) { return 2 * d + 32; }

// For a row, with this many lanes in a vector.
constexpr double score_cycles(Index d, int lanes) {
  return static_cast<double>(d * (d + 12) + 60) / (4.0 * lanes);
}
constexpr double dot_cycles(Index d, int lanes) { return 1.5 + static_cast<double>(d) / lanes; }
constexpr double code_cycles(Index d) { return 2 + static_cast<double>(d) / 14; }
constexpr double overlap_cycles(Index d, Index age, int lanes) {
  return 25 + static_cast<double>(d * (age + 3 * lanes)) / (3.5 * lanes);
}
constexpr double choice_overhead = 200, update_overhead = 150;
constexpr double normal_cost = 40;  // to draw one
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
constexpr double first_renewal = 8;  // times sooner, for the widths that shortlists start from
}  // namespace screening

namespace segments {
// A segment joins those after it if it has fewer rows than this, or than `ratio` times theirs.
constexpr Index min_rows = 32, ratio = 4;
// Segments of `large_rows` or more are merged at least `large_run` at a time.
constexpr Index large_rows = 4096, large_run = 4;
constexpr Index min_coded_dim = 24;  // the codes of narrower rows would save little
constexpr Index scale_sample = 256;  // rows that set the scale of each column
}  // namespace segments

namespace catching_up {
constexpr Index min_dim = 48, max_age = 1024;
constexpr Index min_rough = 16;  // rows for which it pays to round W to float32
}  // namespace catching_up

// The search state of all policies takes at most the smaller of these, by default.
namespace caching {
constexpr double max_bytes = 0x1p30, share_of_memory = 1.0 / 8;
}  // namespace caching

namespace shortlisting {
constexpr double min_scan = 2000;  // a cheaper scan is faster than the shortlists
constexpr Index min_arms = 32, max_k = 1024;
constexpr Index max_segments = 64, idle_calls = 10'000;  // a policy keeps lists for those in use
// In scans: the first allowance, the one after it ran out, and what each plain scan restores.
constexpr double first_allowance = 24, later_allowance = 6, recovery = 1.0 / 32;
constexpr double max_scans_due = 1e6;
constexpr double probe_interval = 32;      // scans' worth of dear calls between two that do without
constexpr Index purge_interval = 256;      // calls between two looks for sets that are gone
constexpr Index scans_after_failure = 32;  // of an allocation
constexpr Index ratio = 8;  // of a shortlist's size to that of the next one inside it
constexpr Index max_innermost = 256;
constexpr double refresh_share = 0.15;  // of its cost: a level that has cost so much gets a refresh
constexpr Index min_pivots = 48, max_pivots = 512;  // arms sampled to split a level
// A refresh renews stale widths among the best one in `renewed_ratio` arms, for about this many
// times its own cost. Widths fall like 1/√(t + d), so one is stale after (t + d)/`stale_ratio`
// steps.
constexpr double renewal_share = 2;
constexpr Index renewed_ratio = 4, stale_ratio = 8;
constexpr double min_bounded_score = 100;               // a cheaper score is not worth more bounds
constexpr double least_keep = 1e-6, max_growth = 1.01;  // beyond which the widths start anew
// A refresh drops retired arms once they may be one in this many. After a set that still has them,
// none are dropped for that many calls.
constexpr Index retired_ratio = 64, retired_patience = 256;
// The cost of one step, and of a step for one arm.
constexpr double call_cost = 100, refresh_overhead = 600, level_cost = 120, bound_cost = 10;
constexpr double sweep_cost = 0.4, hit_cost = 3, duplicate_cost = 5, split_cost = 4;
constexpr double sample_cost = 15, widening_cost = 15, candidate_overhead = 12;
constexpr double distance_cost(Index d) { return static_cast<double>(d * (d + 40)) / 3; }
}  // namespace shortlisting

}  // namespace linucb::detail
