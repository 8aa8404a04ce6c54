#include "labels.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include "columns.hpp"

namespace linucb::bindings {
namespace {

// Arrays and Series become lists of plain Python objects, which are far quicker to read.
object items_of(handle values, const char* name) {
  if (is_label(values) || PyBytes_Check(values.ptr())) {
    throw py::type_error(std::string(name) + " must be a collection of labels, got " +
                         type_name(values));
  }
  require_flat(values, name);
  if (py::hasattr(values, "tolist")) return values.attr("tolist")();
  return py::reinterpret_borrow<object>(values);
}

}  // namespace

bool is_label(handle value) {
  if (PyLong_Check(value.ptr()) || PyUnicode_Check(value.ptr())) return true;
  if (py::isinstance<py::array>(value)) return py::reinterpret_borrow<py::array>(value).ndim() == 0;
  return Py_TYPE(value.ptr())->tp_iter == nullptr;
}

Label read_label(handle value, const char* name) {
  if (PyUnicode_Check(value.ptr())) return std::string(py::reinterpret_borrow<py::str>(value));
  if (PyBool_Check(value.ptr()) || PyIndex_Check(value.ptr()) == 0 || !is_label(value)) {
    throw py::type_error(std::string(name) + ": a label must be a string or an integer, got " +
                         type_name(value));
  }
  return std::int64_t{read_integer(value, name)};
}

std::vector<Label> read_labels(handle values, const char* name) {
  std::vector<Label> labels;
  for (const handle item : items_of(values, name)) labels.push_back(read_label(item, name));
  return labels;
}

LabelColumn::LabelColumn(handle values, const char* name, bool ordered) {
  if (ordered && (PyAnySet_Check(values.ptr()) || PyDict_Check(values.ptr()))) {
    throw py::type_error(std::string(name) + " must hold a label for each row, in order, got " +
                         type_name(values));
  }
  if (py::isinstance<py::array>(values) && !is_label(values) &&
      py::reinterpret_borrow<py::array>(values).dtype().kind() == 'i') {
    codes_ = read_integers(values, name);
    return;
  }
  std::unordered_map<Label, Index> seen;
  for (const handle item : items_of(values, name)) {
    const auto [entry, fresh] = seen.try_emplace(read_label(item, name), seen.size());
    if (fresh) distinct_.push_back(entry->first);
    codes_.push_back(entry->second);
  }
}

Span<const Index> LabelColumn::positions(const Labels& labels) {
  std::vector<Index> known(distinct_.size());
  std::transform(distinct_.begin(), distinct_.end(), known.begin(),
                 [&](const Label& label) { return labels.position(label); });
  for (Index& code : codes_)
    code = known.empty() ? labels.position(std::int64_t{code}) : known[code];
  return codes_;
}

void require_order(const Names& given, const Labels& labels) {
  if (given.empty() || are_default(given)) return;
  Names own;
  for (const Label& label : labels.list()) {
    own.push_back(label.index() == 0 ? std::to_string(std::get<0>(label)) : std::get<1>(label));
  }
  if (is_reordering(given, own)) {
    throw std::invalid_argument(
        "available is labelled with the arms, but not in the order of `arms`");
  }
}

object to_python(const Label& label) { return py::cast(label); }

object label_array(const std::vector<Label>& labels, std::vector<Index> positions,
                   const Shape& shape) {
  const auto is_integer = [](const Label& label) { return label.index() == 0; };
  if (std::all_of(labels.begin(), labels.end(), is_integer)) {
    for (Index& position : positions) position = std::get<std::int64_t>(labels[position]);
    return to_array(std::move(positions), shape);
  }
  const char* dtype = std::any_of(labels.begin(), labels.end(), is_integer) ? "object" : "str";
  const object all = py::module_::import("numpy").attr("array")(labels, dtype);
  return all.attr("take")(to_array(std::move(positions), shape));
}

}  // namespace linucb::bindings
