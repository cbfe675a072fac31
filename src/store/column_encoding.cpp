#include "store/column_encoding.h"

#include <xxhash.h>

#include <cstring>

namespace askwhen {

std::string_view encode_numbers(VectorView numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()};
}

Vector decode_numbers(std::string_view bytes) {
  Vector numbers(bytes.size() / sizeof(double));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(double));
  return numbers;
}

void append_encoded_string(std::string& bytes, std::string_view text) {
  const auto length = static_cast<std::uint32_t>(text.size());
  bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
}

std::string encode_strings(const std::vector<std::string>& strings) {
  std::string bytes;
  for (const std::string& text : strings) append_encoded_string(bytes, text);
  return bytes;
}

std::vector<std::string> decode_strings(std::string_view bytes) {
  std::vector<std::string> strings;
  for (std::uint32_t length = 0; bytes.size() >= sizeof length;
       bytes.remove_prefix(sizeof length + strings.back().size())) {
    std::memcpy(&length, bytes.data(), sizeof length);
    strings.emplace_back(bytes.substr(sizeof length, length));
  }
  return strings;
}

std::int64_t compute_checksum(std::string_view bytes, std::int64_t seed) {
  return static_cast<std::int64_t>(XXH3_64bits_withSeed(bytes.data(), bytes.size(), static_cast<std::uint64_t>(seed)));
}

std::int64_t compute_row_checksum(std::initializer_list<std::int64_t> integers,
                                  std::initializer_list<std::string_view> byte_strings) {
  std::int64_t checksum =
      compute_checksum({reinterpret_cast<const char*>(integers.begin()), integers.size() * sizeof(std::int64_t)});
  for (const std::string_view bytes : byte_strings) checksum = compute_checksum(bytes, checksum);
  return checksum;
}

}  // namespace askwhen
