#include "askwhen/table.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <stdexcept>
#include <utility>

#include "askwhen/error.h"
#include "base/class_counter.h"
#include "base/format.h"
#include "table/column_sample.h"
#include "table/json_item.h"
#include "table/limits.h"
#include "table/row_reader.h"
#include "table/schema_binding.h"
#include "table/schema_inference.h"

namespace askwhen {

class Table::Impl {
 public:
  /// Opens the input again from its start.
  using InputOpener = std::function<LineReader()>;

  Impl(InputOpener open_input, ReadOptions options, bool can_reopen)
      : options_(std::move(options)),
        can_reopen_(can_reopen),
        open_input_(std::move(open_input)),
        line_reader_(open_input_()) {}

  InferredSchema infer_schema(const ColumnRoles& roles, const std::optional<std::string>& problem_kind,
                              const VariableNameProvider& get_variable_names) {
    initialize_row_reader({});
    read_sample(table_limits::max_sample_row_count);
    if (sample_.empty() && !problem_kind) {
      throw InputError(line_reader_.get_display_name() + " has a header but no rows. Add rows after the header.");
    }
    const auto infer_from_cells = [&](const Header& header, const ColumnSample& cells) {
      try {
        return infer_sample_schema(header, cells, roles, problem_kind, get_variable_names);
      } catch (const InputError& error) {
        line_reader_.throw_input_error(row_reader_->header_line_number, error.what());
      }
    };
    ColumnSample leading_cells;
    for (const OwnedRow& owned_row : sample_) leading_cells.add_row(owned_row.get_view());
    if (line_reader_.is_pipe() || !can_reopen_ || is_sample_complete_)
      return infer_from_cells(row_reader_->header, leading_cells);
    // JSON Lines can introduce a key on any line.
    if (!options_.samples_all_rows && row_reader_->delimiter) {
      try {
        InferredSchema result = infer_from_cells(row_reader_->header, leading_cells);
        if (has_only_numeric_features(result.schema, leading_cells)) return result;
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the error recurs unless later rows resolve it.
      }
    }
    LineReader line_reader = open_input_();
    const std::unique_ptr<RowReader> row_reader = open_row_reader(line_reader, {}, options_.sheet);
    ColumnSample cells;
    for (Row row; row_reader->read_row(row);) cells.add_row(row);
    row_reader_->header = row_reader->header;
    return infer_from_cells(row_reader->header, cells);
  }

  void bind_schema(const Schema& schema, LabelMode label_mode) {
    initialize_row_reader(get_required_column_names(schema, label_mode));
    // Sampling a pipe must not block. Format detection has buffered one row of JSON Lines, but no CSV row.
    const std::size_t buffered_row_count = row_reader_->delimiter ? 0 : 1;
    read_sample(line_reader_.is_pipe() ? buffered_row_count : table_limits::max_sample_row_count);
    try {
      if (!row_reader_->delimiter) add_missing_columns(row_reader_->header, schema, label_mode);
      binding_.emplace(schema, label_mode, row_reader_->header, options_, row_reader_->delimiter);
    } catch (const InputError& error) {
      line_reader_.throw_input_error(row_reader_->header_line_number, error.what());
    }
    for (const OwnedRow& owned_row : sample_) binding_->infer_formats(owned_row.get_view());
  }

  bool read_row(Item& item, Label& label) {
    if (!binding_) throw std::logic_error("Table::bind_schema must be called before Table::read_row");
    Row row;
    if (next_sample_index_ < sample_.size()) {
      row = sample_[next_sample_index_++].get_view();
    } else if (!row_reader_->read_row(row)) {
      return false;
    }
    line_number_ = row.line_number;
    try {
      binding_->read_item(row, item);
      binding_->read_label(row, label);
      class_counter_.add_label(label);
    } catch (const InputError& error) {
      throw InputError(std::format("{}, {}", get_source_location(), error.what()));
    }
    return true;
  }

  CellFormats get_cell_formats() const {
    CellFormats formats = options_.earlier_formats;
    if (binding_) binding_->update_formats(formats);
    return formats;
  }

