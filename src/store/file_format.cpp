#include "store/file_format.h"

#include "askwhen/error.h"
#include "base/format.h"
#include "store/checkpoint.h"
#include "store/journal.h"
#include "store/migrate_format_1.h"
#include "store/stored_reservoir.h"

namespace askwhen {
namespace {

constexpr std::int64_t application_id = 0x61736b77;  // "askw"

void write_current_format(Database& database) {
  database.execute(std::format("PRAGMA user_version = {}", current_format));
}

}  // namespace

void create_tables(Database& database) {
  database.execute(std::format("PRAGMA application_id = {}", application_id));
  Journal::create_tables(database);
  StoredReservoir::create_table(database);
  create_checkpoint_tables(database);
  write_current_format(database);
}

std::int64_t read_format(Database& database) {
  const std::int64_t format = database.query_integer("PRAGMA user_version");
  if (database.query_integer("PRAGMA application_id") != application_id || format < 1) {
    throw InputError(std::format("{} is not an askwhen state; check the order of the arguments", database.get_name()));
  }
  if (format > current_format) {
    throw InputError(std::format("{} has format {}, and this askwhen reads up to format {}; upgrade askwhen",
                                 database.get_name(), format, current_format));
  }
  return format;
}

void migrate_to_current_format(Database& database) {
  if (read_format(database) == 1) migrate_format_1(database);
  write_current_format(database);
}

}  // namespace askwhen
