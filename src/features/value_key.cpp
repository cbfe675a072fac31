#include "features/value_key.h"

#include <algorithm>

#include "base/text.h"
#include "base/value_spelling.h"
#include "features/text_normalization.h"

namespace askwhen {
namespace {

constexpr bool is_ascii_uppercase(char c) { return c >= 'A' && c <= 'Z'; }
constexpr char to_lowercase_letter(char c) { return is_ascii_uppercase(c) ? static_cast<char>(c - 'A' + 'a') : c; }

/// Returns whether the non-empty `text` is one code point, or one ASCII letter that is repeated in any case.
bool consists_of_one_letter(std::string_view text) {
  return std::ranges::all_of(text.substr(1), [first_letter = to_lowercase_letter(text[0])](char c) {
    const bool is_continuation_byte = (static_cast<unsigned char>(c) & 0xc0U) == 0x80;
    return is_continuation_byte || (is_letter(c) && to_lowercase_letter(c) == first_letter);
  });
}

}  // namespace

std::string_view make_value_key(std::string_view text) {
  text = get_canonical_spelling(unwrap_singleton_list(text));
  if (std::ranges::none_of(text, [](char c) { return is_ascii_uppercase(c) || static_cast<signed char>(c) < 0; }))
    return text;
  if (consists_of_one_letter(text)) return normalize_text(text);
  thread_local std::string key;
  key = fold_value_case(text);
  std::ranges::transform(key, key.begin(), to_lowercase_letter);
  return key;
}

void add_name_index(IndexByName& indices, const std::string& name, std::size_t index) {
  indices[name] = index;
  indices.try_emplace(std::string(make_value_key(name)), index);
}

}  // namespace askwhen
