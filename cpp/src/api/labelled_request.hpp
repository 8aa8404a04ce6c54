// The arguments that name arms or members, as a caller gave them. Each has room for the positions
// that it stands for, which can be found only under the policy's lock.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/interrupt.hpp"
#include "linucb/labels.hpp"
#include "policy/request.hpp"

namespace linucb::detail {

// Labels or IDs, or the numbers of members or rows.
struct LabelList {
  std::vector<Index> integers;  // the labels, if all fit in an Index
  std::vector<Label> mixed;     // the labels, if any is a string or a LargeInteger
  std::vector<Index> positions{};

  Index size() const { return length(integers) + length(mixed); }
  // Returns use(label number i).
  template <class Use>
  auto visit(Index i, const Use& use) const {
    return mixed.empty() ? use(Label(std::int64_t{integers[i]})) : use(mixed[i]);
  }
  template <class Use>
  void for_each(const Use& use) const {
    for (Index i = 0; i < size(); ++i) {
      poll_at_row(i);
      visit(i, use);
    }
  }
};

// The arms of `among` or `exclude`: one list, or with `starts` one for each decision, as in Filter.
struct LabelLists {
  LabelList labels;
  std::vector<Index> starts{};
  bool are_positions = false;  // whether the arms are given by position, though they have labels
  std::vector<Index> kept_starts{};  // the starts of the lists once unknown IDs have been dropped
};

// The offsets of some arms. Any other arm has 0.
struct LabelledOffsets {
  std::vector<std::pair<Label, double>> given;
  std::vector<Index> positions;  // sorted
  std::vector<double> values;    // in the order of `positions`
};

// The members or named arms that a call is for: one for all its rows, or one for each row.
struct ModelNames {
  std::optional<Label> one;
  std::optional<LabelList> each;
};

// A Request whose members, `among`, `exclude`, `fill` and offsets by label are yet to be filled in.
struct LabelledRequest {
  Request request;
  ModelNames members;
  std::optional<LabelLists> among, exclude;  // for `score`, `among` lists the named arms to score
  std::optional<LabelledOffsets> offset;
  std::optional<Label> fill;
};

}  // namespace linucb::detail
