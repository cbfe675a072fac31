#pragma once

#include <string_view>

// These functions leave ASCII text and invalid UTF-8 unchanged. The result may point into a thread-local buffer, which
// the next call of any of them overwrites.
namespace askwhen {

/// Applies Unicode NFC normalization, and maps variants of spaces, dashes and quotes to their ASCII equivalents.
std::string_view normalize_text(std::string_view text);

/// Extends `normalize_text` with case folding only, so that m² and m2 stay distinct. Uppercase ASCII may remain.
std::string_view fold_value_case(std::string_view text);

/// Extends `normalize_text` with compatibility normalization (NFKC) and case folding. Uppercase ASCII may remain.
std::string_view fold_case(std::string_view text);

}  // namespace askwhen
