#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "askwhen/error.h"
#include "askwhen/row_key.h"
#include "base/class_counter.h"
#include "base/format.h"
#include "base/option_name.h"
#include "base/text.h"
#include "learner/outlier_notices.h"
#include "session/annotation_file.h"
#include "session/atomic_batch.h"
#include "session/notes.h"
#include "session/stored_labels.h"

namespace askwhen {
namespace {

/// Bounds the cost of scoring an import, which needs one decision per row.
constexpr std::size_t max_scored_row_count = 1000;
/// Deferred fitting ends with a checkpoint, which costs more than it saves below this label count.
constexpr std::size_t min_deferred_fit_label_count = 512;

/// A labeled row, and the record to which its label applies.
struct LabelMatch {
  const AnnotationRow* row = nullptr;
  const Label* label = nullptr;
  const Item* item = nullptr;  ///< Null for a row that has a ticket.
  std::optional<Ticket> ticket{};
  std::string key{};
  std::optional<Label> stored_label{};
  bool is_outdated = false;  ///< Whether a correction has replaced `label`.

  bool is_correction() const { return stored_label && stored_label != *label; }

  void assign_record(const Record& record) {
    ticket = record.ticket;
    if (ticket || !record.key.empty()) key = record.key;
    stored_label = record.label;
  }
};

/// The labels that corrections have replaced, by record.
class ReplacedLabels {
 public:
  explicit ReplacedLabels(const State& state) {
    state.for_each_replaced_label(
        [&](const Record& record, const Label& label) { labels_.emplace(record.ticket, record.key, label); });
  }

  bool contains(std::optional<Ticket> ticket, const std::string& key, const Label& label) const {
    return labels_.contains({ticket, key, label});
  }

  bool contains_record(const Record& record) const {
    const auto entry = labels_.lower_bound({record.ticket, record.key, Label{}});
    return entry != labels_.end() && std::get<0>(*entry) == record.ticket && std::get<1>(*entry) == record.key;
  }

