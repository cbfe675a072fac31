#include "problem/lp_lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace askwhen {
namespace {

using LpTokenType = LpToken::Type;

constexpr std::string_view no_break_space = "\xC2\xA0";

/// An operator precedes its own prefixes. The non-ASCII operators come from word processors, and are listed so that
/// they cannot become part of a name.
constexpr auto lp_operators = std::to_array<std::pair<std::string_view, LpTokenType>>({
    {"<->", LpTokenType::symbol},       {"->", LpTokenType::symbol},       {"<=", LpTokenType::less_equal},
    {"=<", LpTokenType::less_equal},    {"<", LpTokenType::less_equal},    {">=", LpTokenType::greater_equal},
    {"=>", LpTokenType::greater_equal}, {">", LpTokenType::greater_equal}, {"==", LpTokenType::equal},
    {"=", LpTokenType::equal},          {"+", LpTokenType::sign},          {"-", LpTokenType::sign},
    {":", LpTokenType::colon},          {"*", LpTokenType::symbol},        {"/", LpTokenType::symbol},
    {"^", LpTokenType::symbol},         {";", LpTokenType::symbol},        {"−", LpTokenType::symbol},
    {"–", LpTokenType::symbol},         {"—", LpTokenType::symbol},        {"≤", LpTokenType::symbol},
    {"≥", LpTokenType::symbol},         {"×", LpTokenType::symbol},        {"·", LpTokenType::symbol},
    {"²", LpTokenType::symbol},
});

const std::pair<std::string_view, LpTokenType>* find_lp_operator(std::string_view input) {
  if (is_letter(input.front()) || is_digit(input.front())) return nullptr;
  const auto position =
      std::ranges::find_if(lp_operators, [&](const auto& entry) { return input.starts_with(entry.first); });
  return position == lp_operators.end() ? nullptr : &*position;
}

bool is_control_or_space(char character) { return static_cast<unsigned char>(character) <= ' '; }

/// Square brackets enclose an index, which may contain operators, as in x[-1,a/b].
std::pair<std::size_t, LpTokenType> scan_lp_name(std::string_view input) {
  std::size_t length = 0;
  int bracket_depth = 0;
  int parenthesis_depth = 0;
  for (; length < input.size() && !is_control_or_space(input[length]); ++length) {
    const std::string_view suffix = input.substr(length);
    const char character = suffix.front();
    if (bracket_depth == 0) {
      if (character == '\\' || character == ']' || suffix.starts_with(no_break_space)) break;
      if (find_lp_operator(suffix) != nullptr) break;
      parenthesis_depth += (character == '(' ? 1 : 0) - (character == ')' ? 1 : 0);
    }
    bracket_depth += (character == '[' ? 1 : 0) - (character == ']' ? 1 : 0);
  }
  const bool is_valid = bracket_depth == 0 && parenthesis_depth == 0 && input[length - 1] != ',';
  return {length, is_valid ? LpTokenType::name : LpTokenType::symbol};
}

/// Returns the length and the type of the token at the start of `input`, which is not empty.
std::pair<std::size_t, LpTokenType> scan_lp_token(std::string_view input, bool starts_line) {
  // The name of a constraint ends at its colon, so it may start with a digit or contain a hyphen.
  if (const std::size_t length = starts_line ? input.find_first_of(" \t\n\\<>=:") : 0;
      length > 0 && length < input.size() && input[length] == ':') {
    return {length, LpTokenType::name};
  }
  if (const auto* entry = find_lp_operator(input)) return {entry->first.size(), entry->second};
  if (is_digit(input.front()) || input.front() == '.') {
    double value = 0;
    const char* end = std::from_chars(input.data(), input.data() + input.size(), value).ptr;
    if (end != input.data()) return {static_cast<std::size_t>(end - input.data()), LpTokenType::number};
  }
  if (is_control_or_space(input.front()) || std::string_view("[](),.").contains(input.front())) {
    return {1, LpTokenType::symbol};
  }
  return scan_lp_name(input);
}

}  // namespace

void LpLexer::skip_whitespace_and_comments() {
  while (!input_.empty()) {
    std::size_t length = 0;
    if (is_space(input_.front())) {
      length = 1;
    } else if (input_.starts_with(no_break_space)) {
      length = no_break_space.size();
    } else if (input_.starts_with('\\')) {
      length = std::min(input_.find('\n'), input_.size());
    } else if (input_.starts_with("/*")) {
      const std::size_t terminator_index = input_.find("*/", 2);
      length = terminator_index == std::string_view::npos ? input_.size() : terminator_index + 2;
    } else {
      return;
    }
    line_ += static_cast<std::size_t>(std::ranges::count(input_.substr(0, length), '\n'));
    input_.remove_prefix(length);
  }
}

LpToken LpLexer::read_token() {
  const std::size_t initial_size = input_.size();
  skip_whitespace_and_comments();
  if (input_.empty()) return {.text = {}, .line = std::max<std::size_t>(previous_token_line_, 1), .starts_line = true};
  const bool starts_line = std::exchange(previous_token_line_, line_) != line_;
  const auto [length, type] = scan_lp_token(input_, starts_line);
  const LpToken token{type, input_.substr(0, length), line_, starts_line, input_.size() != initial_size};
  input_.remove_prefix(length);
  return token;
}

}  // namespace askwhen
