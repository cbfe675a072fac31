// A libFuzzer target for the parsers of user input. The first input byte selects the parser. Any exception other than
// InputError is a failure.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <set>

#include "askwhen/error.h"
#include "askwhen/table.h"
#include "problem/program.h"
#include "session/item_json.h"
#include "table/date_parser.h"
#include "table/number_parser.h"

namespace askwhen {
namespace {

void assert_condition(bool condition) {
  if (!condition) std::abort();
}

/// Writes `text` to an in-memory file and returns its path, because `count_rows` requires a path.
std::string write_memory_file(std::string_view text) {
  static const int descriptor = memfd_create("table", 0);
  assert_condition(ftruncate(descriptor, 0) == 0 &&
                   pwrite(descriptor, text.data(), text.size(), 0) == std::ssize(text));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void fuzz_table(std::string_view text) {
  const std::string path = write_memory_file(text);
  ColumnRoles roles;
  roles.label = {"y"};
  Table table(path);
  table.bind_schema(table.infer_schema(roles).schema, Table::LabelMode::classes);
  Item item;
  std::uint64_t row_count = 0;
  for (Label label; table.read_row(item, label); ++row_count) {
    for (const double number : item.numbers) assert_condition(!std::isinf(number));
  }
  assert_condition(count_rows(path) == row_count);
}

void fuzz_cell(std::string_view text) {
  is_missing_value(text);
  for (const char decimal_separator : {'.', ','})
    assert_condition(!parse_localized_number(text, decimal_separator) || is_number(text));
  for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first}) {
    assert_condition(std::isfinite(parse_localized_date(text, order).value_or(0)));
  }
}

/// Checks that a parsed item round-trips through JSON.
void fuzz_item(std::string_view text) {
  Schema schema;
  schema.features = {{"x", ColumnType::number}, {"day", ColumnType::date}, {"site", ColumnType::category}};
  const Item item = parse_item_json(text, schema);
  // A UTC offset can move a date outside the years 1 to 9999, which is the range that the parser accepts.
  if (item.numbers[1] < -719'162 || item.numbers[1] > 2'932'896) return;
  JsonWriter writer;
  write_item(writer, schema, item);
  const std::string& json = writer.get_text();
  try {
    const Item round_trip_item = parse_item_json(json, schema);
    assert_condition(round_trip_item.string_features == item.string_features);
    for (std::size_t k = 0; k < 2; ++k) {
      assert_condition(std::isnan(item.numbers[k]) ? std::isnan(round_trip_item.numbers[k])
                                                   : std::abs(round_trip_item.numbers[k] - item.numbers[k]) < 1e-7);
    }
  } catch (const InputError&) {
    assert_condition(false);
  }
}

void fuzz_request(std::string_view text) {
  for (const auto& member : split_json_object(text)) {
    for (const std::string_view element : split_json_array(member.second)) fuzz_item(element);
  }
}

/// Checks the invariants on which the solvers depend.
void fuzz_program(const char* file_name, std::string_view text) {
  MixedIntegerProgram program = read_program({file_name, std::string(text)});
  program.scale_constraints();
  for (const MixedIntegerProgram::Variable& variable : program.variables) {
    assert_condition(!variable.name.empty() && variable.lower_bound <= variable.upper_bound);
    assert_condition(std::isfinite(variable.objective_coefficient));
    std::set<std::size_t> constraint_indices;
    for (const auto& [index, coefficient] : variable.entries) {
      assert_condition(std::isfinite(coefficient) && constraint_indices.insert(index).second);
      assert_condition(program.constraint_lower_bounds.at(index) <= program.constraint_upper_bounds.at(index));
    }
  }
}

}  // namespace
}  // namespace askwhen

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view text(bytes + 1, size - 1);
  try {
    if (bytes[0] == 't') askwhen::fuzz_table(text);
    if (bytes[0] == 'c') askwhen::fuzz_cell(text);
    if (bytes[0] == 'i') askwhen::fuzz_item(text);
    if (bytes[0] == 'r') askwhen::fuzz_request(text);
    if (bytes[0] == 'l') askwhen::fuzz_program("a.lp", text);
    if (bytes[0] == 'm') askwhen::fuzz_program("a.mps", text);
  } catch (const askwhen::InputError&) {
    return 0;
  }
  return 0;
}
