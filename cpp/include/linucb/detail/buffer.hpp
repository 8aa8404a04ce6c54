#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace linucb::detail {

// Storage that starts on a cache line; a large block asks for huge pages.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block, std::size_t bytes) noexcept;

template <class T>
struct Aligned {
  using value_type = T;

  Aligned() = default;
  template <class U>
  Aligned(const Aligned<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(allocate_aligned(n * sizeof(T))); }
  void deallocate(T* block, std::size_t n) noexcept {
    free_aligned(static_cast<void*>(block), n * sizeof(T));
  }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const Aligned& /*other*/) const { return true; }
  bool operator!=(const Aligned& /*other*/) const { return false; }
};

// An aligned vector. `resize(n)` leaves the new elements uninitialised.
template <class T>
using Buffer = std::vector<T, Aligned<T>>;

}  // namespace linucb::detail
