#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

// The bytes of search state that all the policies of the process hold.
Index cache_bytes();
// Whether the budget has been lowered to less than that.
bool is_over_budget();
bool budget_has_room(double bytes);

// A part of the budget, for its lifetime. If there is no room it throws std::bad_alloc.
class Reservation {
 public:
  explicit Reservation(double bytes);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

 private:
  Index bytes_;
};

}  // namespace linucb::detail
