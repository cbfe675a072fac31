#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "askwhen/state.h"
#include "askwhen/table.h"
#include "session/ticket_numbering.h"

// Annotation files: the export of a state's rows for labeling, and the import of the labels.
namespace askwhen {

/// Returns the name of a generated column, such as "ticket", prefixed with "askwhen_" until it differs from the task's
/// columns.
std::string make_generated_column_name(const State& state, std::string name);

/// Formats records as lines of CSV or JSON Lines, which `read_annotation_file` can parse.
class AnnotationWriter {
 public:
  enum class Kind : std::uint8_t {
    queries,  ///< The ticket, the item and empty label columns.
    labels,   ///< The item, label, ticket and probability. Stream tickets are bare numbers.
  };

  AnnotationWriter(const State& state, Kind kind, bool is_json);

  /// Returns the CSV header line, or an empty string for JSON Lines.
  std::string format_header() const;
  std::string format_record(const Record& record) const;

 private:
  Schema schema_;
  Kind kind_;
  bool is_json_;
  std::uint64_t state_id_;
  TicketNumbering numbering_;
  std::vector<std::string> column_names_;
};

/// A row of an annotation file: a picked row with its ticket, or a historical row without a ticket.
struct AnnotationRow {
  std::string ticket;  ///< Empty for history.
  /// The item is required for history, and to verify a bare ticket number.
  std::optional<Item> item;
  /// The label is empty unless every label cell has a value.
  std::optional<Label> label;
  bool has_incomplete_label = false;
  std::uint64_t line_number = 0;
};

struct AnnotationFile {
  /// The text that precedes a row's line number in error messages, such as "done.csv, line".
  std::string location_prefix;
  std::vector<AnnotationRow> rows;
  /// The state's cell formats, updated from this file.
  CellFormats cell_formats{};
};

/// The interpretation of NA, N/A, NaN or NULL in a class column, unless the state has a class of that name.
enum class NaPolicy : std::uint8_t { reject, treat_as_empty, treat_as_class };

/// Called for each row with the completed fraction, which is empty if the total is unknown.
using ImportProgressCallback = std::function<void(std::optional<double> fraction)>;

/// Parses `file`. The feature cells of a row whose ticket has a checksum are optional and are not read.
AnnotationFile read_annotation_file(const State& state, const std::filesystem::path& file,
                                    const ReadOptions& options = {}, NaPolicy na_policy = NaPolicy::reject,
                                    const ImportProgressCallback& on_progress = {});

/// The interpretation of a row whose id is stored only with other features.
enum class ReusedIdPolicy : std::uint8_t {
  reject,
  new_item,   ///< The row is another item, which is stored beside the first.
  same_item,  ///< The row's features were edited, and its label applies to the newest stored item with that id.
};

/// The options that let an import change stored labels.
struct ImportOptions {
  ReusedIdPolicy reused_id_policy = ReusedIdPolicy::reject;
  /// Whether a label may revert a correction, and whether a row without an id or a ticket may correct a stored row with
  /// the same features.
  bool replaces_labels = false;
};

/// Parses "new", "same", or "" for `reject`. Throws InputError for other `text`.
ReusedIdPolicy parse_reused_id_policy(std::string_view text);

/// The counts and corrections from importing an annotation file.
struct LabelImportSummary {
  struct Correction {
    std::uint64_t line_number = 0;
    Label old_label;
    Label new_label;
  };
  std::uint64_t new_label_count = 0;
  std::uint64_t repeated_label_count = 0;
  std::uint64_t unlabeled_row_count = 0;
  std::vector<Correction> corrections;
  /// The line numbers of the rows that were skipped because only some label cells had values.
  std::vector<std::uint64_t> incomplete_line_numbers;
  /// The line numbers of the rows that were skipped because a correction has replaced their label.
  std::vector<std::uint64_t> outdated_line_numbers;
  std::vector<std::string> new_classes;
  /// A message for each label that the model excludes as an outlier.
  std::vector<std::string> warnings;
};

/// Imports the labels of `annotations` as an atomic batch, and commits them. Throws InputError for an invalid row.
LabelImportSummary import_labels(State& state, const AnnotationFile& annotations, const ImportOptions& options = {},
                                 const ImportProgressCallback& on_progress = {});

/// Imports one label without committing. An item without an id is always new.
LabelImportSummary import_label(State& state, const Item& item, const Label& label, const ImportOptions& options);

}  // namespace askwhen
