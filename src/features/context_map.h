#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "askwhen/archive.h"
#include "features/value_key.h"

namespace askwhen {

/// Bounds memory use if the context column has very high cardinality, as an id column does.
constexpr std::size_t max_context_count = 100'000;

/// Throws the InputError for a new context `name` that would exceed `max_count` contexts.
[[noreturn]] void throw_context_limit_error(const std::string& name, std::size_t max_count);

/// Maps each context name, in any spelling, to a value. Contexts are indexed from 0 in insertion order.
template <class Value>
class ContextMap {
 public:
  /// Throws InputError if `name` is new and adding it would exceed `max_context_count`, or would exceed 2 GiB at
  /// `doubles_per_context` doubles for each context.
  void check_capacity(const std::string& name, std::size_t doubles_per_context = 1) const {
    const std::size_t max_count =
        std::min(max_context_count, max_double_count / std::max<std::size_t>(doubles_per_context, 1));
    if (size() >= max_count && find(name) == nullptr) throw_context_limit_error(name, max_count);
  }

  /// Inserts the context `name` if it is new, and returns its index.
  std::size_t insert_context(const std::string& name) {
    if (const std::size_t* index = find_name_index(index_by_name_, name)) return *index;
    add_name_index(index_by_name_, name, values_.size());
    names_.push_back(name);
    values_.emplace_back();
    return values_.size() - 1;
  }

  Value& operator[](const std::string& name) { return values_[insert_context(name)]; }
  Value& at(std::size_t index) { return values_[index]; }
  const Value& at(std::size_t index) const { return values_[index]; }
  /// Returns the index of the context `name`, which must have been inserted.
  std::size_t get_index(const std::string& name) const { return *find_name_index(index_by_name_, name); }

  /// Returns the value of the context `name`, or nullptr if it has not been inserted.
  const Value* find(const std::string& name) const {
    const std::size_t* index = find_name_index(index_by_name_, name);
    return index == nullptr ? nullptr : &values_[*index];
  }

  const std::vector<std::string>& get_names() const { return names_; }
  std::size_t size() const { return values_.size(); }
  auto begin() { return values_.begin(); }
  auto end() { return values_.end(); }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

  void archive(Archive& archive) {
    archive("names", names_)("values", values_);
    if (!archive.is_loading()) return;
    index_by_name_.clear();
    for (std::size_t i = 0; i < names_.size(); ++i) add_name_index(index_by_name_, names_[i], i);
  }

 private:
  /// The number of doubles in 2 GiB.
  static constexpr std::size_t max_double_count = std::size_t{1} << 28U;

  std::vector<std::string> names_;
  std::vector<Value> values_;
  IndexByName index_by_name_;
};

}  // namespace askwhen
