#include "output_file.h"

#include <algorithm>
#include <vector>

#include "askwhen/error.h"
#include "askwhen/task.h"
#include "base/format.h"

namespace askwhen::cli {
namespace {

namespace fs = std::filesystem;

fs::path resolve_path(const std::string& path) { return fs::weakly_canonical(fs::absolute(path)); }

/// Returns the paths that the command may read. The value of any task flag counts, because some are file names.
std::vector<fs::path> list_input_paths(const Arguments& arguments) {
  std::vector<fs::path> paths{arguments.data_path == "-" ? "/dev/stdin" : arguments.data_path};
  for (const TaskOverride& task_override : arguments.overrides) paths.emplace_back(task_override.value);
  if (arguments.task_path && fs::is_regular_file(*arguments.task_path)) {
    paths.emplace_back(*arguments.task_path);
    paths.append_range(list_task_paths(*arguments.task_path));
  }
  return paths;
}

bool is_database(const std::string& path) {
  std::string magic_string;
  std::getline(std::ifstream(path, std::ios::binary), magic_string, '\0');
  return magic_string == "SQLite format 3";
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const Arguments& arguments) : path_(path) {
  if (fs::is_other(path)) {
    stream_.open(path);
    return;
  }
  const fs::path destination = resolve_path(path);
  const auto is_destination = [&](const fs::path& input_path) {
    std::error_code ignored_error;
    return fs::equivalent(input_path, destination, ignored_error);
  };
  if (std::ranges::any_of(list_input_paths(arguments), is_destination) ||
      (arguments.save_path && resolve_path(*arguments.save_path) == destination)) {
    throw InputError(std::format(
        "{} is named twice, in the command or its task, and writing it would overwrite the other file; choose "
        "another path",
        path));
  }
  if (fs::is_regular_file(path) && is_database(path)) {
    throw InputError(std::format("{} is a state, and a state is never replaced; choose another name", path));
  }
  stream_.open(staged_file_.emplace(destination).get_staging_path(), std::ios::binary);
}

void OutputFile::commit_file() {
  stream_.close();
  if (!stream_) throw std::runtime_error(std::format("cannot write {}; is the disk full?", path_));
  if (staged_file_) staged_file_->replace_destination();
}

}  // namespace askwhen::cli
