// The vector loops, behind one table for each instruction set. They check no value. Only `score`,
// `score_young`, `moments` and `compress` take a sparse matrix, and they throw if an entry lies
// outside it.
#pragma once

#include <cstdint>

#include "base/limits.hpp"
#include "base/vectors.hpp"

namespace linucb::detail {

// A model is one aligned array: θ̂, zero-padded to a multiple of 8, then W in panels of 8 rows.
// A panel holds its columns, up to its last diagonal entry, one cache line each.
constexpr Index panel = 8;
constexpr Index padded(Index n) { return (n + panel - 1) / panel * panel; }
// The index of W(i, j) in a model.
constexpr Index entry(Index d, Index i, Index j) {
  const Index top = i / panel * panel;
  return padded(d) + top * (top + panel) / 2 + j * panel + (i - top);
}
constexpr Index model_size(Index d) { return entry(d, padded(d) - 1, d - 1) + 1; }

// A dense matrix whose rows lie in panels as W's do, but with all their columns.
struct Panels {
  double* values;
  Index cols;

  double& operator()(Index i, Index j) const {
    return values[(i / panel * cols + j) * panel + i % panel];
  }
};

// A fitted prior's widths in O(d): they are ‖z‖, where zⱼ = scalesⱼ·(xⱼ − offsetsⱼ·x[intercept]).
struct Whitening {
  const double* scales = nullptr;
  const double* offsets = nullptr;
  Index intercept = 0;  // any feature, if the offsets are 0
};

// The parts of a model that score a row x: mean = ⟨x, θ⟩ and width² = ‖Wx‖² − ‖Gx‖².
struct Factors {
  const double* theta;
  const double* model = nullptr;  // holds W; null for means alone, or if `whitening` stands for W
  bool diagonal = false;          // whether ‖Wx‖ takes O(d): W is diagonal, or is a Whitening
  Panels gains{};                 // Gᵀ; it has no columns unless the model is young
  Whitening whitening{};          // stands for W in a young model with a fitted prior

  bool is_young() const { return gains.cols > 0; }
};

// The indices begin, ..., end − 1.
struct Range {
  Index begin, end;
};

// Rows first, ..., first + count − 1 of a matrix, or the rows that those entries of `picks` name.
struct Rows {
  const MatrixView& matrix;
  Index first;
  Index count;
  const std::uint32_t* picks = nullptr;

  Index operator[](Index i) const { return picks != nullptr ? picks[first + i] : first + i; }
};

// Observations: row i of x has the reward rewards[i] and the weight weights[i], or 1 if there are
// none.
struct Batch {
  MatrixView x;
  VectorView rewards;
  VectorView weights{};

  // A batch of one row, which borrows the reward and the weight.
  static Batch of_row(const VectorView& x, const double& reward, const double& weight) {
    return {MatrixView::of_row(x), {&reward, 1}, {&weight, 1}};
  }

  Rows all() const { return {x, 0, x.rows}; }
  bool is_weighted() const { return weights.values.data != nullptr; }
  double weight(Index i) const { return is_weighted() ? weights[i] : 1.0; }
};

// How a model predicted a row just before it learned it.
struct Step {
  double error;     // y − ⟨x, θ̂⟩
  double variance;  // c·w(x)²
};

// Model m's results go to mean + m·stride and width + m·stride, each with room for the padded
// count, or for one if there is one row. A null `width` asks for means alone.
struct Scores {
  double* mean = nullptr;
  double* width = nullptr;
  Index stride = 0;
  bool diagonal = false;  // whether every W is diagonal, so that a width takes O(d)

