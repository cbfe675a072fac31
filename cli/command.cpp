#include "command.h"

#include <map>

namespace askwhen::cli {

Command::Command(CLI::App& parent, Arguments& arguments, const char* name, const char* description, Handler handler)
    : app_(parent.add_subcommand(name, description)), arguments_(arguments) {
  app_->add_flag("--json", arguments.prints_json, "Print JSON");
  app_->callback([handler, &arguments] { handler(arguments); });
}

Command& Command::add_state_argument() {
  app_->add_option("STATE", arguments_.state_path, "The file that stores the learner and its labels")
      ->type_name("")
      ->required();
  return *this;
}

Command& Command::add_data_argument(const char* description) {
  app_->add_option("DATA", arguments_.data_path, description)->type_name("")->required();
  ReadOptions& read_options = arguments_.read_options;
  app_->add_option("--encoding", read_options.encoding, "The file's encoding, if not UTF-8")
      ->type_name("NAME")
      ->group("Reading");
  app_->add_option_function<std::string>(
          "--decimal", [&read_options](const std::string& separator) { read_options.decimal_separator = separator[0]; },
          "The decimal mark, for ambiguous numbers")
      ->check(CLI::IsMember({".", ","}).description(""))
      ->type_name(".|,")
      ->group("Reading");
  app_->add_option("--sheet", read_options.sheet, "The workbook's sheet, if not the first with a table")
      ->type_name("NAME")
      ->group("Reading");
  app_->add_option("--dates", read_options.date_order, "The order in dates such as 01/02/2024")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}).description(""))
      ->type_name("dmy|mdy|ymd")
      ->group("Reading");
  return *this;
}

Command& Command::add_report_flag(const char* description) {
  app_->add_option("--report", arguments_.report_path, description)->type_name("FILE.html");
  return *this;
}

Command& Command::add_threads_flag() {
  add_number_flag("--threads", arguments_.thread_count, 1, 1024, "Threads to use (one per core)");
  return *this;
}

Command& Command::set_example(const std::string& example_arguments) {
  app_->footer("Example: askwhen " + app_->get_name() + " " + example_arguments);
  return *this;
}

CLI::Option* Command::add_duration_flag(const std::string& flag, std::optional<std::int64_t>& seconds,
                                        const char* description) {
  const std::map<std::string, std::int64_t> seconds_per_unit{{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  return app_->add_option(flag, seconds, description)
      ->transform(CLI::AsNumberWithUnit(seconds_per_unit, CLI::AsNumberWithUnit::UNIT_REQUIRED).description(""))
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("AGE");
}

}  // namespace askwhen::cli
