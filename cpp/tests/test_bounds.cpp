// The bounds that an ArmSet's search keeps on means and widths, on the inputs that come nearest to
// them: each holds, and is tight.
#include <cmath>

#include "arms/catalogue.hpp"
#include "base/counts.hpp"
#include "search/catalogue/widths.hpp"
#include "support.hpp"

namespace {

using namespace linucb;
using namespace linucb::detail;
using Floats = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// By how much each row's bound exceeds its mean. It checks that none is below its mean, and that
// rows picked from a list get the bounds of consecutive ones.
Vector excess(const Matrix& arms, const Codes& codes, const Vector& theta) {
  const Index n = arms.rows();
  const MeanBound bound(codes, theta.data());
  std::vector<std::uint32_t> backwards(n);
  for (Index i = 0; i < n; ++i) backwards[i] = n - 1 - i;
  Vector bounds(n);
  Vector listed(n);
  bound({arms, 0, n}, bounds.data());
  bound({arms, 0, n, backwards.data()}, listed.data());
  CHECK(bounds == listed.reverse());
  const Vector over = bounds - arms * theta;
  CHECK(over.minCoeff() >= 0);
  return over;
}

// The same codes in panels give the same bounds, but for their rounding to float32.
void check_panels(const Matrix& arms, const Vector& theta) {
  const Index n = arms.rows(), panels = (n + code_panel - 1) / code_panel;
  const Codes codes = Codes::in_panels(arms);
  const MeanBound bound(codes, theta.data());
  Floats bounds(panels, code_panel);
  Vector tops(panels);
  bound.of_panels({0, 1}, bounds.data(), tops.data());
  bound.of_panels({1, panels}, &bounds(1, 0), &tops[1]);
  CHECK(tops == bounds.rowwise().maxCoeff().cast<double>());
  const Vector means = arms * theta, by_rows = means + excess(arms, Codes(arms), theta);
  for (Index i = 0; i < bounds.size(); ++i) {
    const Index row = std::min(i, n - 1);
    const double expected = bound.floor_for(by_rows[row]);
    CHECK(bounds.data()[i] >= bound.floor_for(means[row]));
    CHECK(std::abs(bounds.data()[i] - expected) <= 1e-6 * std::abs(expected) + codes.scales[row]);
  }
}

TEST_CASE("codes in panels bound the means") {
  for (const Index d : {1, 2, 5, 16, 23}) {
    Matrix arms = sphere(333, d).array().rowwise() * (4 * normals(1, d)).array().exp().row(0);
    arms.row(7) *= 1e4;
    arms.row(8).setZero();
    for (const double size : {1e-90, 1.0, 1e90}) check_panels(arms, size * normals(d, 1));
    check_panels((0.01 * sphere(64, d)).rowwise() + sphere(1, d).row(0), normals(d, 1));
    check_panels(127 * normals(70, d).cwiseSign(), Vector::Ones(d));
  }
}

TEST_CASE("codes bound the means") {
  for (const Index d : {24, 31, 50, 128, 700}) {
    const Eigen::RowVectorXd sizes = (4 * normals(1, d)).array().exp();
    Matrix arms = sphere(d < 100 ? 2100 : 150, d).array().rowwise() * sizes.array();
    arms.row(7) *= 1e4;
    arms.row(8).setZero();
    const Codes codes(arms);
    const Vector columns = Eigen::VectorXf::Map(codes.columns.data(), d).cast<double>();
    const Vector even = sphere(1, d).cwiseQuotient(sizes).transpose();
    CHECK(excess(arms, codes, even).tail(100).mean() < 0.05);
    excess(arms, codes, Vector::Zero(d));
    excess(arms, codes, 1e-200 * even);

    // The θ that points along a row's own error is the worst for it.
    double nearest = 1;
    for (Index i = 9; i < arms.rows(); ++i) {
      const auto integers = Eigen::VectorX<std::int8_t>::Map(&codes.integers[i * d], d);
      const Vector error =
          arms.row(i).transpose().cwiseProduct(columns) / codes.scales[i] - integers.cast<double>();
      if (error.norm() < 0.97 * codes.error) continue;
      const Vector theta = error.cwiseProduct(columns);
      nearest = std::min(nearest,
                         excess(arms, codes, theta)[i] / (codes.scales[i] * error.squaredNorm()));
    }
    CHECK(nearest < 0.05);
  }
}

TEST_CASE("the codes of crowded rows are of their differences") {
  for (const double spread : {0.2, 1e-13}) {
    const Matrix arms = (spread * sphere(2000, 64)).rowwise() + sphere(1, 64).row(0);
    const Codes codes(arms);
    CHECK(excess(arms, codes, arms.row(0).transpose()).mean() < 0.003);
  }
  // These rows equal their origin, so that nothing but the rounding of the means is left.
  Codes codes(Matrix(Matrix::Zero(70, 64)));
  Eigen::VectorXf::Map(codes.origin.data(), 64) = sphere(1, 64).row(0).cast<float>();
  const Matrix arms =
      Eigen::RowVectorXf::Map(codes.origin.data(), 64).cast<double>().replicate(70, 1);
  for (int trial = 0; trial < 50; ++trial) excess(arms, codes, normals(64, 1));
}

// Rows of ±127 have exact codes, which leaves the rounding of θ and the range of the sums.
TEST_CASE("sixteen bits bound theta") {
  for (const Index d : {24, 516, 517, 8192}) {
    Matrix arms = Matrix::Constant(70, d, 127);
    arms.bottomRows(35) *= -1;
    const Codes codes(arms);
    CHECK(excess(arms, codes, Vector::Ones(d)).maxCoeff() < 0.01 * 127 * static_cast<double>(d));
    Vector theta = Vector::Constant(d, 0.49 / 32767);
    theta[0] = 1;
    excess(arms, codes, theta);
  }
}

// With θ as badly rounded as it can be, no slack is left for the float32 that made the codes.
TEST_CASE("the rounding of the codes is allowed for") {
  Vector theta = Vector::Constant(516, 32766.49999 / 32767);
  theta[0] = 1;
  for (int trial = 0; trial < 300; ++trial) {
    const Matrix arms = Matrix::Constant(3, 516, std::exp(normals(1, 1)(0)));
    excess(arms, Codes(arms), theta);
  }
}

// An estimator with bounds on the widths of some arms.
class Tracked {
 public:
  explicit Tracked(const MatrixView& arms)
      : set(arms),
        estimator(std::make_shared<Prior>(arms.cols, 1)),
        gains_(std::make_shared<Gains>(arms.cols)),
        widths_(*set.catalogue()->segments[0], estimator, 1, gains_) {
    estimator.send_gains_to(gains_);
  }

