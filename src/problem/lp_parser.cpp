// A recursive descent parser for the LP format. Text that has two plausible meanings is rejected.
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/format.h"
#include "base/name_matching.h"
#include "base/text.h"
#include "problem/lp_lexer.h"
#include "problem/program_builder.h"

namespace askwhen {
namespace {

enum class LpSection : std::uint8_t {
  minimize,
  maximize,
  constraints,
  additional_constraints,
  bounds,
  general,
  binary,
  semicontinuous,
  unsupported,
  end,
};

struct LpKeyword {
  std::string_view text;  ///< In lowercase, with a space between tokens.
  LpSection section;
};

/// A keyword precedes its own prefixes.
constexpr auto lp_keywords = std::to_array<LpKeyword>({
    {"minimize", LpSection::minimize},
    {"minimise", LpSection::minimize},
    {"minimum", LpSection::minimize},
    {"min", LpSection::minimize},
    {"maximize", LpSection::maximize},
    {"maximise", LpSection::maximize},
    {"maximum", LpSection::maximize},
    {"max", LpSection::maximize},
    {"subject to", LpSection::constraints},
    {"such that", LpSection::constraints},
    {"st", LpSection::constraints},
    {"st.", LpSection::constraints},
    {"s.t.", LpSection::constraints},
    {"lazy constraints", LpSection::additional_constraints},
    {"user cuts", LpSection::additional_constraints},
    {"bounds", LpSection::bounds},
    {"bound", LpSection::bounds},
    {"general constraints", LpSection::unsupported},
    {"general constraint", LpSection::unsupported},
    {"generals", LpSection::general},
    {"general", LpSection::general},
    {"gen", LpSection::general},
    {"integers", LpSection::general},
    {"integer", LpSection::general},
    {"binaries", LpSection::binary},
    {"binary", LpSection::binary},
    {"bin", LpSection::binary},
    {"semi - continuous", LpSection::semicontinuous},
    {"semis", LpSection::semicontinuous},
    {"semi", LpSection::semicontinuous},
    {"multi - objectives", LpSection::unsupported},
    {"sos", LpSection::unsupported},
    {"sos1", LpSection::unsupported},
    {"sos2", LpSection::unsupported},
    {"pwl", LpSection::unsupported},
    {"pwlobj", LpSection::unsupported},
    {"gencons", LpSection::unsupported},
    {"scenario", LpSection::unsupported},
    {"end", LpSection::end},
});

/// Each check compares a name with every variable, so this limit keeps the total time linear in the file size.
constexpr std::size_t max_spelling_check_count = 20;

class LpParser {
 public:
  LpParser(const std::string& file_name, std::string_view text)
      : builder_(file_name), lexer_(text), is_ortools_export_(is_ortools_export(text)) {
    const std::string_view header = text.substr(0, text.find("\n "));
    is_gurobi_export_ = header.contains("\\ LP format - for model browsing");
    // The second and third conditions identify DOcplex, CPLEX and OR-Tools, and the last two identify JuMP.
    is_export_ = is_gurobi_export_ || header.contains("\\ENCODING=") || header.contains("enerated by ") ||
                 text.starts_with("minimize\nobj: ") || text.starts_with("maximize\nobj: ");
    advance_token();
    advance_token();
  }

  MixedIntegerProgram parse_program() && {
    if (token_.type == Type::end_of_input) return std::move(builder_).finish_program();
    parse_objective();
    for (bool has_constraints = false;;) {
      const LpToken first_token = token_;
      if (token_.type == Type::end_of_input) reject_token("the file has no End, so it may be truncated");
      const auto header = find_header();
      if (!header) reject_unexpected_token("+, - or a section such as Subject To");
      skip_tokens(header->token_count);
      if (header->section == LpSection::end) break;
      if (is_sense(header->section) ||
          (header->section == LpSection::constraints && std::exchange(has_constraints, true))) {
        builder_.reject_line(first_token.line, std::format("the section {} is repeated", quote_text(header->text)));
      }
      if (header->section == LpSection::unsupported && !is_section_end()) {
        builder_.reject_line(first_token.line,
                             std::format("the section {} is not supported", quote_text(header->text)));
      }
      while (!is_section_end()) parse_statement(header->section);
    }
    if (token_.type != Type::end_of_input) reject_unexpected_token("nothing after End");
    if (!is_export_) reject_misspelled_declarations();
    return std::move(builder_).finish_program();
  }

 private:
  using Type = LpToken::Type;
  using Side = ProgramBuilder::Side;

  struct Header {
    LpSection section;
    std::size_t token_count;
    std::string_view text;
  };

