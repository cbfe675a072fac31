#include "config/edge_file.h"

#include "askwhen/error.h"
#include "base/format.h"
#include "table/row_reader.h"

namespace askwhen {
namespace {

/// Bounds the size of the edge list, which a state stores inside its task.
constexpr std::size_t max_edge_count = 1'000'000;

std::vector<problems::Edge> parse_edges(LineReader& lines) {
  const auto row_reader = open_row_reader(lines, {"tail", "head"});
  std::vector<problems::Edge> edges;
  for (Row row; row_reader->read_row(row);) {
    const auto tail_index = row_reader->header.find_column("tail");
    const auto head_index = row_reader->header.find_column("head");
    if (!tail_index || !head_index)
      lines.throw_input_error(row_reader->header_line_number, "the header must name the columns 'tail' and 'head'");
    if (row[*tail_index].text.empty() || row[*head_index].text.empty())
      lines.throw_input_error(row.line_number, "an edge requires a tail and a head");
    if (edges.size() == max_edge_count)
      lines.throw_input_error(row.line_number, std::format("the file exceeds the limit of {} edges", max_edge_count));
    edges.push_back({std::string(row[*tail_index].text), std::string(row[*head_index].text)});
    if (const auto name_index = row_reader->header.find_column("name")) {
      edges.back().name = row[*name_index].text;
      if (edges.back().name.empty())
        lines.throw_input_error(row.line_number, "the edge requires a name, which is its label column");
    }
  }
  if (edges.empty())
    lines.throw_input_error(row_reader->header_line_number,
                            "the file has no edges; write one on each line below 'tail,head'");
  return edges;
}

}  // namespace

std::vector<problems::Edge> read_edges(const std::filesystem::path& path, std::string_view location) {
  try {
    LineReader lines(path, std::nullopt);
    return parse_edges(lines);
  } catch (const InputError& error) {
    throw InputError(std::format("{}: {}", location, error.what()));
  }
}

}  // namespace askwhen
