#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>

struct sqlite3;
struct sqlite3_stmt;

namespace askwhen {

/// Bytes to be stored as a blob rather than as text.
struct Blob {
  std::string_view bytes;
};

/// An SQLite connection that reports failures as exceptions naming the state. The connection is not thread-safe.
class Database {
 public:
  /// `display_name` identifies the file in errors. Readers also open the file for writing where permitted, because
  /// SQLite needs write access to roll back a transaction that a crash interrupted.
  Database(const std::filesystem::path& file, std::string display_name);
  /// Creates a private database, which overflows from memory to a temporary file.
  Database();

  void execute(const std::string& sql);
  /// Returns the first column of the first row, or 0 if there is no row.
  std::int64_t query_integer(const char* sql);
  /// Returns a private database with the same content and display name.
  Database make_private_copy(bool is_in_memory = false);
  /// Stops a private database from creating a temporary file.
  void keep_in_memory();
  /// Returns a value from the file's header that every commit changes. It takes no lock, and so costs one system call.
  std::uint32_t read_change_counter();
  /// Rolls back any open transaction.
  void roll_back() noexcept;
  /// Leaks the connection, because closing it in a forked child would roll back the parent's transaction.
  void abandon_connection() { std::ignore = handle_.release(); }
  std::int64_t get_last_row_id() const;
  void check_integrity();
  const std::string& get_name() const { return display_name_; }
  /// Throws InputError that reports corruption in `location`.
  [[noreturn]] void throw_corruption_error(std::string_view location) const;

 private:
  friend class ReadTransaction;
  friend class Statement;
  void open_connection(const char* file, int flags);
  void check_result(int result_code) const;

  std::string display_name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

/// Keeps other connections from committing between the reads in its scope. It may be nested in any transaction.
class ReadTransaction {
 public:
  explicit ReadTransaction(Database& database) : database_(database) { database_.execute("SAVEPOINT snapshot"); }
  ReadTransaction(const ReadTransaction&) = delete;
  ReadTransaction& operator=(const ReadTransaction&) = delete;
  ~ReadTransaction();

 private:
  Database& database_;
};

/// A prepared statement.
class Statement {
 public:
  Statement(Database& database, const std::string& sql);

  /// Resets the statement, binds the parameters, and fetches the first row. Returns false if there is no row.
  /// Text and blobs are not copied, so they must outlive the iteration.
  template <class... Parameters>
  bool execute(const Parameters&... parameters) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, parameters), ...);
    return fetch_row();
  }
  bool fetch_row();
  void reset();

  std::int64_t get_integer(int column) const;
  std::uint64_t get_unsigned(int column) const { return static_cast<std::uint64_t>(get_integer(column)); }
  double get_double(int column) const;
  bool is_text(int column) const;
  std::string_view get_bytes(int column) const;

 private:
  void bind(int index, std::nullptr_t);
  void bind(int index, std::int64_t value);
  void bind(int index, std::uint64_t value) { bind(index, static_cast<std::int64_t>(value)); }
  void bind(int index, double value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

}  // namespace askwhen
