// A parser for free and fixed MPS. Text that has two plausible meanings is rejected.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "problem/program_builder.h"

namespace askwhen {
namespace {

enum class MpsSection : std::uint8_t {
  none,
  name,
  sense,
  objective_name,
  rows,
  columns,
  rhs,
  ranges,
  bounds,
  other,
  end
};

struct MpsKeyword {
  std::string_view text;
  MpsSection section;
  bool takes_argument = false;
};

constexpr auto mps_keywords = std::to_array<MpsKeyword>({
    {"name", MpsSection::name, true},
    {"objsense", MpsSection::sense, true},
    {"objsens", MpsSection::sense, true},
    {"objname", MpsSection::objective_name, true},
    {"rows", MpsSection::rows},
    {"lazycons", MpsSection::rows},
    {"usercuts", MpsSection::rows},
    {"columns", MpsSection::columns},
    {"rhs", MpsSection::rhs},
    {"ranges", MpsSection::ranges},
    {"bounds", MpsSection::bounds},
    {"qsection", MpsSection::other, true},
    {"qcmatrix", MpsSection::other, true},
    {"csection", MpsSection::other, true},
    {"endata", MpsSection::end},
});

using MpsFields = std::vector<std::string_view>;

MpsFields split_free_fields(std::string_view line) {
  MpsFields fields;
  while (true) {
    const auto begin = std::ranges::find_if_not(line, is_space);
    if (begin == line.end()) return fields;
    const auto end = std::find_if(begin, line.end(), is_space);
    fields.emplace_back(begin, end);
    line = {end, line.end()};
  }
}

/// Returns the non-empty fields, or `std::nullopt` if `line` has text outside the columns of the fixed format.
std::optional<MpsFields> split_fixed_fields(std::string_view line) {
  constexpr auto column_ranges =
      std::to_array<std::pair<std::size_t, std::size_t>>({{1, 3}, {4, 12}, {14, 22}, {24, 36}, {39, 47}, {49, 61}});
  const auto get_text = [&](std::size_t begin, std::size_t end) {
    return trim_whitespace(line.substr(std::min(begin, line.size()), end - begin));
  };
  MpsFields fields;
  std::size_t previous_end = 0;
  for (const auto& [begin, end] : column_ranges) {
    if (!get_text(std::exchange(previous_end, end), begin).empty()) return {};
    if (!get_text(begin, end).empty()) fields.push_back(get_text(begin, end));
  }
  if (!get_text(previous_end, std::string_view::npos).empty()) return {};
  return fields;
}

class MpsParser {
 public:
  MpsParser(const std::string& file_name, bool is_fixed_format)
      : builder_(file_name), is_fixed_format_(is_fixed_format) {}

  MixedIntegerProgram parse_program(std::string_view text) {
    is_ortools_export_ = is_ortools_export(text);
    consume_suffix(text, "\n");
    for (const auto line : std::views::split(text, '\n')) {
      ++line_number_;
      parse_line(std::string_view(line));
    }
    if (section_ != MpsSection::end) reject_line("the file has no ENDATA, so it may be truncated");
    builder_.set_sense(sense_.value_or(comment_sense_.value_or(Sense::min)));
    for (const Row& row : rows_) set_row_bounds(row);
    for (std::size_t j = 0; j < builder_.get_variable_count(); ++j) apply_default_bounds(j);
    return std::move(builder_).finish_program();
  }

  std::size_t get_line_number() const { return line_number_; }

 private:
  using Side = ProgramBuilder::Side;

  struct Row {
    char type = 'n';
    std::optional<std::size_t> constraint_index{};  ///< Unset for the type N.
    std::optional<double> right_hand_side{};
    std::optional<double> range{};
    std::optional<std::size_t> last_variable_index{};
    std::size_t line_number = 0;
  };

  [[noreturn]] void reject_line(std::string_view reason) const { builder_.reject_line(line_number_, reason); }

  void parse_line(std::string_view line) {
    MpsFields fields = split_free_fields(line);
    if (fields.empty()) return;
    if (fields[0].starts_with('*') && (line.starts_with('*') || fields[0] == "*")) {
      // PuLP records the sense only in this comment.
      std::string comment = to_ascii_lowercase(line);
      std::erase_if(comment, is_space);
      if (comment == "*sense:maximize") comment_sense_ = Sense::max;
      return;
    }
    if (section_ == MpsSection::end) reject_line("expected nothing after ENDATA");
    if (parse_header(fields, is_space(line.front()))) return;
    if (is_fixed_format_ && section_ != MpsSection::sense) {
      auto fixed_fields = split_fixed_fields(line);
      if (!fixed_fields || fixed_fields->empty()) reject_line("a field is outside the columns of fixed MPS");
      fields = std::move(*fixed_fields);
    }
    parse_record(fields);
  }