  /// The first occurrence of a variable, if that is outside the objective and the constraints.
  struct UnusedVariable {
    LpToken token;
    LpSection section;
  };

  static bool is_sense(LpSection section) { return section == LpSection::minimize || section == LpSection::maximize; }

  static bool is_word(const LpToken& token, std::string_view lowercase_word) {
    return token.text.size() == lowercase_word.size() && to_ascii_lowercase(token.text) == lowercase_word;
  }

  static bool is_constant(const LpToken& token) {
    return token.type == Type::number || is_word(token, "inf") || is_word(token, "infinity");
  }

  void advance_token() { previous_token_ = std::exchange(token_, std::exchange(next_token_, lexer_.read_token())); }

  void skip_tokens(std::size_t token_count) {
    for (std::size_t i = 0; i < token_count; ++i) advance_token();
  }

  LpToken peek_token(std::size_t offset) const {
    LpToken token = offset == 0 ? token_ : next_token_;
    for (LpLexer lexer = lexer_; offset > 1; --offset) token = lexer.read_token();
    return token;
  }

  [[noreturn]] void reject_token(std::string_view reason) const { builder_.reject_line(token_.line, reason); }

  [[noreturn]] void reject_unexpected_token(std::string_view expectation) const {
    const std::string_view text = token_.text;
    if (token_.type == Type::end_of_input) reject_token("the file ends inside a statement, so it may be truncated");
    if (text == "[" || text == "^" || text == "²") reject_token("quadratic terms are not supported");
    if (text == "->" || text == "<->") reject_token("indicator constraints are not supported");
    if (text == "(") reject_token("parentheses are not supported; write a coefficient for each variable");
    if (text == ";") reject_token("statements do not end with ';'; convert a file in lp_solve's format to MPS");
    if (text == "," && previous_token_.type == Type::number) {
      reject_token("a number must have no thousands separator, and its decimal separator must be '.'");
    }
    reject_token(std::format("expected {}{}, but found {}", expectation,
                             previous_token_.text.empty() ? "" : " after " + quote_text(previous_token_.text),
                             quote_text(text)));
  }

  /// Returns the number of tokens that spell `keyword` at the current token, or 0.
  std::size_t match_keyword(std::string_view keyword) const {
    for (std::size_t offset = 0;; ++offset) {
      const std::string_view word = keyword.substr(0, keyword.find(' '));
      const LpToken token = peek_token(offset);
      if (!is_word(token, word) || token.line != token_.line) return 0;
      if (word == keyword) return offset + 1;
      keyword.remove_prefix(word.size() + 1);
    }
  }

  /// Returns the section header at the current token. A keyword is a name where the rest of its line requires one.
  std::optional<Header> find_header() const {
    if (token_.type != Type::name) return {};
    for (const auto& [keyword, section] : lp_keywords) {
      const std::size_t token_count = match_keyword(keyword);
      if (token_count == 0) continue;
      const std::string_view last_word = peek_token(token_count - 1).text;
      const Header header{section, token_count, {token_.text.data(), last_word.data() + last_word.size()}};
      const LpToken successor = peek_token(token_count);
      const bool is_first_token = previous_token_.text.empty();
      if (successor.type == Type::colon) {
        if (token_count == 1 && !is_first_token && !peek_token(2).starts_line) return {};
        return Header{section, token_count + 1, header.text};
      }
      if (token_count > 1 || is_first_token) return header;
      const bool is_variable = builder_.find_variable(token_.text).has_value();
      if (token_.starts_line && successor.starts_line) {
        if (is_variable) {
          reject_token(
              std::format("{} is both a variable and a section; rename the variable", quote_text(header.text)));
        }
        return header;
      }
      const bool is_operand =
          successor.is_relation() || is_word(successor, "free") ||
          (successor.type == Type::sign && section != LpSection::constraints && section != LpSection::bounds);
      const bool follows_label = previous_token_.type == Type::colon && !token_.starts_line;
      if (is_variable || is_operand || follows_label) return {};
      return header;
    }
    return {};
  }

  bool is_section_end() const { return token_.type == Type::end_of_input || find_header(); }

  bool is_label() const { return token_.type == Type::name && next_token_.type == Type::colon; }

  bool is_variable_name() const {
    return token_.type == Type::name && !is_label() && !is_constant(token_) && !is_word(token_, "nan") &&
           !(token_.starts_line && find_header());
  }

  /// Otherwise the `y` of `x <= 3 y` would start the next statement.
  void require_statement_end() const {
    if (token_.starts_line || is_label() || is_section_end()) return;
    reject_unexpected_token("the end of the line");
  }

