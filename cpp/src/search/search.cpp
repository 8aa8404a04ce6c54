#include "search/search.hpp"

#include <algorithm>
#include <cmath>

#include "score/mask.hpp"
#include "search/catalogue/shortlists.hpp"

namespace linucb::detail {
namespace {

using namespace shortlisting;

// The shortlists for one catalogue, with a budget in units of one scan. Each call adds a scan to it
// and takes off its own cost. Once it is negative, calls scan until it has recovered. So over any
// run the shortlists cost at most the first budget, plus about 3% more than scans.
//
// Where few arms are available, the rival is a scan of those alone. `debt` is what the shortlists
// have cost beyond that, again in full scans. Such scans repay it, and then they are tried again.
struct BudgetedShortlists {
  std::weak_ptr<const Catalogue> owner;
  std::unique_ptr<Shortlists> lists;
  Index last_call = 0;
  Index scans_due = warm_up;
  double scan_cost = 0;
  double budget = first_budget;
  double debt = 1;

  // Returns the cycles spent.
  double rank(const Catalogue& catalogue, const Objective& objective, Ranking& ranking) {
    std::unique_ptr<Shortlists> own = std::move(lists);  // so that an exception discards them
    if (!own) own = std::make_unique<Shortlists>(catalogue, *objective.estimator, objective.radius);
    const double cycles = own->rank(*objective.estimator, objective.radius, ranking);
    lists = std::move(own);
    return cycles;
  }

  void charge(double cycles) {
    budget = std::min(first_budget, budget + 1 - cycles / scan_cost);
    if (budget >= 0) return;
    scans_due = static_cast<Index>(std::min((later_budget - budget) / recovery, max_scans_due));
    budget = later_budget;
    debt = std::max(debt, 1.0);
    lists.reset();
  }
};

// Whether shortlists could beat a scan, and no score could overflow.
bool suits_shortlists(const ArmSet& set, Index k) {
  return static_cast<double>(set.size()) * score_cost(set.dim()) > min_scan &&
         set.size() >= min_arms && k <= std::min(max_k, set.size() / ratio) &&
         set.catalogue()->max_norm < limit::safe_norm;
}

// How many arms are available, if it is right and faster to score those alone; and else −1.
Index count_to_list(const RowScorer& scorer, const ArmSet* set, const Ranking& ranking) {
  const Span<const bool> mask = ranking.allowed().mask();
  if (mask.data == nullptr) return -1;
  if (set != nullptr)
    return set->catalogue()->max_norm < limit::safe_norm ? count_if_few(mask) : -1;
  if (scorer.cost() < screening::min_gain * safety_cost(scorer.arms)) return -1;
  const Index count = count_if_few(mask);
  return count >= 0 && are_safe(scorer.arms) ? count : -1;
}

}  // namespace

// One model's shortlists, for the catalogues that it has met lately.
class Search::Catalogues {
 public:
  // Null if all the places are in use, so that many sets in turn are scanned and not each rebuilt.
  BudgetedShortlists* find(const std::shared_ptr<const Catalogue>& catalogue) {
    ++calls_;
    const auto owned = [&](const BudgetedShortlists& entry) {
      return !entry.owner.owner_before(catalogue) && !catalogue.owner_before(entry.owner);
    };
    auto found = std::find_if(entries_.begin(), entries_.end(), owned);
    if (found == entries_.end()) {
      const auto stale = [&](const BudgetedShortlists& entry) {
        return entry.owner.expired() || calls_ - entry.last_call > idle_calls;
      };
      entries_.erase(std::remove_if(entries_.begin(), entries_.end(), stale), entries_.end());
      if (length(entries_) == max_sets) return nullptr;
      found = entries_.emplace(entries_.end());
      found->owner = catalogue;
    }
    found->last_call = calls_;
    return &*found;
  }

  void invalidate() {
    for (BudgetedShortlists& entry : entries_) {
      entry.lists.reset();
      entry.debt = std::max(entry.debt, 1.0);
      entry.scans_due = std::max(entry.scans_due, warm_up);
    }
  }

 private:
  std::vector<BudgetedShortlists> entries_;
  Index calls_ = 0;
};

Search::Search() = default;
Search::Search(const Search& other)
    : epoch_(other.epoch_), bounds_(other.bounds_), catalogues_(bounds_.size()) {}
Search::Search(Search&& other) noexcept = default;
Search& Search::operator=(Search&& other) noexcept = default;
Search::~Search() = default;

void Search::rank(Index model, const Objective& objective, const Arms& arms, Ranking& ranking) {
  BudgetedShortlists* entry = nullptr;
  if (objective.estimator != nullptr && arms.set != nullptr &&
      suits_shortlists(*arms.set, ranking.capacity())) {
    if (!catalogues_[model]) catalogues_[model] = std::make_unique<Catalogues>();
    entry = catalogues_[model]->find(arms.set->catalogue());
  }
  const RowScorer scorer = objective.scorer(arms.matrix);
  if (const Index few = count_to_list(scorer, arms.set, ranking); few >= 0) {
    const double share = static_cast<double>(few) / static_cast<double>(scorer.size());
    if (entry != nullptr && entry->debt <= 0) {
      const double scans = entry->rank(*arms.set->catalogue(), objective, ranking) *
                           threads_to_score(scorer) /
                           (static_cast<double>(scorer.size()) * scorer.cost());
      entry->debt = std::max(-1.0, entry->debt + scans - share);
      return;
    }
    const Listed listed(ranking.allowed().mask(), few);
    scan(ListedRowScorer{scorer, listed.positions()}, ranking, listed.positions().data);
    if (entry != nullptr) entry->debt -= listing::repayment * share;
  } else if (entry == nullptr) {
    screen_rows(objective, arms.matrix, bounds_[model], ranking);
  } else if (entry->scans_due > 0) {
    entry->scan_cost = screen_rows(objective, arms.matrix, bounds_[model], ranking);
    --entry->scans_due;
  } else {
    entry->charge(entry->rank(*arms.set->catalogue(), objective, ranking));
  }
}

void Search::rank(const PerArmScorer& scorer, Ranking& ranking) {
  if (scorer.subset != nullptr) return scan(scorer, ranking, scorer.subset->positions.data);
  if (scorer.contexts.count > 1) return scan(scorer, ranking);
  // Every other pass runs backwards, and so starts on the models that are still in the cache.
  backwards_ = !backwards_;
  screen_models(scorer, bounds_, backwards_, ranking);
}

void Search::catch_up(const ModelBank& models, const NormBound& start) {
  catalogues_.resize(models.size());
  bounds_.resize(models.size(), start);
  if (std::exchange(epoch_, models.epoch()) == models.epoch()) return;
  std::fill(bounds_.begin(), bounds_.end(), NormBound());
  for (const auto& catalogues : catalogues_) {
    if (catalogues) catalogues->invalidate();
  }
}

void Search::erase(Span<const Index> models) noexcept {
  erase_at(bounds_, models);
  erase_at(catalogues_, models);
}

}  // namespace linucb::detail
