#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "linucb/view.hpp"

namespace linucb::detail {

// The machine's bytes of memory, or the container's limit.
double memory_limit();
// Throws unless `bytes` are within the memory limit. A system that overcommits would grant them,
// and then kill the process.
void require_memory(const char* what, double bytes);
// Whether `bytes` are within the limit, beside all that the process holds now.
bool has_room_for(double bytes);
// rows·each, for sizes that a user chose. In place of overflowing, it gives a size so large that
// the allocation is refused.
inline Index array_size(Index rows, Index each) {
  return static_cast<Index>(
      std::min(static_cast<double>(rows) * static_cast<double>(each), 0x1p57));
}

// Storage that starts on a cache line. A large block must pass `require_memory`.
void* allocate_aligned(std::size_t bytes);
void free_aligned(void* block, std::size_t bytes) noexcept;

// An allocator of aligned storage, which leaves new numbers uninitialised.
template <class T>
struct Aligned {
  using value_type = T;

  Aligned() = default;
  template <class U>
  Aligned(const Aligned<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(allocate_aligned(n * sizeof(T))); }
  void deallocate(T* block, std::size_t n) noexcept { free_aligned(block, n * sizeof(T)); }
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

// One thread's stack of working memory, which its first use allocates.
struct Workspace {
  static Workspace& of_this_thread() {
    thread_local Workspace own;
    return own;
  }

  Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { free_aligned(block, size); }

  static constexpr std::size_t max_scratch = 1U << 20U;      // bytes
  static constexpr std::size_t size = 4 * max_scratch - 64;  // too small for huge pages
  char* block = static_cast<char*>(allocate_aligned(size));
  std::size_t used = 0;
};

// Uninitialised, aligned working memory for one scope. It comes from the thread's Workspace, with
// no allocation, unless it is above `max_scratch` or nested in three others of nearly that size.
template <class T = double>
class Scratch {
 public:
  explicit Scratch(Index count) : bytes_((count * sizeof(T) + 63) / 64 * 64) {
    if (!is_stacked()) {
      data_ = allocate_aligned(bytes_);
      return;
    }
    data_ = workspace_.block + start_;
    workspace_.used += bytes_;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (!is_stacked()) free_aligned(data_, bytes_);
    workspace_.used = start_;
  }

  T* data() const { return static_cast<T*>(data_); }
  T& operator[](Index i) const { return data()[i]; }

 private:
  bool is_stacked() const {
#ifdef __SANITIZE_ADDRESS__
    return false;  // so that an overrun is seen
#else
    return bytes_ <= Workspace::max_scratch && start_ + bytes_ <= Workspace::size;
#endif
  }

  Workspace& workspace_ = Workspace::of_this_thread();
  std::size_t start_ = workspace_.used;
  std::size_t bytes_;
  void* data_;
};

// Up to `room` objects in working memory. They are destroyed in reverse order, so each may hold a
// Scratch of its own.
template <class T>
class ScratchObjects {
 public:
  explicit ScratchObjects(Index room) : space_(room) {}
  ScratchObjects(const ScratchObjects&) = delete;
  ScratchObjects& operator=(const ScratchObjects&) = delete;
  ~ScratchObjects() {
    while (size_ > 0) space_[--size_].~T();
  }

  template <class... Arguments>
  T& add(Arguments&&... arguments) {
    ::new (static_cast<void*>(space_.data() + size_)) T(std::forward<Arguments>(arguments)...);
    return space_[size_++];
  }
  T& operator[](Index i) const { return space_[i]; }

 private:
  Scratch<T> space_;
  Index size_ = 0;
};

template <class Container>
Index length(const Container& items) {
  return static_cast<Index>(items.size());
}

// Grows the capacity as `push_back` would, so that adding this many more cannot fail.
template <class T>
void make_room(std::vector<T>& items, Index more) {
  const std::size_t size = items.size() + more;
  if (size > items.capacity()) items.reserve(std::max(size, 2 * items.size()));
}

// Replaces item i, or appends the item if i is past the end. The vector must have room for it.
template <class T>
void put_or_append(std::vector<T>& items, Index i, T item) noexcept {
  if (i < length(items)) {
    items[i] = std::move(item);
  } else {
    items.push_back(std::move(item));
  }
}

// The numbers from 0 to n − 1 that are not in `some`, in order.
inline std::vector<Index> all_but(Span<const Index> some, Index n) {
  std::vector<bool> is_taken(n);
  for (const Index i : some) {
    if (i < n) is_taken[i] = true;
  }
  std::vector<Index> others;
  for (Index i = 0; i < n; ++i) {
    if (!is_taken[i]) others.push_back(i);
  }
  return others;
}

// Erases the items at these increasing positions in one pass. Those past the end are ignored. A
// vector that is left mostly empty gives its room back, if it can.
template <class T>
void erase_at(std::vector<T>& items, Span<const Index> positions) {
  if (positions.size == 0 || positions[0] >= length(items)) return;
  auto end = items.begin() + positions[0];
  for (Index i = positions[0], next = 0; i < length(items); ++i) {
    if (next < positions.size && positions[next] == i) {
      ++next;
    } else {
      *end++ = std::move(items[i]);
    }
  }
  items.erase(end, items.end());
  try {
    if (4 * items.size() < items.capacity()) items.shrink_to_fit();
  } catch (const std::bad_alloc&) {  // NOLINT(*-empty-catch): the room is only kept
  }
}

}  // namespace linucb::detail