  std::size_t parse_variable() {
    if (!is_variable_name()) reject_unexpected_token("a variable");
    // Gurobi separates all tokens with spaces, and writes names such as 2nd or a-b unchanged.
    const bool has_attached_prefix = !token_.follows_whitespace && previous_token_.type == Type::number;
    const bool has_attached_suffix = !next_token_.follows_whitespace && next_token_.type == Type::sign;
    if (is_gurobi_export_ && (has_attached_prefix || has_attached_suffix)) {
      reject_token(std::format("{} is attached to {}, which is ambiguous; rename the variable, or export MPS",
                               quote_text(token_.text),
                               quote_text((has_attached_prefix ? previous_token_ : next_token_).text)));
    }
    advance_token();
    return builder_.intern_variable(previous_token_.text);
  }

  double parse_signs() {
    double sign = 1;
    for (; token_.type == Type::sign; advance_token()) sign = token_.text == "-" ? -sign : sign;
    return sign;
  }

  double parse_constant() {
    const double sign = parse_signs();
    if (!is_constant(token_)) reject_unexpected_token("a number");
    const auto value = parse_program_number(token_.text);
    if (!value) reject_token(std::format("the number {} is out of range", quote_text(token_.text)));
    advance_token();
    return sign * *value;
  }

  /// Returns the offset of the token after the signed constant that starts at the current token, or 0.
  std::size_t measure_constant() const {
    const std::size_t offset = token_.type == Type::sign ? 1 : 0;
    return is_constant(peek_token(offset)) ? offset + 1 : 0;
  }

  Type parse_relation() {
    if (!token_.is_relation()) reject_unexpected_token("+, -, <=, >= or =");
    advance_token();
    return previous_token_.type;
  }

  /// Parses a sum, which may be empty, into a constraint or the objective. The objective's constant is dropped.
  void parse_terms(std::optional<std::size_t> constraint_index) {
    if (token_.is_relation()) return;
    do {
      double coefficient = parse_signs();
      const LpToken first_token = token_;
      if (token_.type == Type::number) {
        coefficient *= parse_constant();
        if (token_.text == "*") {
          advance_token();
        } else if (token_.type == Type::symbol || token_.type == Type::number) {
          reject_unexpected_token("a variable");
        } else if (!is_variable_name()) {
          if (!constraint_index || coefficient == 0) continue;
          builder_.reject_line(first_token.line,
                               std::format("{} is a constant on the left-hand side; move it to the right-hand side",
                                           quote_text(first_token.text)));
        }
      }
      builder_.add_term(constraint_index, parse_variable(), coefficient, first_token.line);
    } while (token_.type == Type::sign);
  }

  void parse_objective() {
    const auto header = find_header();
    if (!header || !is_sense(header->section)) {
      reject_token(std::format("{} is an invalid objective sense; an LP file must start with Minimize or Maximize",
                               quote_text(token_.text)));
    }
    builder_.set_sense(header->section == LpSection::minimize ? Sense::min : Sense::max);
    skip_tokens(header->token_count);
    if (is_label() && !find_header()) skip_tokens(2);
    if (!is_section_end()) parse_terms(std::nullopt);
  }

  /// The bounds that the relations of one statement impose on its expression.
  struct Interval {
    std::optional<double> lower_bound;
    std::optional<double> upper_bound;
  };

  /// Parses `constant relation`, if that is next.
  Interval parse_left_bound() {
    const std::size_t length = measure_constant();
    if (length == 0 || !peek_token(length).is_relation()) return {};
    const double value = parse_constant();
    const Type relation = parse_relation();
    Interval interval;
    if (relation != Type::greater_equal) interval.lower_bound = value;
    if (relation != Type::less_equal) interval.upper_bound = value;
    return interval;
  }

  /// Parses `relation constant`, which is optional after a left bound.
  void parse_right_bound(Interval& interval) {
    if (token_.is_relation() || (!interval.lower_bound && !interval.upper_bound)) {
      const Type relation = parse_relation();
      if ((relation != Type::less_equal && interval.lower_bound) ||
          (relation != Type::greater_equal && interval.upper_bound)) {
        builder_.reject_line(previous_token_.line, "the two relations of a range must both be <= or both be >=");
      }
      const double value = parse_constant();
      if (relation != Type::less_equal) interval.lower_bound = value;
      if (relation != Type::greater_equal) interval.upper_bound = value;
    }
    require_statement_end();
  }

