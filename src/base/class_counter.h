#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <unordered_set>

#include "askwhen/item.h"

namespace askwhen {

/// Bounds the model's memory if the label column contains identifiers or free text instead of classes.
constexpr std::size_t max_class_count = 10'000;

[[noreturn]] void throw_class_limit_error(const std::string& class_name);

/// Counts the distinct classes of a batch, so that a batch over `max_class_count` is rejected before any training.
class ClassCounter {
 public:
  ClassCounter() = default;
  /// `known_classes` must outlive the counter. They are indexed only if the batch could exceed the limit.
  explicit ClassCounter(std::span<const std::string> known_classes) : unindexed_classes_(known_classes) {}

  /// Throws InputError if `label` is a class that exceeds the limit. Numeric labels are ignored.
  void add_label(const Label& label);

 private:
  std::span<const std::string> unindexed_classes_;
  std::unordered_set<std::string> classes_;
};

}  // namespace askwhen
