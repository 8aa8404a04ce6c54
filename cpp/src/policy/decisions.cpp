#include "policy/decisions.hpp"

#include "score/contraction.hpp"
#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {

void Decisions::require_crossed(Index dim) const {
  if (arms_.dim() != dim) {
    fail("arms must have ", dim, " features, got ", arms_.dim(), ": the user's ", arms_.user.size,
         " times the items' ", arms_.matrix.cols);
  }
  if (stacked_) fail("crossed arms cannot be stacked");
  Contraction::require_user(arms_.user);
}

void Decisions::split_stack() {
  const Index rows = arms_.matrix.rows;
  if (arms_.set != nullptr && arms_.set->catalogue()->has_changed()) {
    fail("stacked arms must be a matrix, or a set that has no added or retired rows");
  }
  arms_each_ = size_ > 0 ? rows / size_ : 0;
  if (arms_each_ * size_ != rows) {
    fail("arms must stack ", size_, " matrices of one size, got ", rows, " rows");
  }
}

}  // namespace linucb::detail