  void parse_constraint() {
    const std::size_t line = token_.line;
    if (is_label()) skip_tokens(2);
    const std::size_t index = builder_.add_constraint();
    Interval interval = parse_left_bound();
    const std::size_t constant_length = measure_constant();
    const LpToken successor = peek_token(constant_length);
    if (previous_token_.is_relation() && constant_length > 0 && successor.starts_line) {
      // Both sides are constants if a library has exported a constraint without variables.
      const double value = parse_constant();
      if (is_variable_name()) reject_unexpected_token("a variable on the line of its coefficient");
      if (value < interval.lower_bound.value_or(value) || value > interval.upper_bound.value_or(value)) {
        builder_.reject_line(line, "the constraint has no variables, and is infeasible");
      }
      return;
    }
    parse_terms(index);
    parse_right_bound(interval);
    builder_.set_constraint_bounds(index, interval.lower_bound.value_or(-infinite_bound),
                                   interval.upper_bound.value_or(infinite_bound), line);
  }

  std::size_t parse_declared_variable(LpSection section) {
    if (!builder_.find_variable(token_.text)) unused_variables_.push_back({token_, section});
    return parse_variable();
  }

  void parse_bound() {
    const std::size_t line = token_.line;
    Interval interval = parse_left_bound();
    const std::size_t index = parse_declared_variable(LpSection::bounds);
    if (!interval.lower_bound && !interval.upper_bound) {
      if (is_word(token_, "free")) {
        advance_token();
        builder_.declare_free(index, line);
        return;
      }
      if (!token_.is_relation()) reject_unexpected_token("<=, >=, = or free");
    }
    parse_right_bound(interval);
    // OR-Tools writes every finite lower bound, including 0, and omits an infinite one.
    if (is_ortools_export_) builder_.get_declaration(index).is_free = true;
    if (interval.lower_bound) builder_.set_bound(index, Side::lower, *interval.lower_bound, line);
    if (interval.upper_bound) builder_.set_bound(index, Side::upper, *interval.upper_bound, line);
  }

  void parse_statement(LpSection section) {
    if (section == LpSection::constraints || section == LpSection::additional_constraints) {
      parse_constraint();
    } else if (section == LpSection::bounds) {
      parse_bound();
    } else {
      const std::size_t index = parse_declared_variable(section);
      if (section == LpSection::general) builder_.get_variable(index).is_integer = true;
      if (section == LpSection::binary) builder_.get_declaration(index).is_binary = true;
      if (section == LpSection::semicontinuous) builder_.get_variable(index).is_semicontinuous = true;
    }
  }

  bool is_declared(std::size_t index, LpSection section) {
    const ProgramBuilder::Declaration& declaration = builder_.get_declaration(index);
    if (section == LpSection::semicontinuous) return builder_.get_variable(index).is_semicontinuous;
    return declaration.is_binary ||
           (section == LpSection::bounds ? declaration.has_bound() : builder_.get_variable(index).is_integer);
  }

  /// A misspelled name in a declaration would create a variable, and leave the intended variable undeclared.
  void reject_misspelled_declarations() {
    unused_variables_.resize(std::min(unused_variables_.size(), max_spelling_check_count));
    for (const auto& [token, section] : unused_variables_) {
      const MixedIntegerProgram::Variable& variable = builder_.get_variable(builder_.intern_variable(token.text));
      if (!variable.entries.empty()) continue;
      std::vector<std::string> candidates;
      for (std::size_t j = 0; j < builder_.get_variable_count(); ++j) {
        if (!is_declared(j, section)) candidates.push_back(builder_.get_variable(j).name);
      }
      if (token.starts_line) {
        candidates.append_range(std::array{"Binary", "Binaries", "Bounds", "General", "Integer", "Semi-continuous"});
      }
      const std::string_view first_name = token.text.substr(0, token.text.find(','));
      if (const auto candidate = find_nearest_name(first_name, candidates)) {
        builder_.reject_line(token.line, std::format("{} is in no constraint; did you mean {}? If not, add it to the "
                                                     "objective with a coefficient of 0",
                                                     quote_text(token.text), quote_text(*candidate)));
      }
    }
  }

  ProgramBuilder builder_;
  LpLexer lexer_;
  LpToken previous_token_;
  LpToken token_;
  LpToken next_token_;
  bool is_ortools_export_;
  bool is_gurobi_export_ = false;
  bool is_export_ = false;  ///< Whether a library wrote the file, so that no name is misspelled.
  std::vector<UnusedVariable> unused_variables_;
};

}  // namespace

MixedIntegerProgram parse_lp(const std::string& file_name, std::string_view text) {
  return LpParser(file_name, text).parse_program();
}

}  // namespace askwhen
