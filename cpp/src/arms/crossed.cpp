#include "linucb/crossed.hpp"

#include "base/errors.hpp"
#include "base/sparse.hpp"

namespace linucb {

using namespace detail;

Crossed::Crossed(const VectorView& user, const Arms& items) : arms_(items) {
  if (items.is_crossed()) fail("items must not be crossed already");
  require_positive("the length of user", user.size);
  arms_.user = user;
}

std::vector<double> Crossed::operator[](Index i) const {
  require_between<Index>("a row number", i, 0, size() - 1);
  const RowReader rows(arms_.matrix);
  const VectorView item = arms_.set != nullptr ? (*arms_.set)[i] : rows(i);
  std::vector<double> row(dim());
  for (Index j = 0; j < arms_.user.size; ++j) {
    for (Index k = 0; k < item.size; ++k) row[j * item.size + k] = arms_.user[j] * item[k];
  }
  return row;
}

}  // namespace linucb
