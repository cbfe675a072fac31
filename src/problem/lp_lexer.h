#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace askwhen {

struct LpToken {
  enum class Type : std::uint8_t {
    name,
    number,
    sign,
    less_equal,
    greater_equal,
    equal,
    colon,
    symbol,  ///< Any other operator or character, or a name with unbalanced brackets.
    end_of_input,
  };

  Type type = Type::end_of_input;
  std::string_view text;
  std::size_t line = 1;
  bool starts_line = false;
  bool follows_whitespace = false;

  bool is_relation() const { return type == Type::less_equal || type == Type::greater_equal || type == Type::equal; }
};

/// Splits LP text into tokens, and skips comments. A copy of the lexer provides lookahead.
class LpLexer {
 public:
  explicit LpLexer(std::string_view text) : input_(text) {}

  LpToken read_token();

 private:
  void skip_whitespace_and_comments();

  std::string_view input_;
  std::size_t line_ = 1;
  std::size_t previous_token_line_ = 0;
};

}  // namespace askwhen
