#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

// The bytes of search state that all the policies of the process hold.
Index cache_bytes();
// Whether the budget has room for this many more bytes. If it has been lowered below cache_bytes(),
// it has no room even for 0.
bool budget_has_room(double bytes);

// Holds part of the budget while it lives. It throws std::bad_alloc if there is no room.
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
