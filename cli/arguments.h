#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "askwhen/table.h"
#include "session/cancellation.h"
#include "session/run/live_run.h"

namespace askwhen::cli {

/// A flag that overrides a key of the task file.
struct TaskOverride {
  std::string flag;
  std::string key;
  std::string value;
};

struct ServeOptions {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::optional<std::string> token_file;
  std::vector<std::string> allowed_hosts;
  std::optional<std::int64_t> ticket_lifetime_seconds;
};

/// The flags of pick, teach and export.
struct AnnotationOptions {
  std::optional<std::size_t> batch_size;
  bool writes_pending_tickets = false;
  std::string na_policy;
  std::string reused_id_policy;
  bool replaces_labels = false;
  bool writes_replaced_labels = false;
};

/// The parsed command line. A command reads only the members that main.cpp declares for that command.
struct Arguments {
  std::string command_line;  ///< The full command line, with shell quoting.
  std::string data_path;
  std::string state_path;
  std::string experiment_name;
  std::optional<std::string> task_path;
  std::vector<TaskOverride> overrides;
  ReadOptions read_options;
  ServeOptions serve_options;
  AnnotationOptions annotation_options;
  TicketSelection ticket_selection;
  std::string teacher_command;
  RunOptions run_options;
  std::optional<std::string> save_path;
  std::optional<std::string> log_path;
  std::optional<std::string> report_path;
  std::vector<std::string> rule_names;
  std::vector<std::string> class_renames;
  std::optional<unsigned> trial_count;
  std::optional<unsigned> epoch_count;
  double holdout_fraction = 0.25;
  bool shuffles_rows = false;
  bool prints_json = false;
  unsigned thread_count = 0;
};

void execute_init(const Arguments& arguments);
void execute_configure(const Arguments& arguments);
void execute_pick(const Arguments& arguments);
void execute_teach(const Arguments& arguments);
void execute_export(const Arguments& arguments);
void execute_cancel(const Arguments& arguments);
void execute_status(const Arguments& arguments);
void execute_demo(const Arguments& arguments);
void execute_serve(const Arguments& arguments);
void execute_compare(const Arguments& arguments);
void execute_reproduce(const Arguments& arguments);
void execute_replay(const Arguments& arguments);
void execute_run(const Arguments& arguments);
void execute_decide(const Arguments& arguments);

}  // namespace askwhen::cli
