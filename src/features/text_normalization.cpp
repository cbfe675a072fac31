#include "features/text_normalization.h"

#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace askwhen {
namespace {

/// Maps typographic double quotes to ASCII. UTF8PROC_LUMP does this only for single quotes.
utf8proc_int32_t map_double_quote(utf8proc_int32_t code_point, void* /*data*/) {
  return code_point >= 0x201C && code_point <= 0x201F ? '"' : code_point;
}

/// Appends the normalized `segment` to `output`, or appends `segment` unchanged if it is invalid UTF-8.
void append_normalized_segment(std::string& output, std::string_view segment, int flags) {
  const auto options = static_cast<utf8proc_option_t>(flags | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_LUMP);
  thread_local std::vector<utf8proc_int32_t> code_points;
  const auto decompose_segment = [&] {
    return utf8proc_decompose_custom(reinterpret_cast<const utf8proc_uint8_t*>(segment.data()), std::ssize(segment),
                                     code_points.data(), std::ssize(code_points), options, map_double_quote, nullptr);
  };
  utf8proc_ssize_t length = decompose_segment();
  if (length >= std::ssize(code_points)) {
    code_points.resize(2 * length + 1);
    length = decompose_segment();
  }
  if (length >= 0) length = utf8proc_reencode(code_points.data(), length, options);
  output += length < 0 ? segment : std::string_view(reinterpret_cast<const char*>(code_points.data()), length);
}

/// Normalizes only the non-ASCII segments of `text`, because utf8proc is slow. Each segment includes the preceding
/// character, with which a combining mark may compose.
std::string_view apply_normalization(std::string_view text, int flags) {
  if (is_ascii(text)) return text;
  const auto is_non_ascii = [](unsigned char byte) { return byte >= 0x80; };
  thread_local std::string result;
  result.clear();
  for (const auto* cursor = text.begin(); cursor != text.end();) {
    const auto* segment_begin = std::find_if(cursor, text.end(), is_non_ascii);
    const auto* segment_end = std::find_if_not(segment_begin, text.end(), is_non_ascii);
    if (segment_begin != cursor) --segment_begin;
    append_normalized_segment(result.append(cursor, segment_begin), {segment_begin, segment_end}, flags);
    cursor = segment_end;
  }
  return result;
}

}  // namespace

std::string_view normalize_text(std::string_view text) { return apply_normalization(text, 0); }

std::string_view fold_value_case(std::string_view text) { return apply_normalization(text, UTF8PROC_CASEFOLD); }

std::string_view fold_case(std::string_view text) {
  return apply_normalization(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
}

}  // namespace askwhen