  /// Returns false if `fields` is a data record.
  bool parse_header(std::span<const std::string_view> fields, bool is_indented) {
    if (fields.size() > 1 && is_indented && section_ >= MpsSection::rows) return false;
    const auto keyword = std::ranges::find(mps_keywords, to_ascii_lowercase(fields[0]), &MpsKeyword::text);
    const bool is_argument_expected = (section_ == MpsSection::sense && !sense_) ||
                                      (section_ == MpsSection::objective_name && objective_name_.empty());
    if (is_argument_expected) return false;
    if (keyword == mps_keywords.end()) {
      if (fields.size() > 1 || is_indented || section_ == MpsSection::none) return false;
      section_ = MpsSection::other;
    } else if (fields.size() > 1 &&
               (!keyword->takes_argument || (keyword->section == MpsSection::name && section_ >= MpsSection::rows))) {
      return false;
    } else {
      section_ = keyword->section;
    }
    section_name_ = fields[0];
    section_line_number_ = line_number_;
    set_name_.reset();
    if (is_in_integer_block_) reject_line("the marker 'INTORG' has no matching 'INTEND'");
    if (fields.size() > 1 && section_ != MpsSection::name) parse_record(fields.subspan(1));
    return true;
  }

  void parse_record(std::span<const std::string_view> fields) {
    switch (section_) {
      case MpsSection::sense:
        parse_sense(fields);
        return;
      case MpsSection::objective_name:
        require_field_count(fields.size() == 1 && objective_name_.empty() && rows_.empty(), "one name, before ROWS");
        objective_name_ = fields[0];
        objective_name_line_number_ = line_number_;
        return;
      case MpsSection::rows:
        parse_row(fields);
        return;
      case MpsSection::columns:
        parse_column(fields);
        return;
      case MpsSection::rhs:
      case MpsSection::ranges:
        parse_row_values(fields);
        return;
      case MpsSection::bounds:
        parse_bound(fields);
        return;
      case MpsSection::other: {
        const bool is_quadratic = section_name_.starts_with('Q');
        builder_.reject_line(section_line_number_,
                             std::format("the {}section {} is not supported", is_quadratic ? "quadratic " : "",
                                         quote_text(section_name_)));
      }
      default:
        reject_line(std::format("{} is not a section; an MPS file has the sections NAME, ROWS, COLUMNS, RHS and ENDATA",
                                quote_text(fields[0])));
    }
  }

  void require_field_count(bool is_valid, std::string_view expectation) const {
    if (!is_valid) reject_line(std::format("a line of {} must have {}", section_name_, expectation));
  }

  double parse_value(std::string_view text) const {
    const auto value = parse_program_number(text);
    if (!value) reject_line(std::format("{} is not a number", quote_text(text)));
    return *value;
  }

  void parse_sense(std::span<const std::string_view> fields) {
    constexpr auto suffixes = std::to_array<std::string_view>({"", "imize", "imise", "imum"});
    const std::string lowercase_word = to_ascii_lowercase(fields[0]);
    std::string_view suffix = lowercase_word;
    const bool is_maximization = consume_prefix(suffix, "max");
    if (sense_ || fields.size() > 1 || !(is_maximization || consume_prefix(suffix, "min")) ||
        !std::ranges::contains(suffixes, suffix)) {
      reject_line(std::format("OBJSENSE takes one value, MIN or MAX, but found {}", quote_text(fields.back())));
    }
    sense_ = is_maximization ? Sense::max : Sense::min;
  }

  void parse_row(std::span<const std::string_view> fields) {
    const std::string type = to_ascii_lowercase(fields[0]);
    if (type == "n" && fields.size() == 6) reject_line("multiple objectives are not supported");
    require_field_count(fields.size() == 2 && type.size() == 1 && std::string_view("nleg").contains(type),
                        "a type (N, L, E or G) and a name");
    if (!row_index_by_name_.emplace(fields[1], rows_.size()).second) {
      reject_line(std::format("the row {} is declared twice", quote_text(fields[1])));
    }
    Row& row = rows_.emplace_back(Row{.type = type[0], .line_number = line_number_});
    if (row.type != 'n') row.constraint_index = builder_.add_constraint();
    if (row.type == 'n' && objective_name_.empty()) objective_name_ = fields[1];
    if (fields[1] == objective_name_) has_objective_row_ = row.type == 'n';
  }

