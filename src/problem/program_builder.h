#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "problem/program.h"

namespace askwhen {

/// Parses all of `text` as a decimal number with an optional sign, or as "inf" or "infinity". Rejects NaN.
std::optional<double> parse_program_number(std::string_view text);

/// Returns whether the first line of `text` is the comment that OR-Tools writes in both formats.
bool is_ortools_export(std::string_view text);

/// Collects the statements of an LP or MPS file, and rejects those that contradict each other. A `line` parameter is
/// the line number for error messages. Variable names must outlive the builder.
class ProgramBuilder {
 public:
  enum class Side : std::uint8_t { lower, upper };

  /// What the file states about a variable, before the defaults are applied.
  struct Declaration {
    std::optional<double> lower_bound;
    std::optional<double> upper_bound;
    std::size_t bound_line = 0;
    bool is_free = false;
    bool is_binary = false;

    bool has_bound() const { return lower_bound || upper_bound || is_free; }
  };

  explicit ProgramBuilder(std::string file_name) { program_.name = std::move(file_name); }

  /// Throws InputError with the file name, `line` and `reason`.
  [[noreturn]] void reject_line(std::size_t line, std::string_view reason) const;

  std::optional<std::size_t> find_variable(std::string_view name) const;
  /// Returns the index of the variable `name`, which is appended if it is new.
  std::size_t intern_variable(std::string_view name);
  std::size_t get_variable_count() const { return program_.variables.size(); }
  MixedIntegerProgram::Variable& get_variable(std::size_t index) { return program_.variables[index]; }
  Declaration& get_declaration(std::size_t index) { return declarations_[index]; }

  void set_sense(Sense sense) { program_.sense = sense; }
  /// Appends a constraint without bounds, and returns its index.
  std::size_t add_constraint();
  void set_constraint_bounds(std::size_t index, double lower_bound, double upper_bound, std::size_t line);
  /// Adds `coefficient` to a constraint, or to the objective if `constraint_index` is unset. The terms of one variable
  /// in one constraint are summed if no term of that variable in another constraint is added between them.
  void add_term(std::optional<std::size_t> constraint_index, std::size_t variable_index, double coefficient,
                std::size_t line);
  void set_bound(std::size_t variable_index, Side side, double value, std::size_t line);
  /// Removes the default bounds. A later `set_bound` call can add a bound.
  void declare_free(std::size_t variable_index, std::size_t line);

  /// Applies the default bounds of 0 and infinity, and limits binary variables to [0, 1].
  MixedIntegerProgram finish_program() &&;

 private:
  MixedIntegerProgram program_;
  std::vector<Declaration> declarations_;
  std::unordered_map<std::string_view, std::size_t> index_by_name_;
};

/// Parses the LP format of CPLEX and Gurobi. Lines end with '\n'.
MixedIntegerProgram parse_lp(const std::string& file_name, std::string_view text);
/// Parses free or fixed MPS. Lines end with '\n'.
MixedIntegerProgram parse_mps(const std::string& file_name, std::string_view text);

}  // namespace askwhen
