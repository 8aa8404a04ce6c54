#include "linucb/arm_set.hpp"

#include "arms/catalogue.hpp"

namespace linucb {

using namespace detail;

ArmSet::ArmSet(const MatrixView& features) : ArmSet(Catalogue::of(features)) {}

ArmSet::ArmSet(std::shared_ptr<const Catalogue> catalogue)
    : catalogue_(std::move(catalogue)),
      matrix_(catalogue_->is_contiguous() ? catalogue_->segments[0]->rows
                                          : MatrixView({}, catalogue_->size(), catalogue_->dim())) {
}

VectorView ArmSet::operator[](Index i) const { return catalogue_->row_at(i); }

const MatrixView& ArmSet::features() const { return catalogue_->features(); }

ArmSet ArmSet::extended(const MatrixView& features) const {
  const bool adds_nothing = features.rows == 0 && features.cols == dim();
  return adds_nothing ? *this : ArmSet(catalogue_->extended(features));
}

ArmSet ArmSet::without(Span<const Index> rows) const {
  return rows.size == 0 ? *this : ArmSet(catalogue_->without(rows));
}

std::vector<Index> ArmSet::retired() const {
  const bool has_any = catalogue_->retired && !catalogue_->has_ids();
  return has_any ? catalogue_->retired->list() : std::vector<Index>();
}

}  // namespace linucb
