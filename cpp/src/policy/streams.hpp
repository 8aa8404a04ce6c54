#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/platform.hpp"
#include "linucb/detail/random.hpp"
#include "policy/settings.hpp"

namespace linucb::detail {

// A policy's random streams: one, or one for each member of a vector.
//
// With a seed they are part of its state, and a copy continues them. Without one they belong to one
// object in one process, so a copy or a forked child starts its own when it first draws.
class Streams {
 public:
  Streams(const Shape& shape, std::optional<std::uint64_t> seed)
      : streams_(shape.members.value_or(1) + shape.blanks()),
        is_vector_(shape.members.has_value()) {
    if (seed) reseed(*seed);
  }

  void reseed(std::uint64_t seed) {
    is_seeded_ = true;
    start(Random::seeded(seed));
  }
  void reseed_each(Span<const std::uint64_t> seeds) {
    is_seeded_ = true;
    for (Index i = 0; i < seeds.size; ++i) streams_[i] = Random::seeded(seeds[i]);
  }
  // Any call that draws must call this first.
  void start_if_unseeded() {
    if (is_seeded_ || started_in_.process == platform::process_key()) return;
    start(Random::seeded(std::nullopt));
    started_in_.process = platform::process_key();
  }
  Random& operator[](Index member) { return streams_[member]; }
  const Random& operator[](Index member) const { return streams_[member]; }

  // After `make_room`, `grow` cannot fail. A new member gets the stream that it would have had from
  // the start.
  void make_room(Index more) { detail::make_room(streams_, more); }
  void grow(Index members) {
    while (length(streams_) < members) streams_.push_back(source_.branch(streams_.size()));
  }
  // An open vector's new member branches from the blank one, since the members' slots are reused.
  void branch_from_blank(Index count) {
    Random& blank = streams_[0];
    for (Index i = 0; i < count; ++i)
      streams_.push_back(blank.branch(Random::remote + blank.position++));
  }
  void erase(Span<const Index> members) noexcept {
    if (is_vector_) erase_at(streams_, members);
  }

  // Each stream's key and position, or nothing without a seed. Those of `vacant` members are left
  // out.
  std::vector<std::uint64_t> save(Span<const Index> vacant) const {
    std::vector<std::uint64_t> words;
    if (!is_seeded_) return words;
    std::vector<Random> kept = streams_;
    if (is_vector_) erase_at(kept, vacant);
    for (const auto& [key, position] : kept) words.insert(words.end(), {key, position});
    return words;
  }
  void load(const std::vector<std::uint64_t>& words) {
    if (!is_seeded_) return;
    if (words.size() != 2 * streams_.size()) fail("impossible state: the shapes disagree");
    for (Index i = 0; i < length(streams_); ++i) streams_[i] = {words[2 * i], words[2 * i + 1]};
  }

 private:
  // The process in which the streams were started, which a copy or a move does not inherit.
  struct Start {
    Start() = default;
    Start(const Start& /*other*/) noexcept {}
    Start& operator=(const Start& /*other*/) noexcept {  // NOLINT(*-self-assignment)
      process.reset();
      return *this;
    }
    ~Start() = default;

    std::optional<std::uint64_t> process;
  };

  void start(Random source) {
    source_ = source;
    for (Index i = 0; i < length(streams_); ++i)
      streams_[i] = is_vector_ ? source.branch(i) : source;
  }

  std::vector<Random> streams_;
  Random source_;
  bool is_vector_;
  bool is_seeded_ = false;
  Start started_in_;
};

}  // namespace linucb::detail