  // The results from a later model and row on.
  Scores from(Index model, Index row = 0) const {
    const Index at = model * stride + row;
    return {mean + at, width != nullptr ? width + at : nullptr, stride, diagonal};
  }
};

// Row-major 8-bit rows with a scale for each. `code_padding` bytes past the last may be read.
struct CodeMatrix {
  const std::int8_t* codes;
  const float* scales;
  Index cols;
};
// A 16-bit vector, with zeros up to a multiple of `code_padding`. `bound_means` has the formula
// that uses the three numbers.
struct CodeVector {
  const std::int16_t* codes;
  double unit;
  double slack;
  double offset;
};
constexpr Index code_padding = 16;
// Codes are read fastest this many rows at a time.
constexpr Index code_block = 1920;
// The codes of narrow rows lie in panels of this many rows. A panel holds its rows' first two
// codes, then their next two, and so on. Copies of the last row fill the last panel.
constexpr Index code_panel = 32;
static_assert(code_block % code_panel == 0);

// A ring buffer of gain vectors, of which number n is in slot n mod `capacity`. They lie in panels
// of 2·lanes, interleaved.
struct GainPanels {
  const float* values;
  Index dim;
  Index capacity;
  std::int64_t count;  // of all the gains that have been recorded
};

// Linear bounds ⟨x, v⟩ + slope·‖x‖, in float32. They lie in panels of 2·lanes, interleaved, and
// each has its slope after the d entries of its v.
struct BoundPanels {
  const float* values;
  const float* floors;  // one for each bound
  Index count;          // a whole number of panels
};
// The values of BoundPanels on some rows. For each row, the first two arrays have a place for each
// bound.
struct Ceilings {
  float* values;
  std::uint32_t* reaching;  // the bounds that are not below their floors, in order
  Index* found;             // for each row, how many bounds `reaching` lists
};

// Rows are scored in tiles; this many are a whole number of them for every instruction set.
constexpr Index widest_tile = 24;
// A block of rows whose scores stay in L1.
constexpr Index block_rows = 10 * widest_tile;

// A row's zeros are skipped if it has at least `min_dim` features, and at most one in `ratio` is
// not zero. A sparse tile is scored row by row, to skip them, if it meets the `batch_` limits.
namespace zeros {
constexpr Index min_dim = 48, ratio = 4, batch_min_dim = 128, batch_ratio = 16;
}  // namespace zeros

constexpr int max_lanes = 8;
constexpr Index max_interleaved_dim = 24;

struct Kernels {
  const char* name;
  int lanes;
  double per_lane;  // 1/lanes, since a division shows in the time of a small round

  // mean = ⟨x, θ̂⟩ and width = ‖Wx‖, for every row x and every model. Each sum runs in order of
  // its index, so the bits depend on the values of x alone, and not on its place, type or strides.
  void (*score)(Span<const double* const> models, const Rows& rows, const Scores& out);
  // `score` for one young model. `out` must have widths, and room for the padded count.
  void (*score_young)(const Factors& model, const Rows& rows, const Scores& out);
  // Writes a mature model's scores of some PackedArms, with the bits of `score`, and returns the
  // highest. `out` has room for the padded count.
  double (*score_packed)(const Factors& model, double radius, const MatrixView& arms, double* out);
  // out = Wx. `out` has room for the padded dimension, but its padding may be left unwritten.
  void (*whiten)(const double* model, Index d, const double* x, double* out);
  // out = Wᵀu.
  void (*colour)(const double* model, Index d, const double* u, double* out);
  // Learns (x, y) with a weight of either sign. `gain`, if not null, receives ∂θ̂/∂y.
  Step (*rotate)(double* model, Index d, const VectorView& x, double y, double weight,
                 double* gain);
  // gram += Σcxxᵀ, in the panels on and below the diagonal, and sums += Σcxy, over some rows of a
  // batch. Both have the padded dimension.
  void (*moments)(const Batch& batch, const Rows& rows, const Panels& gram, double* sums);
  // c += sign·abᵀ, summed over the columns `terms` of a and b. Only columns j, ..., j + 7 of c
  // change, in `rows`, which are whole panels.
  void (*multiply)(const Panels& c, Range rows, Index j, double sign, const Panels& a,
                   const Panels& b, Range terms);
  // c ← c·T⁻ᵀ in the part of c that `multiply` changes. T is the lower triangle of the 8 × 8 block
  // at (j, j) of `factor`.
  void (*solve)(const Panels& c, Range rows, Index j, const Panels& factor);
  // Updates the upper-triangular, row-major, d × (d + 1) array (R | z) so that RᵀR grows by
  // Σcxxᵀ and Rᵀz by Σcxy, over some rows of a batch.
  void (*compress)(const Batch& batch, const Rows& rows, double* factor);
  // Writes the transpose of W(u ⊗ I), with its q rows in reverse order, and both sizes padded.
  void (*contract)(const double* model, Span<const double> u, Index q, Panels out);

