#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

// Writes the mean of x/‖x‖ over a sample of the rows, at which a LinearBound is to touch the
// scores. It is 0 if it would spare too few of these rows a score. The rows are dense, and there is
// at least one. Returns a typical ‖x‖: the sample's upper quartile.
double find_centre(const MatrixView& rows, double* centre);

}  // namespace linucb::detail