 private:
  std::set<std::tuple<std::optional<Ticket>, std::string, Label>> labels_;
};

/// Returns the name of a column in which the items differ.
std::string find_different_column(const Schema& schema, const Item& left, const Item& right) {
  std::size_t number_index = 0;
  std::size_t string_index = 0;
  for (const Column& column : schema.features) {
    Item mixed_item = left;
    if (column.is_numeric()) {
      mixed_item.numbers[number_index] = right.numbers[number_index];
      ++number_index;
    } else {
      mixed_item.string_features[string_index] = right.string_features[string_index];
      ++string_index;
    }
    if (!has_same_features(left, mixed_item)) return column.name;
  }
  return schema.context.value_or("");
}

/// Matches `item`, which has an id, to its record. Throws InputError if the match is ambiguous.
void match_by_id(const State& state, const Item& item, const ImportOptions& options, LabelMatch& match) {
  std::optional<Record> record;
  state.visit_records_with_id(item.id, [&](const Record& candidate) {
    if (!candidate.is_cancelled) record = candidate;
    return !record;
  });
  match.key = make_row_key(make_row_identity(item), compute_content_hash(item));
  if (!record) return;
  if (std::optional<Record> same_record = find_item_record(state, item)) {
    record = std::move(same_record);
  } else if (options.reused_id_policy == ReusedIdPolicy::new_item) {
    return;
  } else if (options.reused_id_policy == ReusedIdPolicy::reject) {
    throw InputError(std::format(
        "the id {0} is stored with another value in column {1}. Set {2} to 'new' if the row is another item, or to "
        "'same' if its label belongs to the stored item.",
        quote_text(item.id), quote_text(find_different_column(state.get_schema(), record->item, item)),
        format_option("reused_ids")));
  }
  match.assign_record(*record);
  // In a migrated state, the items that reuse an id can share a key, which then refers to the newest of them.
  if (!record->ticket && record->label != *match.label &&
      !has_same_features(state.find_record(match.key).value_or(*record).item, record->item)) {
    throw InputError(std::format("a later item reuses the id {}, so this label cannot be corrected. Remove the row.",
                                 quote_text(item.id)));
  }
}

[[noreturn]] void throw_row_error(const AnnotationFile& annotations, const AnnotationRow& row,
                                  std::string_view message) {
  throw InputError(std::format("{} {}: {}", annotations.location_prefix, row.line_number, message));
}

/// Validates every row, and matches the labeled rows that have tickets to their records.
std::vector<LabelMatch> match_tickets(const State& state, const AnnotationFile& annotations,
                                      const ImportOptions& options) {
  std::vector<LabelMatch> matches;
  ClassCounter class_counter(state.get_learner().get_classes());
  for (const AnnotationRow& row : annotations.rows) {
    try {
      if (row.label) class_counter.add_label(*row.label);
      if (row.label) state.get_learner().validate_input(*row.label);
      if (row.label && row.ticket.empty()) {
        if (!row.item) throw InputError("the row has a label, but neither a ticket nor features.");
        state.get_learner().validate_input(*row.item);
      }
      if (row.ticket.empty() || (!row.label && is_bare_ticket(row.ticket))) continue;
      const Record record = find_ticket_record(state, row.ticket);
      if (is_bare_ticket(row.ticket) &&
          (!row.item || row.item->id != record.item.id ||
           (options.reused_id_policy != ReusedIdPolicy::same_item && !has_same_features(*row.item, record.item)))) {
        throw InputError(
            std::format("ticket {} was issued for another row. If the column is your own, rename it.", row.ticket));
      }
      if (row.label) matches.emplace_back(LabelMatch{&row, &*row.label}).assign_record(record);
    } catch (const InputError& error) {
      throw_row_error(annotations, row, error.what());
    }
  }
  // Sorting by ticket makes the trained model independent of the row order.
  std::ranges::stable_sort(matches, {}, &LabelMatch::ticket);
  return matches;
}

/// A historical row, with its index among the rows of the same identity.
struct HistoryRow {
  const AnnotationRow* row = nullptr;
  const Item* item = nullptr;
  std::uint64_t content_key = 0;
  std::size_t duplicate_index = 0;
};

// Duplicate rows may have been reordered, so each row is first matched to a record that already has the row's label,
// and then to one that had it. Equal features do not imply the same item, so the other rows are not matched to labeled
// records, unless `replaced_labels` is null.
void assign_duplicate_indices(std::span<HistoryRow*> duplicate_rows,
                              const RecordIndex::DuplicateRecords& stored_records,
                              const std::vector<LabelMatch>& ticket_matches, const ReplacedLabels* replaced_labels) {
  std::set<std::size_t> assigned_indices;
  std::multimap<Label, std::size_t> free_indices_by_label;
  for (const auto& [duplicate_index, record] : stored_records) {
    const bool has_ticket_row =
        record.ticket && std::ranges::binary_search(ticket_matches, record.ticket, {}, &LabelMatch::ticket);
    if (has_ticket_row) assigned_indices.insert(duplicate_index);
    if (!has_ticket_row && record.label) free_indices_by_label.emplace(*record.label, duplicate_index);
  }
  std::vector<HistoryRow*> unmatched_rows;
  for (std::size_t next_index = 0; HistoryRow* history_row : duplicate_rows) {
    history_row->duplicate_index = next_index++;
    const std::optional<Label>& label = history_row->row->label;
    if (!label) continue;
    const auto label_entry = free_indices_by_label.lower_bound(*label);
    if (label_entry == free_indices_by_label.end() || label_entry->first != *label) {
      unmatched_rows.push_back(history_row);
      continue;
    }
    assigned_indices.insert(history_row->duplicate_index = label_entry->second);
    free_indices_by_label.erase(label_entry);
  }
  if (replaced_labels != nullptr) {
    for (const std::size_t duplicate_index : free_indices_by_label | std::views::values) {
      assigned_indices.insert(duplicate_index);
      const Record& record = stored_records.at(duplicate_index);
      if (!replaced_labels->contains_record(record)) continue;
      const auto outdated_row = std::ranges::find_if(unmatched_rows, [&](const HistoryRow* history_row) {
        return replaced_labels->contains(record.ticket, record.key, history_row->row->label.value_or(Label{}));
      });
      if (outdated_row == unmatched_rows.end()) continue;
      (*outdated_row)->duplicate_index = duplicate_index;
      unmatched_rows.erase(outdated_row);
    }
  }
  for (std::size_t min_free_index = 0; HistoryRow* history_row : unmatched_rows) {
    while (!assigned_indices.insert(history_row->duplicate_index).second)
      history_row->duplicate_index = min_free_index++;
  }
}

void match_history(const State& state, const AnnotationFile& annotations, const ImportOptions& options,
                   const ReplacedLabels& replaced_labels, std::vector<LabelMatch>& matches) {
  std::vector<HistoryRow> history_rows;
  for (const AnnotationRow& row : annotations.rows) {
    if (row.ticket.empty() && row.item) history_rows.push_back({&row, &*row.item, compute_content_hash(*row.item)});
  }
  if (history_rows.empty()) return;
  std::vector<HistoryRow*> rows_without_id;
  for (HistoryRow& history_row : history_rows) {
    if (history_row.item->id.empty()) rows_without_id.push_back(&history_row);
  }
  std::optional<RecordIndex> stored_records;
  if (!rows_without_id.empty()) stored_records.emplace(state);
  std::ranges::stable_sort(rows_without_id, {}, &HistoryRow::content_key);
  for (auto group_begin = rows_without_id.begin(); group_begin != rows_without_id.end();) {
    const auto group_end = std::find_if(group_begin, rows_without_id.end(), [&](const HistoryRow* history_row) {
      return history_row->content_key != (*group_begin)->content_key;
    });
    assign_duplicate_indices({group_begin, group_end},
                             stored_records.value().find_records(make_row_identity((*group_begin)->content_key)),
                             matches, options.replaces_labels ? nullptr : &replaced_labels);
    group_begin = group_end;
  }
  matches.reserve(matches.size() + history_rows.size());
  for (const HistoryRow& history_row : history_rows) {
    if (!history_row.row->label) continue;
    LabelMatch& match = matches.emplace_back(LabelMatch{history_row.row, &*history_row.row->label, history_row.item});
    if (!history_row.item->id.empty()) {
      try {
        match_by_id(state, *history_row.item, options, match);
      } catch (const InputError& error) {
        throw_row_error(annotations, *history_row.row, error.what());
      }
      continue;
    }
    const std::string identity = make_row_identity(history_row.content_key);
    match.key = make_row_key(identity, history_row.duplicate_index);
    const RecordIndex::DuplicateRecords& duplicate_records = stored_records.value().find_records(identity);
    if (const auto record_entry = duplicate_records.find(history_row.duplicate_index);
        record_entry != duplicate_records.end())
      match.assign_record(record_entry->second);
  }
}

void mark_outdated_labels(const ReplacedLabels& replaced_labels, std::vector<LabelMatch>& matches) {
  for (LabelMatch& match : matches)
    match.is_outdated = match.is_correction() && replaced_labels.contains(match.ticket, match.key, *match.label);
}

Item get_matched_item(const State& state, const LabelMatch& match) {
  return match.item != nullptr ? *match.item
                               : state.find_record(match.ticket.value_or(Ticket{})).value_or(Record{}).item;
}

/// Rejects two rows with the same ticket or id, unless they are consistent. The second of two consistent rows counts as
/// repeated.
void reject_conflicts(const State& state, const AnnotationFile& annotations, const ImportOptions& options,
                      std::vector<LabelMatch>& matches) {
  std::map<std::pair<std::optional<Ticket>, std::string_view>, const LabelMatch*> first_matches;
  // The key of a new item includes its features, so the id takes its place unless an id may be reused.
  const auto get_item_key = [&](const LabelMatch& match) -> std::string_view {
    const bool is_new_item = !match.ticket && !match.stored_label;
    return is_new_item && options.reused_id_policy != ReusedIdPolicy::new_item ? match.item->id : match.key;
  };
  for (LabelMatch& match : matches) {
    const bool is_history = match.item != nullptr;
    // Rows without an id have distinct duplicate indices, so they cannot conflict.
    if (is_history && match.item->id.empty()) continue;
    const auto [first_entry, is_new] = first_matches.try_emplace({match.ticket, get_item_key(match)}, &match);
    if (is_new) continue;
    const LabelMatch& first_match = *first_entry->second;
    const bool has_different_label = *first_match.label != *match.label;
    if (has_different_label || (is_history && !has_same_features(get_matched_item(state, first_match), *match.item))) {
      throw_row_error(
          annotations, *match.row,
          std::format("line {} has the same {}, and {}. Remove one of the two rows.", first_match.row->line_number,
                      is_history ? "id" : "ticket", has_different_label ? "another label" : "other features"));
    }
    match.stored_label = *match.label;
    match.is_outdated = first_match.is_outdated;
  }
}

/// Stores the mean loss of the model on the last rows that had no label before this import.
void store_import_loss(State& state, const std::vector<LabelMatch>& matches) {
  const Learner& learner = state.get_learner();
  if (learner.get_status().label_count == 0) return;
  std::size_t scored_count = 0;
  double total_loss = 0;
  for (auto match = matches.rbegin(); match != matches.rend() && scored_count < max_scored_row_count; ++match) {
    if (match->stored_label) continue;
    total_loss += learner.compute_loss(learner.decide(get_matched_item(state, *match)).solution, *match->label);
    ++scored_count;
  }
  if (scored_count > 0)
    write_import_loss(state, {.row_count = scored_count, .mean_loss = total_loss / static_cast<double>(scored_count)});
}

/// Returns a notice for each outlier of the model, which names its line if the outlier is a row of `annotations`.
std::vector<std::string> format_import_outlier_notices(const Learner& learner, const AnnotationFile& annotations) {
  std::vector<std::string> notices;
  std::set<const AnnotationRow*> named_rows;
  for (const LabelOutlier& outlier : learner.get_model().list_outliers()) {
    const Label label = outlier.label;
    const auto row = std::ranges::find_if(annotations.rows, [&](const AnnotationRow& candidate) {
      return candidate.label == label && named_rows.insert(&candidate).second;
    });
    notices.push_back(format_outlier_notice(
        learner.get_schema(), outlier,
        row != annotations.rows.end() ? std::format("{} {}", annotations.location_prefix, row->line_number) : ""));
  }
  return notices;
}

void apply_labels(State& state, const std::vector<LabelMatch>& matches, const ImportProgressCallback& on_progress,
                  LabelImportSummary& summary) {
  const auto validate_label = [&](std::size_t i) { state.get_learner().validate_input(*matches[i].label); };
  apply_atomic_batch(matches.size(), validate_label, [&](std::size_t i) {
    const LabelMatch& match = matches[i];
    if (on_progress) on_progress(static_cast<double>(i + 1) / static_cast<double>(matches.size()));
    if (match.is_outdated) {
      summary.outdated_line_numbers.push_back(match.row->line_number);
      return;
    }
    if (match.stored_label == *match.label) {
      ++summary.repeated_label_count;
      return;
    }
    const LabelOutcome label_outcome =
        match.ticket ? state.answer(*match.ticket, *match.label) : state.teach(*match.item, *match.label, match.key);
    if (label_outcome == LabelOutcome::corrected && match.stored_label) {
      summary.corrections.push_back({match.row->line_number, *match.stored_label, *match.label});
    } else {
      ++summary.new_label_count;
    }
  });
}

}  // namespace

ReusedIdPolicy parse_reused_id_policy(std::string_view text) {
  if (text.empty()) return ReusedIdPolicy::reject;
  if (text == "new") return ReusedIdPolicy::new_item;
  if (text == "same") return ReusedIdPolicy::same_item;
  throw InputError(std::format("{} must be 'new' or 'same', not {}", format_option("reused_ids"), quote_text(text)));
}

LabelImportSummary import_label(State& state, const Item& item, const Label& label, const ImportOptions& options) {
  state.get_learner().validate_input(item);
  const AnnotationRow row{};
  std::vector<LabelMatch> matches{{&row, &label, &item}};
  if (!item.id.empty()) match_by_id(state, item, options, matches[0]);
  if (matches[0].is_correction() && !options.replaces_labels) mark_outdated_labels(ReplacedLabels(state), matches);
  LabelImportSummary summary;
  apply_labels(state, matches, {}, summary);
  return summary;
}

LabelImportSummary import_labels(State& state, const AnnotationFile& annotations, const ImportOptions& options,
                                 const ImportProgressCallback& on_progress) {
  std::vector<LabelMatch> matches = match_tickets(state, annotations, options);
  const ReplacedLabels replaced_labels(state);
  match_history(state, annotations, options, replaced_labels, matches);
  if (!options.replaces_labels) mark_outdated_labels(replaced_labels, matches);
  reject_conflicts(state, annotations, options, matches);
  store_import_loss(state, matches);
  write_cell_formats(state, annotations.cell_formats);

  LabelImportSummary summary;
  for (const AnnotationRow& row : annotations.rows) {
    if (row.has_incomplete_label) summary.incomplete_line_numbers.push_back(row.line_number);
    if (!row.has_incomplete_label && !row.label) ++summary.unlabeled_row_count;
  }
  const std::vector<std::string>& classes = state.get_learner().get_classes();
  const auto previous_class_count = static_cast<std::ptrdiff_t>(classes.size());
  const auto apply_all_labels = [&] { apply_labels(state, matches, on_progress, summary); };
  if (matches.size() < min_deferred_fit_label_count) {
    apply_all_labels();
  } else {
    state.run_with_deferred_fit(apply_all_labels);
  }
  state.commit();
  summary.warnings = format_import_outlier_notices(state.get_learner(), annotations);
  summary.new_classes.assign(classes.begin() + previous_class_count, classes.end());
  std::ranges::sort(summary.corrections, {}, &LabelImportSummary::Correction::line_number);
  std::ranges::sort(summary.outdated_line_numbers);
  return summary;
}

}  // namespace askwhen
