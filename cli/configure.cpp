#include <algorithm>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/text.h"
#include "input.h"
#include "progress.h"
#include "report/status.h"

namespace askwhen::cli {
namespace {

/// A class name may contain '=', so the old name is the longest prefix that is a class, or else ends at the first '='.
std::pair<std::string, std::string> parse_class_rename(const std::string& text,
                                                       const std::vector<std::string>& classes) {
  const std::size_t first_separator_index = text.find('=');
  if (first_separator_index == std::string::npos) {
    throw InputError(std::format("--rename-class {}: must be OLD=NEW", quote_text(text)));
  }
  std::size_t separator_index = text.rfind('=');
  while (separator_index > first_separator_index && !std::ranges::contains(classes, text.substr(0, separator_index))) {
    separator_index = text.rfind('=', separator_index - 1);
  }
  return {text.substr(0, separator_index), text.substr(separator_index + 1)};
}

}  // namespace

void execute_configure(const Arguments& arguments) {
  const Task changes = load_task(arguments);
  State state = open_state(arguments, {.access = State::Access::write});
  ClassRenames class_renames;
  for (const std::string& text : arguments.class_renames) {
    const auto [old_name, new_name] = parse_class_rename(text, state.get_learner().get_classes());
    if (class_renames.try_emplace(old_name, new_name).first->second != new_name) {
      throw InputError(std::format("--rename-class maps the class {} to two new names", quote_text(old_name)));
    }
  }
  run_with_progress("configuring", [&] {
    state.configure(changes, class_renames);
    state.close();
  });
  std::print("{}", arguments.prints_json ? format_status_json(state) + '\n' : format_configuration_text(state));
}

}  // namespace askwhen::cli
