#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/matrix.h"

// The binary encodings of a state's columns, which are part of its format.
namespace askwhen {

/// Returns a view of the numbers as little-endian doubles.
std::string_view encode_numbers(VectorView numbers);
Vector decode_numbers(std::string_view bytes);

/// Encodes each string as a 4-byte length followed by its UTF-8 bytes.
std::string encode_strings(const std::vector<std::string>& strings);
void append_encoded_string(std::string& bytes, std::string_view text);
std::vector<std::string> decode_strings(std::string_view bytes);

/// Returns the XXH3 hash of `bytes`. Pass an earlier checksum as `seed` to chain them.
std::int64_t compute_checksum(std::string_view bytes, std::int64_t seed = 0);
/// Returns the chained checksum of the integers' bytes, and then of each byte string.
std::int64_t compute_row_checksum(std::initializer_list<std::int64_t> integers,
                                  std::initializer_list<std::string_view> byte_strings);

}  // namespace askwhen
