#pragma once

#include <vector>

#include "linucb/arm_set.hpp"

namespace linucb {

// The arms user ⊗ item, one for each item, which a policy scores without forming them. Feature
// j·q + k of a row is user[j]·item[k], for items with q features. It borrows both arguments, and
// can be passed wherever a call takes Arms.
class Crossed {
 public:
  Crossed(const VectorView& user, const Arms& items);

  Index size() const { return arms_.matrix.rows; }
  Index dim() const { return arms_.dim(); }
  // The features of arm i, such as to pass to `update`.
  std::vector<double> operator[](Index i) const;
  operator const Arms&() const { return arms_; }

 private:
  Arms arms_;
};

}  // namespace linucb
