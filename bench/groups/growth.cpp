#include "askwhen/table.h"
#include "askwhen/task.h"
#include "driver.h"

namespace askwhen::bench {
namespace {

// Baseline for every command that reads a file: splits the rows and parses the cells.
const Case parse_table_case("parse_table", [] {
  Task task = read_task("task.toml");
  write_result("seconds", measure_min_cpu_seconds([&] {
                 Table table("items.csv");
                 table.bind_schema(infer_schema(table, task), Table::LabelMode::classes);
                 Item item;
                 for (Label label; table.read_row(item, label);) {
                 }
               }));
});

}  // namespace
}  // namespace askwhen::bench