  // out[i] = Σⱼ xⱼ(vⱼ + κxⱼ) for row i, summed in any order. Columns must be adjacent.
  void (*dots)(const Rows& rows, const double* v, double kappa, double* out);
  // Lists the rows whose sum in `dots` is not below `floor`, with their sums, and returns how many.
  // The sums are in the precision of the rows, which `v` shares. `rows.picks` must be null.
  Index (*screen)(const Rows& rows, const void* v, double kappa, double floor, std::uint32_t* out,
                  double* sums);
  // Evaluates each bound on each row i, whose length is norms[i]. The rows are adjacent floats, and
  // `out` has room for their padded count.
  void (*ceilings)(BoundPanels bounds, const Rows& rows, const double* norms, Ceilings out);
  // out[i] = scale·(unit·Σⱼ qⱼvⱼ + slack) + offset for the codes q of row i. `rows.matrix` is not
  // read.
  void (*bound_means)(const CodeMatrix& matrix, const Rows& rows, const CodeVector& v, double* out);
  // out[i] = (bound − offset)/unit for the bounds of `bound_means`, on codes that lie in panels.
  // `tops` receives the highest of each panel.
  void (*bound_panels)(const CodeMatrix& matrix, Range panels, const CodeVector& v, float* out,
                       double* tops);
  // out[i] = Σ⟨x, g⟩² in float32, for row i and the latest ages[i] gains. Columns must be adjacent.
  // It is fastest if neighbours have like ages.
  void (*overlaps)(const GainPanels& gains, const Rows& rows, const std::uint32_t* ages,
                   double* out);
  // out[i] = ‖Wx‖² in float32, for row i. Columns must be adjacent. Each call first rounds W, which
  // takes as long as a few rows do.
  void (*rough_squares)(const double* model, const Rows& rows, double* out);

  // max of mean[i] + radius·width[i] over i < n, or NaN unless all are finite. n ≥ 1.
  double (*highest)(const double* mean, const double* width, Index n, double radius);
  // out[i] = mean[i] + radius·width[i]. False unless all are finite.
  bool (*combine)(const double* mean, const double* width, Index n, double radius, double* out);
  // The first position of the highest of n ≥ 1 finite scores.
  Index (*argmax)(const double* scores, Index n);
  // Lists the i at which mean[i] + radius·width[i] is NaN or at least `floor`, and returns how
  // many. `out` has room for the padded n.
  Index (*reaching)(const double* mean, const double* width, Index n, double radius, double floor,
                    std::uint32_t* out);
  // out[i] = the first model with the highest score for row i < n. False unless all are finite.
  bool (*best_models)(const Scores& scores, Span<const double> radii, Index n, Index* out);

  // These two take `lanes` small models, interleaved: entry e of model l is at e·lanes + l.

  // Model l's first best of some PackedArms goes to out[l]. That is by the upper bounds, or with
  // `normals` by the means under θ̂ + radius·Wᵀξ, where ξ is their row l.
  void (*choose_interleaved)(const double* models, const MatrixView& arms, const double* radii,
                             const Rows* normals, Index* out);
  // Model l learns row l with y[l] and the weight scales[l]². Both arrays have `lanes` entries. Any
  // model after the last row must be all zeros. `steps` may be null.
  void (*rotate_interleaved)(double* models, const Rows& rows, const double* y,
                             const double* scales, Step* steps);
};

// The table for LINUCB_ISA, or else the widest that the CPU runs.
const Kernels& choose_kernels();
inline const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

// out[i] = ‖x‖² for row i. Columns must be adjacent.
void squared_norms(const Rows& rows, double* out);

extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels, neon_kernels;

}  // namespace linucb::detail