  void learn(Index rows, double weight = 1) {
    for (Index i = 0; i < rows; ++i) {
      const VectorView x = set[random_.below(set.size())];
      estimator.rotate(x, 0, weight);
      estimator.count(row_totals(Batch::of_row(x, 0, weight), 0, "x"));
    }
  }

  // Tightens the bounds of one row in `every`, and checks that all the bounds hold. It returns the
  // largest share by which a tightened one exceeds its width.
  double verify(Index every) {
    gains_->follow(estimator.movement().steps);
    estimator.send_gains_to(gains_);
    widths_.follow(estimator);
    std::vector<std::uint32_t> picks;
    for (Index i = 0; i < set.size(); i += every) picks.push_back(i);
    Span<std::uint32_t> rows(picks);
    widths_.tighten(rows, estimator);
    double loosest = 0;
    for (Index i = 0; i < set.size(); ++i) {
      const double* model = estimator.model();
      double mean = 0;
      double width = 0;
      kernels().score({&model, 1}, {set.features(), i, 1}, {&mean, &width});
      CHECK(width <= widths_[i] + widths_.slack());
      if (i % every == 0) loosest = std::max(loosest, widths_[i] / width - 1);
    }
    return loosest;
  }

  const ArmSet set;
  Estimator estimator;

 private:
  Random random_;
  std::shared_ptr<Gains> gains_;
  Widths widths_;
};

TEST_CASE("gains bound the widths") {
  for (const Index d : {48, 77}) {
    const Matrix arms = sphere(101, d);
    const Floats floats = arms.cast<float>();
    for (const MatrixView& view : {MatrixView(arms), MatrixView(floats)}) {
      Tracked tracked(view);
      for (Index t = 0; t < 90; ++t) {  // several times round the ring, with rows of every age
        tracked.learn(t % 7, t % 5 == 0 ? 0.1 : 3);
        CHECK(tracked.verify(1 + t % 6) < 0.01);
      }
    }
  }
}

// A large common part makes the overlaps small differences of large products.
TEST_CASE("float32 rounding is allowed for") {
  for (const double offset : {1.0, 100.0, 1e4}) {
    const Matrix arms = sphere(64, 64).rowwise() + offset * sphere(1, 64).row(0);
    Tracked tracked(arms);
    for (Index t = 0; t < 20; ++t) {
      tracked.learn(t % 4 == 3 ? 40 : 1 + t % 3);  // 40 are too many to catch up
      tracked.verify(1);
    }
  }
}

TEST_CASE("old widths are bounded afresh") {
  for (const Index d : {24, 29, 48, 67}) {
    Tracked tracked(sphere(101, d));
    tracked.learn(d);
    counts = {};
    CHECK(tracked.verify(1) < 1e-3);
    CHECK(counts.rough == 101);
  }
}

TEST_CASE("steps that were not recorded are not made up") {
  Tracked tracked(sphere(64, 48));
  tracked.learn(10);
  tracked.verify(1);
  tracked.estimator = Estimator(tracked.estimator);
  tracked.learn(3, 1e-6);
  tracked.verify(2);
  tracked.learn(1, 1e-6);
  CHECK(tracked.verify(1) < 1e-3);
}

// The axes are eigenvectors of V, for which the bound is exact.
TEST_CASE("forgetting widens just enough") {
  for (const double keep : {0.999, 0.5, 1e-3}) {
    Tracked tracked(Matrix(Matrix::Identity(48, 48)));
    tracked.learn(40, 2);
    tracked.verify(1);
    tracked.estimator.forget(keep);
    tracked.estimator.forget(0.9);
    CHECK(tracked.verify(1) < 1e-3);
  }
}

// The other's factor is inverted, and a prior is taken out. Both round, as did its own updates.
TEST_CASE("merging widens by its rounding") {
  Tracked blank(sphere(64, 48));
  Totals totals;
  totals.rows = 1e6;
  totals.features = totals.weight = 1e-9;
  const Vector rounded_up = Vector::Map(blank.estimator.model(), model_size(48)) * (1 + 1e-8);
  blank.estimator.merge({std::make_shared<Prior>(blank.estimator.prior()), rounded_up, totals});
  blank.verify(1);

  for (const double weight : {1.0, 1e6, 1e12}) {
    Matrix arms = sphere(64, 48);
    Tracked tracked(arms);
    Tracked other(Matrix(arms.topRows(32)));
    other.learn(20, weight);
    tracked.verify(1);
    tracked.estimator.merge(other.estimator);
    CHECK(tracked.estimator.movement().growth > 1);
    tracked.verify(1);
  }
}

TEST_CASE("a blank model has the same bits in linear time") {
  for (const Index d : {3, 20, 50}) {
    const Matrix arms = normals(96, d);
    const Estimator blank(std::make_shared<Prior>(d, 0.37));
    const double* model = blank.model();
    Matrix results(4, arms.rows());
    kernels().score({&model, 1}, {arms, 0, 96}, {&results(0, 0), &results(1, 0)});
    kernels().score({&model, 1}, {arms, 0, 96}, {&results(2, 0), &results(3, 0), 0, true});
    CHECK(blank.is_blank());
    CHECK(results.topRows(2) == results.bottomRows(2));
  }
}

}  // namespace
