// Declares the commands and their flags, and maps errors to exit statuses.

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "askwhen/error.h"
#include "base/format.h"
#include "base/staged_file.h"
#include "command.h"
#include "terminal_text.h"

namespace askwhen::cli {
namespace {

void declare_serve_command(CLI::App& app, Arguments& arguments) {
  ServeOptions& options = arguments.serve_options;
  Command serve_command(app, arguments, "serve", "Run the live loop over HTTP", execute_serve);
  serve_command.add_state_argument().set_example("intent.db --port 9000");
  serve_command.add_number_flag("--port", options.port, 0, 65535, "The port; 0 selects an unused port (8080)");
  serve_command
      ->add_option("--host", options.host, "The address to listen on (127.0.0.1); other addresses require a token")
      ->type_name("ADDRESS");
  serve_command->add_option("--token-file", options.token_file, "A file with the bearer token (or set ASKWHEN_TOKEN)")
      ->type_name("FILE");
  serve_command->add_option("--allow-host", options.allowed_hosts, "Another accepted Host header; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  serve_command
      .add_duration_flag("--expire", options.ticket_lifetime_seconds,
                         "Cancel tickets older than this, such as 90s, 30m, 12h or 7d")
      ->check(CLI::PositiveNumber.description(""));
}

void declare_annotation_commands(CLI::App& app, Arguments& arguments) {
  AnnotationOptions& options = arguments.annotation_options;
  TicketSelection& selection = arguments.ticket_selection;
  Command init_command(app, arguments, "init", "Create a state, taking the feature columns from a file", execute_init);
  init_command.add_state_argument().add_data_argument("A file of items, with or without labels").add_task_flags();
  init_command.set_example("study.db inbox.csv --label intent --kind classification --id number");

  Command configure_command(app, arguments, "configure", "Change a state's goal, rule or model, or rename its classes",
                            execute_configure);
  configure_command.add_state_argument().add_task_flags(Command::TaskFlags::configurable);
  configure_command.set_example("study.db --max-loss 5% --rename-class refnud=refund");
  configure_command
      ->add_option("--rename-class", arguments.class_renames,
                   "Rename a class, or merge it into an existing one; may be repeated")
      ->type_name("OLD=NEW")
      ->allow_extra_args(false);

  Command pick_command(app, arguments, "pick", "Write the rows with the highest label value, with their tickets",
                       execute_pick);
  pick_command.add_state_argument().add_data_argument("The pool of items, or - for standard input").add_threads_flag();
  pick_command->get_option("DATA")->required(false);
  pick_command.set_example("study.db inbox.csv --budget 20 > batch.csv");
  pick_command.add_number_flag("--budget", options.batch_size, 1, 1'000'000, "The number of rows to pick");
  pick_command->add_flag("--pending", options.writes_pending_tickets,
                         "Write the pending tickets again instead of picking");

  Command teach_command(app, arguments, "teach", "Import labels: completed rows from pick, or history", execute_teach);
  teach_command.add_state_argument()
      .add_data_argument("The labels, or - for standard input")
      .set_example("study.db batch.csv");
  teach_command->add_option("--na", options.na_policy, "How to interpret NA, N/A, NaN or NULL in a class column")
      ->check(CLI::IsMember({"class", "empty"}).description(""))
      ->type_name("class|empty")
      ->group("Reading");
  teach_command
      ->add_option("--reused-ids", options.reused_id_policy,
                   "Whether a row whose id is stored with other features is a new item or the same item")
      ->check(CLI::IsMember({"new", "same"}).description(""))
      ->type_name("new|same");
  teach_command->add_flag("--replace", options.replaces_labels,
                          "Let a label revert a correction, or correct a row that is matched only by its features");

  Command status_command(app, arguments, "status",
                         "Print the counts, the estimated loss and the expected loss reduction", execute_status);
  status_command.add_state_argument().add_report_flag("Write an HTML report");

  Command export_command(app, arguments, "export", "Write every stored label", execute_export);
  export_command.add_state_argument()->add_flag("--replaced", options.writes_replaced_labels,
                                                "Write the labels that corrections replaced instead");

  Command cancel_command(app, arguments, "cancel", "Cancel pending tickets", execute_cancel);
  cancel_command.add_state_argument()
      ->add_option("TICKET", selection.ticket_texts, "A ticket, or its number")
      ->type_name("");
  cancel_command->add_flag("--all", selection.includes_all, "Every pending ticket");
  cancel_command.add_duration_flag("--older-than", selection.min_age_seconds,
                                   "Tickets pending for at least this long, such as 90m, 12h or 7d");
}

void declare_run_command(CLI::App& app, Arguments& arguments) {
  Command run_command(app, arguments, "run",
                      "Write a decision for each item, and query a teacher program for selected labels", execute_run);
  run_command.add_state_argument().add_data_argument("The items, or - for standard input");
  run_command.set_example("intent.db inbox.csv --teacher 'python3 teacher.py' >> decisions.csv");
  DispatchOptions& dispatch = arguments.run_options.dispatch;
  run_command
      ->add_option(
          "--teacher", arguments.teacher_command,
          R"(A program that reads lines such as {"ticket":7,"item":{"age":61}}, and for each writes and flushes )"
          R"(one such as {"ticket":7,"label":"yes"})")
      ->type_name("CMD")
      ->required();
  run_command.add_number_flag("--timeout", dispatch.timeout_seconds, 0.0, 1e8,
                              "Seconds to wait for an answer, or 0 for no timeout (300)");
  run_command.add_number_flag("--retries", dispatch.max_retries, 0, 100, "Retries after an error or a timeout (2)");
  run_command.add_number_flag("--parallel", dispatch.max_concurrent_queries, 1, 10'000,
                              "The maximum number of concurrent queries (1)");
  run_command->add_flag("--keep-going", dispatch.cancels_failed_queries,
                        "Cancel a query that fails, and serve the local decision");
  run_command->add_flag(
      "--all-rows", arguments.run_options.outputs_all_rows,
      "When resuming, also write the rows that were written before (automatic for an empty output file)");
}

void declare_commands(CLI::App& app, Arguments& arguments) {
  Command demo_command(app, arguments, "demo", "Run the built-in treatment example, and write its report",
                       execute_demo);
  demo_command.add_seed_flag().add_report_flag("The path of the report (askwhen-demo.html)").add_threads_flag();
  demo_command->add_option("--seeds", arguments.trial_count, "The number of trials, each with its own patients (30)")
      ->type_name("N");

  Command replay_command(app, arguments, "replay", "Stream a labelled file, revealing only the queried labels",
                         execute_replay);
  replay_command.add_data_argument("A labelled CSV, TSV, JSON Lines or xlsx file, or - for standard input")
      .add_task_flags();
  replay_command.set_example("parcels.csv --label 'c_*' --kind choose --budget 10% --save study.db");
  replay_command->add_option("--save", arguments.save_path, "Write a new state")->type_name("STATE");
  replay_command->add_option("--log", arguments.log_path, "Write a CSV line for each item")->type_name("FILE");
  replay_command->add_flag("--shuffle", arguments.shuffles_rows,
                           "Replay the rows in random order (loads them into memory)");

  Command compare_command(app, arguments, "compare", "Measure the labels that rules save over random labelling",
                          execute_compare);
  compare_command.add_data_argument("A labelled file, which is loaded into memory")
      .add_task_flags(Command::TaskFlags::all_except_rule_name)
      .add_report_flag("Write an HTML report with the curves")
      .add_threads_flag();
  compare_command.set_example("parcels.csv --label 'c_*' --kind choose --rule value,iwal --report report.html");
  compare_command
      ->add_option("--rule", arguments.rule_names,
                   "Rules to compare with random labelling, such as value (the default), margin or iwal; may be "
                   "repeated or comma-separated")
      ->type_name("NAME")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->group("Rule");
  compare_command->add_option("--seeds", arguments.trial_count, "The number of trials, each with its own split (10)")
      ->type_name("N");
  compare_command
      ->add_option("--holdout", arguments.holdout_fraction, "The fraction of rows to score on, up to 3,000 rows (25%)")
      ->type_name("P%")
      ->transform(
          [](std::string text) { return text.ends_with('%') ? text.replace(text.size() - 1, 1, "e-2") : text; });

  declare_run_command(app, arguments);
  declare_serve_command(app, arguments);

  Command reproduce_command(app, arguments, "reproduce", "Run a paper's experiments, and test its claims",
                            execute_reproduce);
  reproduce_command.add_seed_flag().add_report_flag("Write an HTML report with the plots").add_threads_flag();
  reproduce_command->add_option("EXPERIMENT", arguments.experiment_name, "The experiment: treatment or abstention")
      ->type_name("")
      ->required();
  reproduce_command.add_number_flag("--trials", arguments.trial_count, 2, 1000,
                                    "The number of trials (25; 3 for abstention)");
  reproduce_command
      ->add_option("--epochs", arguments.epoch_count, "For abstention: the epochs, each twice as long as the last (11)")
      ->type_name("N");

  declare_annotation_commands(app, arguments);

  Command decide_command(app, arguments, "decide", "Write a decision for each row, without modifying the state",
                         execute_decide);
  decide_command.add_state_argument()
      .add_data_argument("The items, or - for standard input")
      .add_threads_flag()
      .set_example("study.db new.csv > decisions.csv");
}

/// Formats the message for a command line that cannot be parsed.
std::string format_usage_error(const CLI::App* app, const CLI::Error& error) {
  if (!app->get_subcommands().empty()) {
    return std::format("askwhen: {}\nSee askwhen {} --help\n", error.what(), app->get_subcommands()[0]->get_name());
  }
  std::vector<std::string> names;
  for (const CLI::App* command : app->get_subcommands({})) names.push_back(command->get_name());
  return std::format("askwhen: {}\nThe commands are {}\n", error.what(), join(names, ", "));
}

std::string quote_shell_argument(std::string_view argument) {
  const auto is_shell_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("%+,-./:=@_", c) != nullptr;
  };
  if (!argument.empty() && std::ranges::all_of(argument, is_shell_safe)) return std::string(argument);
  std::string quoted_argument = "'";
  for (const char c : argument) quoted_argument += c == '\'' ? std::string_view(R"('\'')") : std::string_view(&c, 1);
  return quoted_argument + "'";
}

void handle_fatal_signal(int signal_number) {
  StagedFile::remove_all_staging_files();
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
}

int run_command_line(int argc, char** argv) {
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal_number, handle_fatal_signal) == SIG_IGN) std::signal(signal_number, SIG_IGN);
  }
  Arguments arguments;
  arguments.command_line = "askwhen";
  for (int i = 1; i < argc; ++i) arguments.command_line += ' ' + quote_shell_argument(argv[i]);

  CLI::App app("Predicts, decides, and asks for the true answer only when that is worth it.", "askwhen");
  app.set_version_flag("--version", "askwhen " ASKWHEN_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message(format_usage_error);
  declare_commands(app, arguments);
  app.footer(
      "Start with askwhen demo. askwhen COMMAND --help lists a command's flags, with their defaults in brackets.");
  if (argc > 1 && std::string_view(argv[1]) == "help") {
    const auto has_requested_name = [&](const CLI::App* command) { return argc > 2 && command->check_name(argv[2]); };
    const std::vector<const CLI::App*> matching_commands = std::as_const(app).get_subcommands(has_requested_name);
    std::fputs((matching_commands.empty() ? app.help() : matching_commands[0]->help("askwhen")).c_str(), stdout);
    return 0;
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return 2;
  }
  flush_stdout();
  return 0;
}

}  // namespace
}  // namespace askwhen::cli

int main(int argc, char** argv) {
  try {
    return askwhen::cli::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "askwhen: %s\n", askwhen::cli::sanitize_terminal_text(error.what()).c_str());
    return dynamic_cast<const askwhen::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
