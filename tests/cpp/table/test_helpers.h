#pragma once

#include <unistd.h>

#include <fstream>

#include "askwhen/error.h"
#include "askwhen/table.h"
#include "askwhen/task.h"
#include "base/format.h"

namespace askwhen {

/// A temporary file with the given `content`, which the destructor removes.
class TemporaryTableFile {
 public:
  explicit TemporaryTableFile(std::string_view content) { std::ofstream(path, std::ios::binary) << content; }
  TemporaryTableFile(const TemporaryTableFile&) = delete;
  TemporaryTableFile& operator=(const TemporaryTableFile&) = delete;
  ~TemporaryTableFile() { std::filesystem::remove(path); }

  const std::filesystem::path path = std::filesystem::temp_directory_path() / std::format("table-{}.csv", getpid());
};

inline Task make_labeled_task(const std::string& label, std::optional<std::string> kind = {}) {
  Task task;
  task.roles.label = {label};
  task.problem.kind = std::move(kind);
  return task;
}

/// Reads `content` from a file, and formats each row as "numbers|strings>label;".
/// Returns the error message instead if an InputError is thrown.
inline std::string read_table_as_text(std::string_view content, const ReadOptions& options = {},
                                      Task task = make_labeled_task("y")) {
  const TemporaryTableFile file(content);
  try {
    Table table(file.path, options);
    const Schema schema = infer_schema(table, task);
    const bool is_classification = task.problem.kind == "classification";
    table.bind_schema(schema, is_classification ? Table::LabelMode::classes : Table::LabelMode::numbers);
    std::string rows;
    std::uint64_t row_count = 0;
    Item item;
    for (Label label; table.read_row(item, label); ++row_count) {
      rows += std::format("{}|{}>", join(item.numbers, " "), join(item.string_features, " "));
      rows += is_classification ? std::get<std::string>(label) : join(std::get<Vector>(label), " ");
      rows += ';';
    }
    if (count_rows(file.path, options) != row_count)
      throw std::logic_error("count_rows differs from the number of rows read");
    return rows;
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace askwhen
