#include "linucb/detail/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/kernels.hpp"
#include "linucb/detail/norm_bound.hpp"
#include "search/scan.hpp"
#include "search/shortlists.hpp"
#include "threads.hpp"

namespace linucb::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// The shortlists for one catalogue, with an account in units of one scan. Each call earns a scan
// and pays what it spent. An overdraft is worked off by scanning, at 1/32 of a scan a call,
// so over any run the shortlists cost about 3% more than scans, plus the opening credit.
struct Account {
  static constexpr double opening = 24, reopening = 6, interest = 1.0 / 32;
  static constexpr int warm_up = 5;  // scans before building, in case no more calls come

  std::weak_ptr<const Catalogue> owner;
  std::unique_ptr<Shortlists> lists;
  std::int64_t last_call = 0;
  std::int64_t scans_due = warm_up;
  double scan_cost = 0;
  double credit = opening;

  void settle(double spent) {
    credit = std::min(opening, credit + 1 - spent / scan_cost);
    if (credit >= 0) return;
    scans_due = static_cast<std::int64_t>(std::min((reopening - credit) / interest, 1e6));
    credit = reopening;
    lists.reset();
  }
};

// Whether shortlists could beat a scan, and no score could overflow.
bool worth_listing(const ArmSet& set, Index k) {
  return static_cast<double>(set.size()) * score_cost(set.dim()) > 2000 && set.size() >= 64 &&
         k <= std::min<Index>(1024, set.size() / 8) && set.catalogue()->reach < 1e40;
}

}  // namespace

class Search::Cache {
 public:
  // Returns the cycles spent by each thread.
  double scan(const Estimator& estimator, double radius, const MatrixView& arms, Ranking& ranking) {
    const double dense = static_cast<double>(arms.rows) * score_cost(arms.cols);
    const bool needs_bound = radius != 0 && screenable(arms);
    if (needs_bound && std::isinf(bound_.value(estimator))) bound_.spend(estimator, dense);
    const double widest = radius != 0 ? bound_.value(estimator) : 0;
    const double spent = detail::scan({estimator.model(), radius}, arms, widest, ranking);
    if (needs_bound && std::isfinite(widest)) bound_.spend(estimator, spent);
    return spent / threads_for(dense);
  }

  void search(const Estimator& estimator, double radius, const ArmSet& set, Ranking& ranking) {
    Account* account = find(set.catalogue());
    if (account == nullptr) {
      scan(estimator, radius, set.features(), ranking);
    } else if (account->scans_due > 0) {
      account->scan_cost = scan(estimator, radius, set.features(), ranking);
      --account->scans_due;
    } else {
      auto& lists = account->lists;
      if (!lists) lists = std::make_unique<Shortlists>(*set.catalogue(), estimator, radius);
      account->settle(lists->rank(estimator, radius, ranking));
    }
  }

  void invalidate() {
    bound_ = {};
    for (Account& account : accounts_) {
      account.lists.reset();
      account.scans_due = std::max<std::int64_t>(account.scans_due, Account::warm_up);
    }
  }

 private:
  // Null if all the accounts are in use: a rota of many sets is scanned, and not rebuilt in turn.
  Account* find(const std::shared_ptr<const Catalogue>& catalogue) {
    constexpr std::size_t most = 8;
    constexpr std::int64_t idle = 10'000;  // calls
    ++calls_;
    const auto owned = [&](const Account& account) {
      return !account.owner.owner_before(catalogue) && !catalogue.owner_before(account.owner);
    };
    auto found = std::find_if(accounts_.begin(), accounts_.end(), owned);
    if (found == accounts_.end()) {
      const auto stale = [&](const Account& account) {
        return account.owner.expired() || calls_ - account.last_call > idle;
      };
      accounts_.erase(std::remove_if(accounts_.begin(), accounts_.end(), stale), accounts_.end());
      if (accounts_.size() == most) return nullptr;
      found = accounts_.emplace(accounts_.end());
      found->owner = catalogue;
    }
    found->last_call = calls_;
    return &*found;
  }

  NormBound bound_;
  std::vector<Account> accounts_;
  std::int64_t calls_ = 0;
};

Search::Search() = default;
Search::Search(const Search& /*other*/) {}
Search::~Search() = default;

Search& Search::operator=(const Search& other) {
  if (this != &other) clear();
  return *this;
}

void Search::rank(const Estimator& estimator, double radius, const Arms& arms, Ranking& ranking) {
  const bool listed = arms.set != nullptr && worth_listing(*arms.set, ranking.capacity());
  if (!listed && !screenable(arms.matrix)) {
    scan({estimator.model(), radius}, arms.matrix, infinity, ranking);
    return;
  }
  if (!cache_) cache_ = std::make_unique<Cache>();
  if (listed) return cache_->search(estimator, radius, *arms.set, ranking);
  cache_->scan(estimator, radius, arms.matrix, ranking);
}

void Search::invalidate() {
  if (cache_) cache_->invalidate();
}

void Search::clear() { cache_.reset(); }

}  // namespace linucb::detail
