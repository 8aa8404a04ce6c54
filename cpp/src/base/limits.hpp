// The limits that keep the arithmetic finite and accurate. A constant that only chooses between
// methods with the same answer stands beside its use.
#pragma once

#include "linucb/view.hpp"

namespace linucb::detail::limit {

// What a caller may ask for.
constexpr Index max_dim = 8192, max_threads = 1024, max_members = Index{1} << 62U;
constexpr double max_rows = 0x1p62;                      // the rows that one model has learned
constexpr double min_scale = 1e-50, max_scale = 1e50;    // the noise, theta_bound and arm_bound
constexpr double min_ridge = 1e-100, max_value = 1e100;  // the ridge, alpha and an entry of θ̂
constexpr double max_mean = 1e20;                        // an entry of the prior's mean
constexpr double asymmetry = 1e-4;                       // |Pᵢⱼ − Pⱼᵢ| as a share of √(PᵢᵢPⱼⱼ)
constexpr double max_inflation = 1e14;   // Σ Pⱼⱼ(P⁻¹)ⱼⱼ; beyond it P is singular to rounding
constexpr double max_total = 1e150;      // a sum over the rows learned
constexpr double boundary_slack = 1e-9;  // the relative tolerance for a point on the ellipsoid
constexpr double float32_slack = 1e-6;   // the relative tolerance for input rounded to float32

// The factors by which a method may inflate rounding errors. Beyond them a stabler one takes over.
constexpr double max_block_inflation = 4096;   // a block update, or a contraction
constexpr double max_young_inflation = 65536;  // a young model, whose factor is Σc‖x‖²/λ

// What a policy that tunes itself can tell from rounding, and how far its fit may go.
constexpr double max_misfit = 0x1p12;          // the ratio of a feature to its fitted spread
constexpr double least_spread = 0x1p-33;       // a column's spread, as a share of its mean
constexpr double least_pivot = 0x1p-45;        // what the rows teach, as a share of V
constexpr double least_unexplained = 0x1p-40;  // the share of the squared rewards that is noise
constexpr double least_loosened = 0x1p-40;  // the share of its precision that a coefficient keeps
constexpr int max_doublings = 160;          // theta_bound then stays below `max_scale`

// Guards against overflow and underflow.
constexpr double max_ratio = 1e300;      // the data over the prior, in the worst-case rule
constexpr double safe_norm = 1e40;       // no score of a shorter row can overflow
constexpr double tiny_norm = 1e-60;      // a shorter vector counts as this long in a margin
constexpr double underflow = 1e-300;     // added to a square that may have underflowed
constexpr double decayed = 1e-200;       // a smaller value becomes 0, before it is a slow denormal
constexpr double negligible = 1e-100;    // a term this small beside another is dropped
constexpr double forget_stage = 0x1p-6;  // the least `keep` of one step, which loses a digit

// The ranges in which the bounds in low precision hold.
constexpr double max_float32 = 1e36;        // a bound that is summed in float32
constexpr double max_screened_norm = 1e12;  // the length of a typical row, for that bound
constexpr double max_coded = 1e15;          // a coded row's length, and 1 over a column's scale
constexpr double least_coded = 1e-30;  // a scaled row with smaller entries counts as this large
constexpr double gain_range = 1e8;     // ‖x‖, 1/√λ and their inverses, for widths in float32
constexpr double least_gain = 1e-35;   // a smaller entry of a gain or of W is 0 in float32
// Cached widths are dropped once forgetting has kept less than `least_keep` of the past, or merging
// has raised them by more than the factor `max_growth`.
constexpr double least_keep = 1e-6, max_growth = 1.01;

}  // namespace linucb::detail::limit
