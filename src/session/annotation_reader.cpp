#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "askwhen/error.h"
#include "askwhen/row_key.h"
#include "base/format.h"
#include "base/text.h"
#include "base/value_spelling.h"
#include "features/value_key.h"
#include "session/annotation_file.h"
#include "session/notes.h"
#include "table/json_item.h"
#include "table/limits.h"
#include "table/number_parser.h"
#include "table/row_reader.h"
#include "table/schema_binding.h"

namespace askwhen {
namespace {

bool is_na_text(std::string_view text) {
  constexpr std::array<std::string_view, 6> na_texts{"na", "n/a", "#n/a", "#nv", "nan", "null"};
  return std::ranges::contains(na_texts, to_ascii_lowercase(text));
}

bool has_no_features(const Item& item) {
  return std::ranges::all_of(item.numbers, [](double number) { return std::isnan(number); }) &&
         std::ranges::all_of(item.string_features, &std::string::empty);
}

/// Parses the rows of an annotation file. Rows whose ticket has a checksum use a separate binding, because a
/// spreadsheet can keep one decimal separator in the features and write another in the labels.
class AnnotationRowParser {
 public:
  AnnotationRowParser(const State& state, RowReader& rows, const ReadOptions& options, NaPolicy na_policy)
      : learner_(state.get_learner()),
        header_(rows.header),
        ticket_column_(make_generated_column_name(state, "ticket")),
        na_policy_(na_policy) {
    const Schema& schema = learner_.get_schema();
    const Table::LabelMode label_mode =
        learner_.is_classification() ? Table::LabelMode::classes : Table::LabelMode::numbers;
    ReadOptions column_options = add_stored_formats(state, options);
    formats_ = column_options.earlier_formats;
    // `pick` and `export` write commas and decimal points, whatever the conventions of the earlier inputs.
    is_generated_csv_ = rows.delimiter == ',' && header_.find_column(ticket_column_);
    for (CellFormat& format : column_options.earlier_formats | std::views::values) {
      if (is_generated_csv_) format.decimal_separator = format.delimiter = "";
    }
    Schema label_schema;
    label_schema.labels = schema.labels;
    label_binding_.emplace(label_schema, label_mode, header_, column_options, rows.delimiter);
    for (const std::string& name : schema.labels)
      label_column_indices_.push_back(header_.find_column(name).value_or(0));
    try {
      if (!rows.delimiter) add_missing_columns(rows.header, schema, label_mode);
      item_binding_.emplace(schema, label_mode, header_, column_options, rows.delimiter);
    } catch (const InputError& error) {
      item_binding_error_ = error.what();
      if (!header_.find_column(ticket_column_)) {
        throw InputError(std::format("with no column {}, the rows are history, but {}", quote_text(ticket_column_),
                                     item_binding_error_));
      }
    }
  }

  void preview_row(const Row& row) {
    label_binding_->infer_formats(row);
    if (item_binding_ && needs_item(get_ticket_text(row))) item_binding_->infer_formats(row);
  }

  AnnotationRow parse_row(const Row& row) {
    AnnotationRow parsed_row{
        .ticket = std::string(get_ticket_text(row)), .item = {}, .label = {}, .line_number = row.line_number};
    const auto filled_cell_count = static_cast<std::size_t>(std::ranges::count_if(
        label_column_indices_, [&](std::size_t column_index) { return has_label_value(row[column_index].text); }));
    const bool has_complete_label = filled_cell_count == label_column_indices_.size();
    parsed_row.has_incomplete_label = filled_cell_count > 0 && !has_complete_label;
    const bool has_tickets = header_.find_column(ticket_column_).has_value();
    if (has_tickets && !has_complete_label) return parsed_row;
    if (!needs_item(parsed_row.ticket)) {
      parsed_row.label = read_label(*label_binding_, row);
      return parsed_row;
    }
    if (!item_binding_)
      throw InputError("the row has a label and no ticket from pick, so it requires its features, but " +
                       item_binding_error_);
    item_binding_->read_item(row, parsed_row.item.emplace());
    if (has_tickets && parsed_row.ticket.empty() && has_no_features(*parsed_row.item)) {
      throw InputError(
          "the row has a label, but neither a ticket nor features. Restore its ticket, or remove the row.");
    }
    if (has_complete_label) parsed_row.label = read_label(*item_binding_, row);
    return parsed_row;
  }

