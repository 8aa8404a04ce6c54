// What a bank has tuned, as the one array `tuning` of a State. docs/format.md gives its layout.
#include <algorithm>
#include <utility>

#include "model/bank.hpp"
#include "model/tuning/self_tuning.hpp"

namespace linucb::detail {
namespace {

void append(const Summary& summary, Index dim, std::vector<double>& out) {
  const Summary whole = summary ? summary : Summary(dim);
  out.insert(out.end(), whole.saved().begin(), whole.saved().end());
}

// Takes the parts of a saved tuning in turn. Each call throws if its part is missing or impossible.
class Reader {
 public:
  explicit Reader(Span<const double> saved) : left_(saved) {}

  double number(double most) {
    const double value = take(1)[0];
    if (!(value >= 0 && value <= most)) fail("impossible state: its tuning holds ", Shown{value});
    return value;
  }
  Summary summary(Index dim) { return Summary(take(Summary::saved_size(dim))); }
  SharedPrior fit(Index dim) { return prior_of(Fit::load(take(Fit::saved_size(dim)), dim)); }
  void finish() const { require(left_.size == 0); }

 private:
  static void require(bool fits) {
    if (fits) return;
    fail(
        "impossible state: it is not tuned as this policy is; the state of a textbook policy needs "
        "one with the same settings, such as alpha=1");
  }
  Span<const double> take(Index count) {
    require(count <= left_.size);
    return {std::exchange(left_, {left_.data + count, left_.size - count}).data, count};
  }

  Span<const double> left_;
};

}  // namespace

void ModelBank::save_tuning(Span<const Index> models, std::vector<double>& out) const {
  if (!tuning_) return;
  if (!tuning_.is_self_tuned()) {
    if (tuning_.is_pooled) out.push_back(prior().doublings());
    for (const Index i : models) {
      if (!tuning_.is_pooled) out.push_back(prior(i).doublings());
    }
    if (std::count(out.begin(), out.end(), 0) == length(out)) out = {};  // no bound has risen
    return;
  }
  out.push_back(pooled_rows_);
  if (tuning_.is_pooled) prior().fit()->save(out);
  for (const Index i : models) {
    if (totals(i).rows == 0) continue;
    append((*this)[i].summary(), dim(), out);
    if (!tuning_.is_pooled) prior(i).fit()->save(out);
  }
  if (!coupling_) return;
  append(coupling_->shared.summary(), shared_dim(), out);
  coupling_->shared.prior().fit()->save(out);
  out.push_back(coupling_->unexplained);
}

void ModelBank::load_tuning(Span<const double> saved) {
  Reader reader(saved);
  const bool is_self_tuned = tuning_.is_self_tuned();
  if (!tuning_ || (!is_self_tuned && saved.size == 0)) return reader.finish();
  const auto read_prior = [&] {
    if (is_self_tuned) return reader.fit(dim());
    const auto doublings = static_cast<int>(reader.number(limit::max_doublings));
    return doublings > 0 ? tuning_.raised(*first_prior_, doublings) : first_prior_;
  };
  if (is_self_tuned) pooled_rows_ = reader.number(limit::max_total);
  if (tuning_.is_pooled) storage_.set_prior(read_prior());
  for (Estimator& model : storage_.estimators) {
    const bool is_saved = !is_self_tuned || model.totals().rows > 0;
    if (is_self_tuned && is_saved) model.load(reader.summary(dim()));
    model.adopt(!tuning_.is_pooled && is_saved ? read_prior() : storage_.prior());
  }
  if (coupling_) {
    coupling_->shared.load(reader.summary(shared_dim()));
    coupling_->shared.adopt(reader.fit(shared_dim()));
    coupling_->unexplained = reader.number(limit::max_ratio);
    coupling_->centre_on(prior());
  }
  reader.finish();
}

}  // namespace linucb::detail