  Row& find_row(std::string_view name) {
    const auto position = row_index_by_name_.find(name);
    if (position == row_index_by_name_.end()) {
      reject_line(std::format("the row {} is not declared in ROWS", quote_text(name)));
    }
    return rows_[position->second];
  }

  /// A '$' in the position of a row name starts a comment.
  std::span<const std::string_view> remove_comment(std::span<const std::string_view> fields) const {
    const bool has_comment = fields.size() > 3 && fields[3].starts_with('$') && !row_index_by_name_.contains(fields[3]);
    return has_comment ? fields.first(3) : fields;
  }

  void parse_column(std::span<const std::string_view> fields) {
    if (!objective_name_.empty() && !has_objective_row_) {
      builder_.reject_line(objective_name_line_number_,
                           std::format("{} is not a row of the type N", quote_text(objective_name_)));
    }
    if (fields.size() >= 3 && (fields[1] == "'MARKER'" || fields[2] == "'MARKER'")) {
      if (fields.back() != (is_in_integer_block_ ? "'INTEND'" : "'INTORG'")) {
        reject_line(std::format("the marker {} is not supported here; 'INTORG' and 'INTEND' must alternate",
                                quote_text(fields.back())));
      }
      is_in_integer_block_ = !is_in_integer_block_;
      return;
    }
    fields = remove_comment(fields);
    require_field_count(fields.size() == 3 || fields.size() == 5, "a column, then one or two pairs of row and value");
    const std::size_t previous_variable_count = builder_.get_variable_count();
    const std::size_t index = builder_.intern_variable(fields[0]);
    MixedIntegerProgram::Variable& variable = builder_.get_variable(index);
    if (index == previous_variable_count) {
      variable.is_integer = is_in_integer_block_;
    } else if (index + 1 != previous_variable_count || variable.is_integer != is_in_integer_block_) {
      reject_line(std::format("the column {} is repeated; its lines must be consecutive", quote_text(fields[0])));
    }
    for (std::size_t k = 1; k < fields.size(); k += 2) {
      Row& row = find_row(fields[k]);
      const double value = parse_value(fields[k + 1]);
      if (std::exchange(row.last_variable_index, index) == index) {
        reject_line(std::format("{} has two coefficients in the row {}", quote_text(fields[0]), quote_text(fields[k])));
      }
      // The other rows of the type N are unconstrained.
      if (row.constraint_index || fields[k] == objective_name_) {
        builder_.add_term(row.constraint_index, index, value, line_number_);
      }
    }
  }

  /// Some solvers ignore every set but the first, and others merge the sets.
  void require_single_set(std::string_view name) {
    if (set_name_.value_or(name) != name) {
      reject_line(std::format("{} has a second set, {}; only one set is supported", section_name_, quote_text(name)));
    }
    set_name_ = name;
  }

  void parse_row_values(std::span<const std::string_view> fields) {
    fields = remove_comment(fields);
    require_field_count(fields.size() >= 2 && fields.size() <= 5, "a set name, then one or two pairs of row and value");
    if (fields.size() % 2 == 1) require_single_set(fields[0]);
    for (std::size_t k = fields.size() % 2; k < fields.size(); k += 2) {
      Row& row = find_row(fields[k]);
      std::optional<double>& value = section_ == MpsSection::rhs ? row.right_hand_side : row.range;
      if (value) reject_line(std::format("the row {} has two values in {}", quote_text(fields[k]), section_name_));
      value = parse_value(fields[k + 1]);
      if (row.type == 'n' && row.range) {
        reject_line(std::format("the row {} has the type N, so it cannot have a range", quote_text(fields[k])));
      }
      row.line_number = line_number_;
    }
  }

