#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

// Writes the rows' centre, which is the point p of a LinearBound: about the mean of x/‖x‖ over a
// sample. The centre is 0 if a bound at it would save too few scores. It returns a typical ‖x‖, the
// sample's upper quartile. The rows must be dense, and there must be at least one.
double find_centre(const MatrixView& rows, double* centre);

}  // namespace linucb::detail