  CellFormats get_cell_formats() const {
    CellFormats formats = formats_;
    if (is_generated_csv_) return formats;
    if (item_binding_) item_binding_->update_formats(formats);
    label_binding_->update_formats(formats);
    return formats;
  }

 private:
  /// A class gets the state's spelling, or if it is new, its first spelling in the file.
  Label read_label(SchemaBinding& binding, const Row& row) {
    Label label;
    binding.read_label(row, label);
    label = learner_.resolve_label(std::move(label));
    if (auto* name = std::get_if<std::string>(&label); name != nullptr && !known_classes_.contains(*name))
      *name = new_class_by_key_.try_emplace(std::string(make_value_key(*name)), *name).first->second;
    return label;
  }

  static bool needs_item(std::string_view ticket) { return ticket.empty() || is_bare_ticket(ticket); }

  std::string_view get_ticket_text(const Row& row) const {
    const std::optional<std::size_t> column_index = header_.find_column(ticket_column_);
    return column_index && !is_missing_value(row[*column_index].text) ? row[*column_index].text : "";
  }

  bool has_label_value(std::string_view text) const {
    if (!learner_.is_classification()) return !is_missing_value(text);
    if (na_policy_ == NaPolicy::treat_as_class || !is_na_text(text) ||
        std::ranges::contains(learner_.get_classes(), text)) {
      return !unwrap_singleton_list(text).empty();
    }
    if (na_policy_ == NaPolicy::treat_as_empty) return false;
    throw InputError(std::format("the label {} could be a class or an empty cell. Pass --na class or --na empty.",
                                 quote_text(text)));
  }

  const Learner& learner_;
  const Header& header_;
  std::string ticket_column_;
  NaPolicy na_policy_;
  CellFormats formats_;
  bool is_generated_csv_ = false;
  std::unordered_set<std::string> known_classes_{learner_.get_classes().begin(), learner_.get_classes().end()};
  std::unordered_map<std::string, std::string> new_class_by_key_;
  std::vector<std::size_t> label_column_indices_;
  std::optional<SchemaBinding> label_binding_;
  std::optional<SchemaBinding> item_binding_;
  std::string item_binding_error_;  ///< The reason why `item_binding_` is empty.
};

}  // namespace

AnnotationFile read_annotation_file(const State& state, const std::filesystem::path& file, const ReadOptions& options,
                                    NaPolicy na_policy, const ImportProgressCallback& on_progress) {
  LineReader lines(file, options.encoding);
  const std::unique_ptr<RowReader> rows = open_row_reader(lines, {}, options.sheet);
  std::deque<OwnedRow> sample_rows;
  Row row;
  for (std::size_t sample_size = 0; sample_size < table_limits::max_sample_bytes && rows->read_row(row);) {
    sample_size += sample_rows.emplace_back(row).get_byte_count();
  }
  std::optional<AnnotationRowParser> parser;
  try {
    parser.emplace(state, *rows, options, na_policy);
  } catch (const InputError& error) {
    lines.throw_input_error(rows->header_line_number, error.what());
  }
  for (const OwnedRow& sample_row : sample_rows) parser->preview_row(sample_row.get_view());

  AnnotationFile annotations{.location_prefix = lines.get_display_name() + ", line", .rows = {}};
  const auto append_row = [&](const Row& input_row) {
    try {
      annotations.rows.push_back(parser->parse_row(input_row));
    } catch (const InputError& error) {
      lines.throw_input_error(input_row.line_number, error.what());
    }
    if (on_progress) on_progress(lines.get_progress());
  };
  for (const OwnedRow& sample_row : sample_rows) append_row(sample_row.get_view());
  while (rows->read_row(row)) append_row(row);
  annotations.cell_formats = parser->get_cell_formats();
  return annotations;
}

}  // namespace askwhen