  void parse_bound(std::span<const std::string_view> fields) {
    constexpr auto types_with_value = std::to_array<std::string_view>({"lo", "up", "fx", "li", "ui", "sc", "si"});
    constexpr auto types_without_value = std::to_array<std::string_view>({"fr", "mi", "pl", "bv"});
    const std::string type = to_ascii_lowercase(fields[0]);
    const bool requires_value = std::ranges::contains(types_with_value, type);
    if (!requires_value && !std::ranges::contains(types_without_value, type)) {
      reject_line(std::format("{} is not a bound type", quote_text(fields[0])));
    }
    require_field_count(fields.size() >= (requires_value ? 3 : 2) && fields.size() <= 4,
                        "a type, a set name, a column and a value");
    // The set name is optional, and so is the ignored value of a type such as BV.
    const bool has_value =
        requires_value || fields.size() == 4 ||
        (fields.size() == 3 && !builder_.find_variable(fields[2]) && parse_program_number(fields[2]));
    const double value = has_value ? parse_value(fields.back()) : 0;
    const std::size_t name_index = fields.size() - (has_value ? 2 : 1);
    if (name_index == 2) require_single_set(fields[1]);
    // OR-Tools omits a column without coefficients from COLUMNS.
    if (is_ortools_export_) builder_.intern_variable(fields[name_index]);
    const auto index = builder_.find_variable(fields[name_index]);
    if (!index) reject_line(std::format("the column {} is not declared in COLUMNS", quote_text(fields[name_index])));
    apply_bound(type, *index, value);
  }

  void apply_bound(std::string_view type, std::size_t index, double value) {
    const auto set_bound = [&](Side side, double bound) { builder_.set_bound(index, side, bound, line_number_); };
    if (type == "lo" || type == "li" || type == "fx") set_bound(Side::lower, value);
    if (type == "up" || type == "ui" || type == "fx" || type == "sc" || type == "si") set_bound(Side::upper, value);
    if (type == "mi") set_bound(Side::lower, -infinite_bound);
    if (type == "pl") set_bound(Side::upper, infinite_bound);
    if (type == "fr") builder_.declare_free(index, line_number_);
    if (type == "bv") builder_.get_declaration(index).is_binary = true;
    if (type == "li" || type == "ui" || type == "si") builder_.get_variable(index).is_integer = true;
    if (type == "sc" || type == "si") builder_.get_variable(index).is_semicontinuous = true;
  }

  /// Both defaults are those of CPLEX and Gurobi.
  void apply_default_bounds(std::size_t index) {
    ProgramBuilder::Declaration& declaration = builder_.get_declaration(index);
    if (builder_.get_variable(index).is_integer && !declaration.has_bound()) declaration.is_binary = true;
    if (declaration.upper_bound.value_or(0) < 0) declaration.is_free = true;
  }

  void set_row_bounds(const Row& row) {
    if (!row.constraint_index) return;
    const double value = row.right_hand_side.value_or(0);
    const double range = row.range.value_or(row.type == 'e' ? 0 : infinite_bound);
    const auto extend_bound = [&](double direction) {
      return std::isinf(range) ? direction * infinite_bound : value + direction * std::abs(range);
    };
    const bool extends_downward = row.type == 'l' || (row.type == 'e' && range < 0);
    builder_.set_constraint_bounds(*row.constraint_index, extends_downward ? extend_bound(-1) : value,
                                   extends_downward ? value : extend_bound(1), row.line_number);
  }

  ProgramBuilder builder_;
  bool is_fixed_format_;
  bool is_ortools_export_ = false;
  std::size_t line_number_ = 0;
  MpsSection section_ = MpsSection::none;
  std::string_view section_name_;
  std::size_t section_line_number_ = 0;
  std::optional<std::string_view> set_name_;
  std::optional<Sense> sense_;
  std::optional<Sense> comment_sense_;
  std::string_view objective_name_;
  std::size_t objective_name_line_number_ = 0;
  bool has_objective_row_ = false;
  bool is_in_integer_block_ = false;
  std::vector<Row> rows_;
  std::unordered_map<std::string_view, std::size_t> row_index_by_name_;
};

}  // namespace

// The formats differ only if a name contains a space, which makes the file invalid as free MPS. If both fail, the
// format that reads more lines determines the error.
MixedIntegerProgram parse_mps(const std::string& file_name, std::string_view text) {
  MpsParser free_parser(file_name, false);
  try {
    return free_parser.parse_program(text);
  } catch (const InputError&) {
    MpsParser fixed_parser(file_name, true);
    try {
      return fixed_parser.parse_program(text);
    } catch (const InputError&) {
      if (fixed_parser.get_line_number() > free_parser.get_line_number()) throw;
    }
    throw;
  }
}

}  // namespace askwhen
