#include "store/database.h"

#include <sqlite3.h>

#include "askwhen/error.h"
#include "base/format.h"
#include "store/rollback_journal.h"

namespace askwhen {

Database::Database(const std::filesystem::path& file, std::string display_name)
    : display_name_(std::move(display_name)), handle_(nullptr, sqlite3_close_v2) {
  // The busy timeout is long enough for another process to commit a large checkpoint.
  constexpr int busy_timeout_ms = 60'000;
  // An absolute path is never interpreted as a URI or as :memory:.
  open_connection(std::filesystem::absolute(file).c_str(), SQLITE_OPEN_READWRITE);
  sqlite3_busy_timeout(handle_.get(), busy_timeout_ms);
  reject_mismatched_journal(handle_.get(), display_name_);
  // A rollback journal, unlike a write-ahead log, stores every committed label in the main database file. EXTRA also
  // syncs the journal's removal, which is the commit point.
  execute("PRAGMA synchronous = EXTRA");
}

Database::Database() : display_name_("the unsaved state"), handle_(nullptr, sqlite3_close_v2) {
  open_connection("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
}

void Database::open_connection(const char* file, int flags) {
  sqlite3* handle = nullptr;
  const int result_code = sqlite3_open_v2(file, &handle, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  check_result(result_code);
}

void Database::keep_in_memory() { execute("PRAGMA cache_spill = OFF; PRAGMA journal_mode = MEMORY"); }

std::uint32_t Database::read_change_counter() {
  constexpr sqlite3_int64 counter_offset = 24;
  sqlite3_file* file = nullptr;
  std::uint32_t counter = 0;
  sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  if (file != nullptr && file->pMethods != nullptr)
    file->pMethods->xRead(file, &counter, sizeof counter, counter_offset);
  return counter;
}

void Database::roll_back() noexcept {
  if (sqlite3_get_autocommit(handle_.get()) == 0) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

ReadTransaction::~ReadTransaction() {
  sqlite3_exec(database_.handle_.get(), "RELEASE snapshot", nullptr, nullptr, nullptr);
}

Database Database::make_private_copy(bool is_in_memory) {
  Database copy;
  if (is_in_memory) copy.keep_in_memory();
  copy.display_name_ = display_name_;
  sqlite3_backup* backup = sqlite3_backup_init(copy.handle_.get(), "main", handle_.get(), "main");
  sqlite3_backup_step(backup, -1);
  copy.check_result(backup == nullptr ? sqlite3_errcode(copy.handle_.get()) : sqlite3_backup_finish(backup));
  return copy;
}

void Database::throw_corruption_error(std::string_view location) const {
  throw InputError(std::format("{} is damaged at {}; restore it from a copy", display_name_, location));
}

std::int64_t Database::get_last_row_id() const { return sqlite3_last_insert_rowid(handle_.get()); }

void Database::check_integrity() {
  Statement statement(*this, "PRAGMA quick_check(1)");
  if (statement.execute() && statement.get_bytes(0) != "ok") {
    throw InputError(std::format("{} is damaged; restore it from a copy", display_name_));
  }
}

void Database::check_result(int result_code) const {
  switch (result_code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
      return;
    case SQLITE_CANTOPEN:
      throw InputError(std::format("cannot open the state {}; check its name, or make one with init", display_name_));
    case SQLITE_NOTADB:
      throw InputError(std::format("{} is not an askwhen state; check the order of the arguments", display_name_));
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
      throw InputError(
          std::format("{} is damaged ({}); restore it from a copy", display_name_, sqlite3_errmsg(handle_.get())));
    case SQLITE_FULL:
    case SQLITE_IOERR:
      throw std::runtime_error(std::format("{}: {}; check the space on its disk. It still holds every label committed",
                                           display_name_, sqlite3_errmsg(handle_.get())));
    default:
      throw std::runtime_error(std::format("{}: {}", display_name_, sqlite3_errmsg(handle_.get())));
  }
}

void Database::execute(const std::string& sql) {
  check_result(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::query_integer(const char* sql) {
  Statement statement(*this, sql);
  return statement.execute() ? statement.get_integer(0) : 0;
}

Statement::Statement(Database& database, const std::string& sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database_.check_result(sqlite3_prepare_v2(database_.handle_.get(), sql.c_str(), -1, &handle, nullptr));
  handle_.reset(handle);
}

bool Statement::fetch_row() {
  const int result_code = sqlite3_step(handle_.get());
  database_.check_result(result_code);
  return result_code == SQLITE_ROW;
}

std::int64_t Statement::get_integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }

double Statement::get_double(int column) const { return sqlite3_column_double(handle_.get(), column); }

bool Statement::is_text(int column) const { return sqlite3_column_type(handle_.get(), column) == SQLITE_TEXT; }

std::string_view Statement::get_bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind(int index, std::nullptr_t) { database_.check_result(sqlite3_bind_null(handle_.get(), index)); }

void Statement::bind(int index, std::int64_t value) {
  database_.check_result(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, double value) {
  database_.check_result(sqlite3_bind_double(handle_.get(), index, value));
}

// SQLite binds a null pointer as NULL, so an empty value needs a non-null pointer.
void Statement::bind(int index, std::string_view text) {
  const char* data = text.empty() ? "" : text.data();
  database_.check_result(sqlite3_bind_text64(handle_.get(), index, data, text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind(int index, Blob blob) {
  const char* data = blob.bytes.empty() ? "" : blob.bytes.data();
  database_.check_result(sqlite3_bind_blob64(handle_.get(), index, data, blob.bytes.size(), SQLITE_STATIC));
}

}  // namespace askwhen
