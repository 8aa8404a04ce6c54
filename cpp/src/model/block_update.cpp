#include "model/block_update.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads.hpp"
#include "kernels/costs.hpp"
#include "model/panels.hpp"

namespace linucb::detail {
namespace {

// Calls body(rows) on tiles that cover n rows. Each costs about as much as scoring its rows does.
template <class Body>
void for_tiles(Index n, const Body& body) {
  parallel_for((n + widest_tile - 1) / widest_tile, widest_tile * score_cost(n), [&](Index tile) {
    body(Range{tile * widest_tile, std::min(n, (tile + 1) * widest_tile)});
  });
}

// The steps of one block update. They work in three n × n matrices, where n is d padded.
class BlockUpdate {
 public:
  BlockUpdate(const double* model, Index d, const Moments& moments)
      : d_(d), n_(padded(d)), gram_(moments.gram()) {
    for (Index j = 0; j < n_; ++j) sizes_[j] = moments.size(j);
    copy_factor(model, d, w_);
    mirror(gram_);
  }

  // out −= Gθ.
  void subtract_product(const double* theta, double* out) const {
    for (Index top = 0; top < n_; top += panel) {
      const auto rows = panel_of(gram_, top).leftCols(d_);
      Column::Map(out + top) -= rows.lazyProduct(Eigen::VectorXd::Map(theta, d_));
    }
  }

  // In turn: work = WG, in its lower triangle; gram = S = I + work·Wᵀ; gram = C, the Cholesky
  // factor of S; and work = WᵀC⁻ᵀ, the transpose of the new W. False if S has no factor.
  bool transform() {
    const Kernels& kernel = kernels();
    for_tiles(n_, [&](Range rows) {
      for (Index j = 0; j < rows.end; j += panel) {
        kernel.multiply(work_, rows, j, 1, w_, gram_, {0, rows.end});
      }
    });
    const Panels& s = gram_;
    for_tiles(n_, [&](Range rows) {
      std::fill_n(&s(rows.begin, 0), (rows.end - rows.begin) * n_, 0.0);
      for (Index j = 0; j < rows.end; j += panel) {
        kernel.multiply(s, {std::max(j, rows.begin), rows.end}, j, 1, work_, w_, {0, j + panel});
      }
      for (Index i = rows.begin; i < rows.end; ++i) s(i, i) += 1;
    });
    if (!factorise(s)) return false;
    for_tiles(n_, [&](Range rows) {
      for (Index j = rows.begin; j < n_; j += panel) {
        for (Index i = rows.begin; i < rows.end; i += panel) {
          block(work_, i, j) = block(w_, j, i).transpose();
        }
      }
      divide(work_, rows, rows.begin, s);
    });
    return true;
  }

  // Σᵢⱼ Wᵢⱼ²Gⱼⱼ, or nothing if rounding errors are inflated too much. Feature i inflates the errors
  // of S by Σⱼ Wᵢⱼ²Gⱼⱼ/Cᵢᵢ², and those of G by Gᵢᵢ(V⁻¹)ᵢᵢ, with the old W and the new V.
  std::optional<double> whitened_size() const {
    double total = 0;
    for (Index top = 0; top < n_; top += panel) {
      Column terms = Column::Zero();
      Column variances = Column::Zero();
      for (Index j = 0; j < top + panel; ++j)
        terms += Column::Map(&w_(top, j)).cwiseAbs2() * sizes_[j];
      for (Index j = top; j < n_; ++j) variances += Column::Map(&work_(top, j)).cwiseAbs2();
      const Column of_s = terms.cwiseQuotient(block(gram_, top, top).diagonal().cwiseAbs2());
      const Column of_g = variances.cwiseProduct(Column::Map(&sizes_[top]));
      if (!((of_s + of_g).array() <= limit::max_block_inflation).all()) return std::nullopt;
      total += terms.sum();
    }
    return total;
  }

  // Writes the new W.
  void write(double* model) const {
    for (Index top = 0; top < n_; top += panel) {
      for (Index j = 0; j <= top; j += panel) {
        const Block part = block(work_, j, top).transpose();
        std::copy_n(part.data(), std::min(panel, d_ - j) * panel, model + entry(d_, top, j));
      }
    }
  }

 private:
  Index d_, n_;
  Panels gram_;
  Scratch<> sizes_{n_};
  ScratchPanels w_{n_, n_}, work_{n_, n_};
};

}  // namespace

// The computed CCᵀ is S + E, where |Eᵢₖ| ≤ γsᵢsₖ with sᵢ = 1 + Σⱼ|Wᵢⱼ|√Gⱼⱼ, and γ is ε times the
// terms of the sums. Since S ⪰ I, no width rises by a share above ‖E‖₂ ≤ γΣsᵢ², to first order.
std::optional<double> update_factor(double* model, Index d, Moments& moments) {
  BlockUpdate update(model, d, moments);
  update.subtract_product(model, moments.sums());
  const std::optional<double> size = update.transform() ? update.whitened_size() : std::nullopt;
  if (!size) return std::nullopt;
  update.write(model);
  const double gamma =
      static_cast<double>(moments.terms() + 4 * d) * std::numeric_limits<double>::epsilon();
  return 2 * gamma * static_cast<double>(d) * (1 + *size);
}

}  // namespace linucb::detail
