#include "results.hpp"

#include <array>

namespace linucb::bindings {
namespace {

using Of = LabelKinds::Array::Of;

// The dtypes of short strings, by width, since NumPy is slow to parse their names.
std::array<handle, 65> string_types;

py::dtype parsed_string_type(Index width) { return py::dtype("U" + std::to_string(width)); }

py::dtype string_type(Index width) {
  if (width >= length(string_types)) return parsed_string_type(width);
  return py::reinterpret_borrow<py::dtype>(string_types[width]);
}

// The table's labels as an array. Strings are written straight into it, since NumPy would take as
// long to convert ten of them as a search takes to find them.
py::array array_of(const LabelTable& table, std::vector<Index> shape) {
  const auto [of, width] = table.array;
  if (of != Of::strings) {
    const object array = py::module_::import("numpy").attr("array");
    return array(table.labels, of == Of::uint64 ? "u8" : "O").attr("reshape")(shape);
  }
  py::array strings(string_type(width), std::move(shape));
  auto* out = static_cast<Py_UCS4*>(strings.mutable_data());
  std::fill_n(out, strings.size() * width, 0);
  for (const Label& label : table.labels) {
    const auto& text = std::get<std::string>(label);
    if (std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 128; })) {
      std::copy(text.begin(), text.end(), out);
    } else if (PyUnicode_AsUCS4(py::str(text).ptr(), out, width, 0) == nullptr) {
      throw py::error_already_set();
    }
    out += width;
  }
  return strings;
}

}  // namespace

void prepare_results() {
  for (Index width = 1; width < length(string_types); ++width) {
    string_types[width] = parsed_string_type(width).release();
  }
}

object to_python(Output<Index>& arms, const std::optional<LabelTable>& table) {
  if (!table) return to_python(arms);
  if (arms.axes.ndim == 0) return py::cast(table->labels[0]);
  if (!table->is_of_all_arms) return array_of(*table, shape_of(arms.axes));
  return array_of(*table, {length(table->labels)}).attr("take")(to_python(arms));
}

}  // namespace linucb::bindings
