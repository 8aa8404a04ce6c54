#include "policy/decisions.hpp"

#include "search/catalogue/catalogue.hpp"

namespace linucb::detail {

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
