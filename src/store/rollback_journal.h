#pragma once

#include <filesystem>
#include <string>

struct sqlite3;

// SQLite associates a `-journal` file with a database by name alone, and would copy its pages into any file of that
// name.
namespace askwhen {

/// Throws InputError if a rollback journal exists for `path`, where a state is about to be created.
void reject_leftover_journal(const std::filesystem::path& path);

/// Throws InputError if the rollback journal of `connection` was written for other contents than the database's, as
/// after a restore from a backup. Call it before the connection's first query.
void reject_mismatched_journal(sqlite3* connection, const std::string& display_name);

}  // namespace askwhen
