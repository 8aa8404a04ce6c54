#pragma once

#include "linucb/view.hpp"

namespace linucb::detail {

// The work that one thread has done. Tests read it to prove that a fast path ran and saved work.
struct Counts {
  Index widths = 0;         // pairs of a row and a model that got an exact mean and width
  Index means = 0;          // pairs that took O(d): the mean alone, or a blank model's width too
  Index young = 0;          // pairs whose model was young, and took O(td) for its t rows
  Index ceilings = 0;       // pairs that were bounded by a matrix product in float32
  Index screened = 0;       // rows tested against the O(d) bound
  Index coded = 0;          // rows whose mean was bounded from their codes
  Index caught_up = 0;      // rows whose width was bounded from the latest gains
  Index rough = 0;          // rows whose width was bounded from W in float32
  Index mostly_zero = 0;    // pairs, scored or learned, that skipped the row's zeros
  Index contractions = 0;   // factors made for the items of one user
  Index block_updates = 0;  // batches, merges and forgettings that went by matrix products
  Index compressed = 0;     // rows learned by way of a QR factorisation
  Index batch_choices = 0;  // decisions made by `decide_plainly` or the `best_models` kernel
  Index interleaved_choices = 0;  // decisions that a model made in a vector lane
  Index interleaved_updates = 0;  // rows that a model learned in a vector lane
  Index plain_rows = 0;           // rows that were learned alone, with no planning
  Index gil_releases = 0;
};

inline thread_local Counts counts;

}  // namespace linucb::detail
