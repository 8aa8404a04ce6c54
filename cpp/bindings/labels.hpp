// Between Python's strings and integers and the positions of arms.
#pragma once

#include <vector>

#include "arrays.hpp"
#include "linucb/labels.hpp"

namespace linucb::bindings {

// Whether this is one label and not a collection of them.
bool is_label(handle value);
Label read_label(handle value, const char* name);
std::vector<Label> read_labels(handle values, const char* name);

// Many labels, read with the GIL and looked up without it.
class LabelColumn {
 public:
  LabelColumn(handle values, const char* name, bool ordered = true);

  // Call it once.
  Span<const Index> positions(const Labels& labels);

 private:
  std::vector<Label> distinct_;
  std::vector<Index> codes_;  // into distinct_; or, if that is empty, the integer labels themselves
};

// Refuses a mask whose pandas labels are the arms in another order.
void require_order(const Names& given, const Labels& labels);

object to_python(const Label& label);
// int64 if all the labels are integers, str if all are strings, else object.
object label_array(const std::vector<Label>& labels, std::vector<Index> positions,
                   const Shape& shape);

}  // namespace linucb::bindings
