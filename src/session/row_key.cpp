#include "askwhen/row_key.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <functional>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/value_spelling.h"
#include "math/random.h"
#include "session/ticket_numbering.h"

namespace askwhen {
namespace {

/// Returns the integer at the start of `text`, or 0 if there is none.
std::uint64_t parse_leading_integer(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::size_t find_free_index(const RecordIndex::DuplicateRecords& duplicates) {
  if (duplicates.empty() || duplicates.rbegin()->first + 1 == duplicates.size()) return duplicates.size();
  std::size_t duplicate_index = 0;
  while (duplicates.contains(duplicate_index)) ++duplicate_index;
  return duplicate_index;
}

/// Hashes the features and the context of `item`, with `get_spelling` applied to each string.
template <class SpellingFunction>
std::uint64_t hash_item_content(const Item& item, SpellingFunction get_spelling) {
  const std::string_view context = get_spelling(item.context);
  std::uint64_t hash = XXH3_64bits(context.data(), context.size());
  for (const double number : item.numbers) {
    // Adding zero converts −0 to 0. The low 10 bits of the significand are rounded off.
    const std::uint64_t rounded_bits = (std::bit_cast<std::uint64_t>(number + 0.0) + 512) >> 10U;
    hash = mix_bits(hash + (std::isnan(number) ? ~std::uint64_t{0} : rounded_bits));
  }
  for (const std::string& string_feature : item.string_features) {
    const std::string_view text = get_spelling(string_feature);
    hash = XXH3_64bits_withSeed(text.data(), text.size(), hash);
  }
  return hash;
}

/// Returns the identity of `item` with its strings as they are spelled, which ticket checksums and format 1 keys cover.
std::string make_exact_row_identity(const Item& item) {
  return item.id.empty() ? make_row_identity(hash_item_content(item, std::identity())) : make_row_identity(item);
}

}  // namespace

std::uint64_t compute_content_hash(const Item& item) { return hash_item_content(item, get_canonical_spelling); }

bool has_same_features(const Item& left, const Item& right) {
  // A spreadsheet saves about 10 significant digits. Integers are saved in full.
  constexpr double relative_tolerance = 1e-9;
  const auto is_close = [](double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
    if (a == std::trunc(a) && b == std::trunc(b)) return a == b;
    return std::abs(a - b) <= relative_tolerance * std::abs(a);
  };
  return compute_content_hash(left) == compute_content_hash(right) ||
         (left.context == right.context && left.string_features == right.string_features &&
          std::ranges::equal(left.numbers, right.numbers, is_close));
}

std::string make_row_identity(std::uint64_t hash) { return std::format("row:{:016x}", hash); }

std::string make_row_identity(const Item& item) {
  return item.id.empty() ? make_row_identity(compute_content_hash(item)) : "id:" + item.id;
}

std::string make_row_key(std::string_view identity, std::size_t duplicate_index) {
  return std::format("{}#{}", identity, duplicate_index);
}

RecordIndex::RecordIndex(const State& state) {
  // Records without a row key are assigned the remaining duplicate indices.
  std::vector<std::pair<std::string, Record>> stream_records;
  state.for_each_record([&](const Record& stored_record) {
    if (stored_record.is_cancelled) return;
    const std::string identity = make_row_identity(stored_record.item);
    if (!stored_record.item.id.empty()) {
      records_by_identity_[identity][compute_content_hash(stored_record.item)] = stored_record;
      return;
    }
    Record record = stored_record;
    record.item = Item();
    std::string_view key_suffix = stored_record.key;
    if (!(consume_prefix(key_suffix, identity + '#') ||
          consume_prefix(key_suffix, make_exact_row_identity(stored_record.item) + '#')) ||
        !records_by_identity_[identity].try_emplace(parse_leading_integer(key_suffix), record).second) {
      stream_records.emplace_back(identity, std::move(record));
    }
  });
  for (auto& [identity, record] : stream_records) {
    DuplicateRecords& duplicates = records_by_identity_[identity];
    duplicates.emplace(find_free_index(duplicates), std::move(record));
  }
}

const RecordIndex::DuplicateRecords& RecordIndex::find_records(const std::string& identity) const {
  static const DuplicateRecords no_records;
  const auto entry = records_by_identity_.find(identity);
  return entry == records_by_identity_.end() ? no_records : entry->second;
}

bool RecordIndex::match_next_row(const Item& item) {
  if (records_by_identity_.empty()) return false;
  const std::string identity = make_row_identity(item);
  const DuplicateRecords& duplicates = find_records(identity);
  if (duplicates.empty()) return false;
  if (item.id.empty()) return duplicates.contains(occurrence_counts_[identity]++);
  return duplicates.contains(compute_content_hash(item)) ||
         std::ranges::any_of(duplicates, [&](const auto& entry) { return has_same_features(entry.second.item, item); });
}

std::string RecordIndex::reserve_key(const Item& item) {
  const std::string identity = make_row_identity(item);
  if (!item.id.empty()) return make_row_key(identity, compute_content_hash(item));
  DuplicateRecords& duplicates = records_by_identity_[identity];
  return make_row_key(identity, duplicates.try_emplace(find_free_index(duplicates)).first->first);
}

std::string format_ticket(std::uint64_t state_id, const Record& record) {
  // The alphabet has no vowels, so a checksum cannot form a word.
  constexpr std::string_view checksum_alphabet = "bcdfghjkmnpqrstvwxz";
  constexpr int checksum_length = 6;
  const auto ticket_number = static_cast<std::uint64_t>(record.ticket.value_or(Ticket{}));
  const std::string identity = make_exact_row_identity(record.item);
  std::uint64_t checksum = XXH3_64bits_withSeed(identity.data(), identity.size(), mix_bits(state_id) + ticket_number);
  std::string text = std::format("t{}-", ticket_number);
  for (int i = 0; i < checksum_length; ++i, checksum /= checksum_alphabet.size())
    text += checksum_alphabet[checksum % checksum_alphabet.size()];
  return text;
}

bool is_bare_ticket(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

std::uint64_t read_state_id(const State& state) { return parse_leading_integer(state.get_note("study").value_or("")); }

Record find_ticket_record(const State& state, std::string_view text) {
  const std::string normalized_text = to_ascii_lowercase(trim_whitespace(text));
  std::string_view digits = normalized_text;
  const bool is_bare = is_bare_ticket(normalized_text);
  std::optional<Record> record;
  const TicketNumbering numbering(state);
  if (is_bare || consume_prefix(digits, "t")) {
    if (const auto ticket = numbering.find_ticket(parse_leading_integer(digits))) record = state.find_record(*ticket);
  }
  if (record && (is_bare || format_ticket(read_state_id(state), numbering.renumber_record(*record)) == normalized_text))
    return std::move(*record);
  throw InputError(
      std::format("this state never issued the ticket {}: it is from another study, was changed, or is newer than a "
                  "restored backup. Check the state's name; pick --pending writes the pending tickets again.",
                  quote_text(text)));
}

}  // namespace askwhen
