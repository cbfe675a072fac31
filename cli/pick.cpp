#include <algorithm>
#include <utility>

#include "askwhen/picker.h"

#include "base/format.h"
#include "input.h"
#include "progress.h"
#include "session/annotation_file.h"
#include "session/error_location.h"
#include "session/notes.h"
#include "session/ticket_numbering.h"

namespace askwhen::cli {
namespace {

void print_query_rows(const State& state, const std::vector<Ticket>& tickets, bool is_json) {
  const AnnotationWriter writer(state, AnnotationWriter::Kind::queries, is_json);
  std::print("{}", writer.format_header());
  ProgressBar progress;
  for (double row_count = 0; const Ticket ticket : tickets) {
    if (const auto record = state.find_record(ticket)) std::print("{}", writer.format_record(*record));
    ++row_count;
    if (progress.is_due_during_output())
      progress.set_progress(row_count / static_cast<double>(tickets.size()), "writing");
  }
}

void print_pending_tickets(const Arguments& arguments) {
  const State state = open_state(arguments);
  const std::vector<Ticket> tickets = state.list_pending_tickets();
  print_query_rows(state, tickets, arguments.prints_json);
  std::print(stderr, "Pending tickets: {}.\n", tickets.size());
}

/// Reads a pool once per pass. A file is reread, and the items of a pipe are buffered in memory.
class PoolFile {
 public:
  PoolFile(const Arguments& arguments, const State& state)
      : arguments_(arguments),
        schema_(state.get_schema()),
        read_options_(add_stored_formats(state, arguments.read_options)) {}

  void visit_rows(const std::function<void(const Item&)>& visit) {
    const bool is_first_pass = std::exchange(is_first_pass_, false);
    if (is_pipe_) {
      visit_buffered_rows(visit);
    } else {
      visit_file_rows(visit, is_first_pass);
    }
    progress_.set_progress({}, is_first_pass ? "building the reference set" : "selecting the batch");
  }

 private:
  void visit_buffered_rows(const std::function<void(const Item&)>& visit) {
    for (double row_count = 0; const Item& item : buffered_items_) {
      visit(item);
      ++row_count;
      if (progress_.is_redraw_due())
        progress_.set_progress(row_count / static_cast<double>(buffered_items_.size()), "scoring the rows");
    }
  }

  void visit_file_rows(const std::function<void(const Item&)>& visit, bool is_first_pass) {
    Table table(arguments_.data_path, read_options_);
    table.bind_schema(schema_, Table::LabelMode::ignored);
    is_pipe_ = !table.get_progress();
    if (is_first_pass &&
        std::ranges::any_of(schema_.labels, [&](const auto& name) { return table.has_column(name); })) {
      print_notice(std::format("Any labels in {} are ignored; teach imports them as history.", arguments_.data_path));
    }
    Item item;
    Label unused_label;
    while (table.read_row(item, unused_label)) {
      run_with_error_location([&] { return table.get_source_location(); }, [&] { visit(item); });
      if (is_pipe_) buffered_items_.push_back(item);
      if (progress_.is_redraw_due())
        progress_.set_progress(table.get_progress(), is_first_pass ? "sampling the pool" : "scoring the rows");
    }
  }

  const Arguments& arguments_;
  const Schema& schema_;
  ReadOptions read_options_;
  bool is_first_pass_ = true;
  bool is_pipe_ = false;
  std::vector<Item> buffered_items_;
  ProgressBar progress_{"sampling the pool"};
};

}  // namespace

void execute_pick(const Arguments& arguments) {
  if (arguments.annotation_options.writes_pending_tickets) {
    print_pending_tickets(arguments);
    return;
  }
  if (arguments.data_path.empty() || !arguments.annotation_options.batch_size) {
    throw InputError("pick requires a POOL file and --budget with the number of rows, or else --pending");
  }
  State state = open_state(arguments, {.access = State::Access::write});
  TicketWatermark watermark(arguments.state_path);
  watermark.skip_issued_numbers(state);
  const std::size_t previous_pending_count = state.get_learner().get_pending_queries().size();
  const PickedBatch batch = [&, batch_size = *arguments.annotation_options.batch_size] {
    PoolFile pool(arguments, state);
    return askwhen::pick_batch(
        state, [&](const auto& visit) { pool.visit_rows(visit); }, batch_size, arguments.thread_count);
  }();
  watermark.store_last_number(state);
  run_with_progress("saving", [&] { state.close(); });
  print_query_rows(state, batch.tickets, arguments.prints_json);
  std::print(stderr, "Picked {} of {} rows; {} were labelled or pending already.\n", batch.tickets.size(),
             batch.pool_row_count, batch.skipped_row_count);
  if (batch.is_capped) std::print(stderr, "The state's budget allows no more queries.\n");
  if (previous_pending_count > 0)
    std::print(stderr, "Earlier tickets still pending: {}. pick --pending writes them again.\n",
               previous_pending_count);
}

}  // namespace askwhen::cli