  bool has_column(std::string_view name) const { return row_reader_ && row_reader_->header.find_column(name); }
  std::string get_source_location() const { return line_reader_.format_source_location(line_number_); }
  std::optional<double> get_progress() const { return line_reader_.get_progress(); }

 private:
  void initialize_row_reader(const std::vector<std::string>& expected_names) {
    if (!row_reader_) row_reader_ = open_row_reader(line_reader_, expected_names, options_.sheet);
  }

  /// Returns whether each feature is numeric and has enough `cells` to show it. A later mismatch is then an error, so
  /// the types cannot be silently wrong.
  bool has_only_numeric_features(const Schema& schema, const ColumnSample& cells) const {
    return std::ranges::all_of(schema.features, [&](const Column& column) {
      if (column.type == ColumnType::vector_element) return true;
      return column.is_numeric() &&
             2 * cells.get_cells(row_reader_->header.find_column(column.name).value()).size() >= sample_.size();
    });
  }

  void read_sample(std::size_t max_row_count) {
    for (Row row; sample_.size() < max_row_count && sample_byte_count_ < table_limits::max_sample_bytes;) {
      is_sample_complete_ = is_sample_complete_ || !row_reader_->read_row(row);
      if (is_sample_complete_) return;
      sample_byte_count_ += sample_.emplace_back(row).get_byte_count();
    }
  }

  ReadOptions options_;
  bool can_reopen_;
  InputOpener open_input_;
  LineReader line_reader_;
  std::unique_ptr<RowReader> row_reader_;
  std::deque<OwnedRow> sample_;
  std::size_t sample_byte_count_ = 0;
  bool is_sample_complete_ = false;    ///< Whether `sample_` contains every row of the input.
  std::size_t next_sample_index_ = 0;  ///< The index of the next row of `sample_` that `read_row` returns.
  std::optional<SchemaBinding> binding_;
  ClassCounter class_counter_;
  std::uint64_t line_number_ = 1;
};

Table::Table(const std::filesystem::path& path, const ReadOptions& options)
    : Table(std::make_unique<Impl>([path, encoding = options.encoding] { return LineReader(path, encoding); }, options,
                                   path != "-")) {}
Table::Table(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Table::Table(Table&&) noexcept = default;
Table& Table::operator=(Table&&) noexcept = default;
Table::~Table() = default;

Table Table::make_from_text(std::string text, std::string display_name, const ReadOptions& options) {
  auto open_input = [content = std::move(text), name = std::move(display_name), encoding = options.encoding] {
    return LineReader(open_memory_stream(content, encoding), name);
  };
  return Table(std::make_unique<Impl>(std::move(open_input), options, true));
}

InferredSchema Table::infer_schema(const ColumnRoles& roles, const std::optional<std::string>& problem_kind,
                                   const VariableNameProvider& get_variable_names) {
  return impl_->infer_schema(roles, problem_kind, get_variable_names);
}

void Table::bind_schema(const Schema& schema, LabelMode label_mode) { impl_->bind_schema(schema, label_mode); }
bool Table::read_row(Item& item, Label& label) { return impl_->read_row(item, label); }
CellFormats Table::get_cell_formats() const { return impl_->get_cell_formats(); }
bool Table::has_column(std::string_view name) const { return impl_->has_column(name); }
std::string Table::get_source_location() const { return impl_->get_source_location(); }
std::optional<double> Table::get_progress() const { return impl_->get_progress(); }

std::optional<std::uint64_t> count_rows(const std::filesystem::path& path, const ReadOptions& options) {
  // Opening a named pipe here would consume bytes that its actual reader needs.
  std::error_code ignored_error;
  if (path == "-" || std::filesystem::is_other(path, ignored_error)) return std::nullopt;
  LineReader line_reader(path, options.encoding);
  const std::unique_ptr<RowReader> row_reader = open_row_reader(line_reader, {}, options.sheet);
  std::uint64_t row_count = 0;
  while (row_reader->skip_row()) ++row_count;
  return row_count;
}

}  // namespace askwhen
