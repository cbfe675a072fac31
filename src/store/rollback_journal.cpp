#include "store/rollback_journal.h"

#include <sqlite3.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <optional>
#include <string_view>

#include "askwhen/error.h"
#include "base/format.h"

namespace askwhen {
namespace {

// The layouts are specified in https://sqlite.org/fileformat.html.
constexpr std::size_t database_header_size = 100;
constexpr std::size_t change_counter_offset = 24;
constexpr std::size_t page_count_offset = 28;
constexpr std::string_view journal_magic = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7";
constexpr std::size_t journal_header_size = 28;
constexpr std::size_t record_count_offset = 8;
constexpr std::size_t initial_page_count_offset = 16;
constexpr std::size_t sector_size_offset = 20;
constexpr std::size_t page_size_offset = 24;

std::uint32_t decode_big_endian(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.substr(offset).data(), sizeof value);
  return std::byteswap(value);
}

std::optional<std::string> read_journal_bytes(std::ifstream& journal, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  if (!journal.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) return std::nullopt;
  return bytes;
}

/// Returns the database header from before the transaction, if the journal contains page 1. A journal is a sequence of
/// sector-aligned segments, whose records consist of a page number, a page and a checksum.
std::optional<std::string> find_original_header(std::ifstream& journal, std::string_view journal_header) {
  const std::uint64_t sector_size = decode_big_endian(journal_header, sector_size_offset);
  const std::uint64_t record_size = decode_big_endian(journal_header, page_size_offset) + 2 * sizeof(std::uint32_t);
  for (std::uint64_t offset = 0; sector_size > 0; offset = (offset + sector_size - 1) / sector_size * sector_size) {
    const std::optional<std::string> segment = read_journal_bytes(journal, offset, journal_header_size);
    if (!segment || !segment->starts_with(journal_magic)) break;
    offset += sector_size;
    for (std::uint32_t i = 0; i < decode_big_endian(*segment, record_count_offset); ++i, offset += record_size) {
      const auto record = read_journal_bytes(journal, offset, sizeof(std::uint32_t) + database_header_size);
      if (!record) return std::nullopt;
      if (decode_big_endian(*record, 0) == 1) return record->substr(sizeof(std::uint32_t));
    }
  }
  return std::nullopt;
}

// Page 1 is rewritten only by the commit, which increments its change counter.
bool is_journal_of_database(std::ifstream& journal, std::string_view database_header) {
  const std::optional<std::string> journal_header = read_journal_bytes(journal, 0, journal_header_size);
  // SQLite ignores a journal without the magic number.
  if (!journal_header || !journal_header->starts_with(journal_magic)) return true;
  const std::optional<std::string> original_header = find_original_header(journal, *journal_header);
  if (!original_header) {
    return decode_big_endian(*journal_header, initial_page_count_offset) ==
           decode_big_endian(database_header, page_count_offset);
  }
  return *original_header == database_header || decode_big_endian(*original_header, change_counter_offset) + 1 ==
                                                    decode_big_endian(database_header, change_counter_offset);
}

[[noreturn]] void throw_foreign_journal_error(const std::string& journal_name, const std::string& state_name) {
  throw InputError(
      std::format("{} belongs to an earlier file named {}, and would corrupt this one; move it together with that "
                  "file, or remove it",
                  journal_name, state_name));
}

}  // namespace

void reject_leftover_journal(const std::filesystem::path& path) {
  const std::string journal_name = path.string() + "-journal";
  std::error_code error;
  const std::uintmax_t journal_size = std::filesystem::file_size(journal_name, error);
  // If the state exists by now, another process has created it and the journal.
  if (!error && journal_size > 0 && !std::filesystem::exists(path))
    throw_foreign_journal_error(journal_name, path.string());
}

// The database is read through SQLite's descriptor, because closing another one would release the process's locks on
// the file. The shared lock prevents a commit or a rollback between the reads of the two files.
void reject_mismatched_journal(sqlite3* connection, const std::string& display_name) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file == nullptr || file->pMethods == nullptr || file->pMethods->xLock(file, SQLITE_LOCK_SHARED) != SQLITE_OK)
    return;
  const std::string journal_name = sqlite3_filename_journal(sqlite3_db_filename(connection, "main"));
  std::ifstream journal(journal_name, std::ios::binary);
  std::string header(database_header_size, '\0');
  const bool is_mismatched = journal &&
                             file->pMethods->xRead(file, header.data(), database_header_size, 0) == SQLITE_OK &&
                             !is_journal_of_database(journal, header);
  file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
  if (is_mismatched) throw_foreign_journal_error(journal_name, display_name);
}

}  // namespace askwhen
