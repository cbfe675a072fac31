#include "store/item_log.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "base/format.h"
#include "store/column_encoding.h"

namespace askwhen {
namespace {

struct LogHeader {
  std::uint64_t log_id;
  std::int64_t boot_id;
};

/// The size has its own checksum, which distinguishes a corrupt size from a partially written record.
struct RecordHeader {
  std::uint64_t payload_size;
  std::int64_t size_checksum;
  std::int64_t payload_checksum;
};

/// The start of a record's payload. The length-prefixed numbers, solution, context, id, group and strings follow.
struct RecordScalars {
  std::uint64_t item_number;
  std::int64_t last_event_id;
  double probability;
  double predicted_loss;
  std::uint64_t is_queried;
};
constexpr std::size_t first_string_feature_index = 5;

/// Returns a hash of the kernel's boot id. Unsynced writes are in the page cache for as long as that id is unchanged.
std::int64_t get_boot_id() {
  static const std::int64_t boot_id = [] {
    std::string text;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> text;
    return compute_checksum(text);
  }();
  return boot_id;
}

template <class Struct>
std::string_view encode_struct(const Struct& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Removes the struct from the start of `bytes`.
template <class Struct>
Struct decode_struct(std::string_view& bytes) {
  Struct value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::optional<LoggedItem> decode_logged_item(std::string_view payload) {
  if (payload.size() < sizeof(RecordScalars)) return std::nullopt;
  const auto scalars = decode_struct<RecordScalars>(payload);
  std::vector<std::string> fields = decode_strings(payload);
  if (fields.size() < first_string_feature_index) return std::nullopt;
  LoggedItem logged_item{scalars.item_number,
                         scalars.last_event_id,
                         {scalars.probability,
                          scalars.is_queried != 0,
                          decode_numbers(fields[1]),
                          {std::move(fields[4]), scalars.predicted_loss}},
                         {decode_numbers(fields[0]), {}, std::move(fields[3]), std::move(fields[2])}};
  fields.erase(fields.begin(), fields.begin() + first_string_feature_index);
  logged_item.item.string_features = std::move(fields);
  return logged_item;
}

}  // namespace

ItemLogReference ItemLogReference::parse_note(const std::optional<std::string>& note) {
  ItemLogReference reference;
  std::istringstream fields(note.value_or("0"));
  fields >> reference.log_id;
  if (reference.log_id != 0 && !(fields >> *reference.reserved_item_count)) reference.reserved_item_count.reset();
  return reference;
}

std::string ItemLogReference::format_note() const {
  return log_id == 0 ? "0" : std::format("{} {}", log_id, reserved_item_count.value_or(0));
}

std::string encode_log_header(std::uint64_t log_id) {
  return std::string(encode_struct(LogHeader{log_id, get_boot_id()}));
}

void encode_logged_item(std::string& bytes, std::uint64_t item_number, std::int64_t last_event_id,
                        const ItemOutcome& outcome, const Item& item) {
  const std::size_t header_offset = bytes.size();
  bytes.append(sizeof(RecordHeader), '\0');
  bytes += encode_struct(RecordScalars{item_number, last_event_id, outcome.probability,
                                       outcome.draw_parameters.predicted_loss, outcome.is_queried ? 1U : 0U});
  for (const std::string_view field :
       {encode_numbers(item.numbers), encode_numbers(outcome.solution), std::string_view(item.context),
        outcome.is_queried ? std::string_view(item.id) : "", std::string_view(outcome.draw_parameters.group)}) {
    append_encoded_string(bytes, field);
  }
  for (const std::string& text : item.string_features) append_encoded_string(bytes, text);
  const std::string_view payload = std::string_view(bytes).substr(header_offset + sizeof(RecordHeader));
  const RecordHeader header{payload.size(), compute_checksum(encode_struct(std::uint64_t{payload.size()})),
                            compute_checksum(payload)};
  std::ranges::copy(encode_struct(header), bytes.begin() + static_cast<std::ptrdiff_t>(header_offset));
}

ItemLogContents read_item_log(const std::filesystem::path& path, std::uint64_t log_id, std::uint64_t offset) {
  ItemLogContents contents{.items = {}, .is_complete = false};
  std::ifstream file(path, std::ios::binary);
  LogHeader log_header{};
  if (!file.read(reinterpret_cast<char*>(&log_header), sizeof log_header) || log_header.log_id != log_id)
    return contents;
  contents.start_offset = offset = std::max<std::uint64_t>(offset, sizeof log_header);
  const std::streamoff file_size = file.seekg(0, std::ios::end).tellg();
  if (std::cmp_less(file_size, offset)) return contents;
  std::string buffer(static_cast<std::uint64_t>(file_size) - offset, '\0');
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(buffer.data(), std::ssize(buffer))) return contents;

  for (std::string_view bytes = buffer; bytes.size() >= sizeof(RecordHeader);) {
    const auto header = decode_struct<RecordHeader>(bytes);
    if (compute_checksum(encode_struct(header.payload_size)) != header.size_checksum) return contents;
    if (header.payload_size > bytes.size()) break;
    const std::string_view payload = bytes.substr(0, header.payload_size);
    bytes.remove_prefix(payload.size());
    if (compute_checksum(payload) != header.payload_checksum) return contents;
    std::optional<LoggedItem> logged_item = decode_logged_item(payload);
    if (!logged_item) return contents;
    logged_item->end_offset = offset += sizeof header + payload.size();
    contents.items.push_back(std::move(*logged_item));
  }
  contents.has_partial_record = std::cmp_less(offset, file_size);
  contents.is_complete = log_header.boot_id == get_boot_id();
  return contents;
}

}  // namespace askwhen
