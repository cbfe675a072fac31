#include "config/option_values.h"

#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>

#include "askwhen/error.h"
#include "base/format.h"
#include "config/edge_file.h"
#include "config/program_file.h"

namespace askwhen {
namespace {

using Json = nlohmann::json;

/// Bounds the memory used if a path refers to a data file or a device by mistake.
constexpr std::size_t max_config_file_mebibytes = 64;
/// The size of one read, which amortizes the cost of a system call.
constexpr std::size_t read_buffer_size = std::size_t{1} << 16;

/// Validates one RawOptionValue, and converts it to the type of the option's field. Each `requirement` parameter is the
/// text that follows "must be" in the error message.
class OptionDecoder {
 public:
  OptionDecoder(const BoundOption& option, const RawOptionValue& raw_value)
      : option_(option), raw_value_(raw_value), value_(raw_value.value) {}

  template <class Type>
  void decode_field(std::optional<Type>& field) const {
    Type decoded_value{};
    decode_field(decoded_value);
    field = std::move(decoded_value);
  }

  void decode_field(std::string& field) const { field = parse_string(value_, "a quoted string"); }

  void decode_field(std::vector<std::string>& field) const {
    for (const Json& element : value_.is_array() ? value_ : Json::array({value_})) {
      field.push_back(parse_string(element, "a quoted column name or glob, or a list of them"));
    }
  }

  void decode_field(std::uint64_t& field) const {
    if (!is_non_negative_integer()) {
      reject_value(
          std::format("an integer, {}", option_.range.description.empty() ? "0 or more" : option_.range.description));
    }
    validate_range();
    field = value_.get<std::uint64_t>();
  }

  void decode_field(double& field) const {
    if (option_.range.accepts_percentage && value_.is_string()) {
      const auto fraction = parse_percentage(value_.get<std::string>());
      if (!fraction || !option_.range.contains(*fraction)) reject_value(option_.range.description);
      field = *fraction;
      return;
    }
    if (!value_.is_number() || !std::isfinite(value_.get<double>())) reject_value("a finite number");
    validate_range();
    field = value_.get<double>();
  }

  void decode_field(Sense& field) const {
    if (value_ != "min" && value_ != "max") reject_value(R"("min" or "max")");
    field = value_ == "min" ? Sense::min : Sense::max;
  }

  void decode_field(GroupBy& field) const {
    if (value_ != "context" && value_ != "class") reject_value(R"("context" or "class")");
    field = value_ == "context" ? GroupBy::context : GroupBy::predicted_class;
  }

  void decode_field(ContextFractions& field) const {
    constexpr std::string_view requirement =
        "a table of each context's fraction of the stream, such as { north = 0.7, south = 0.3 }";
    if (!value_.is_object() || value_.empty()) reject_value(requirement);
    field.clear();
    for (const auto& element : value_.items()) {
      field.emplace_back(element.key(), parse_vector(Json::array({element.value()}), requirement).front());
    }
  }

  void decode_field(Budget& field) const {
    const auto fraction = value_.is_string() ? parse_percentage(value_.get<std::string>()) : std::nullopt;
    if (fraction) {
      field = StreamShare{*fraction};
    } else if (is_non_negative_integer()) {
      field = LabelCount{value_.get<std::uint64_t>()};
    } else if (value_.is_number() && value_ > 0 && value_ <= 1) {
      reject_value(
          std::format(R"(an integer number of labels or a percentage; for that fraction of the stream, write "{}")",
                      format_exact_percentage(value_.get<double>())));
    } else {
      reject_value(R"(an integer number of labels, such as 200, or a percentage from "0%" to "100%")");
    }
  }

  void decode_field(problems::ProgramFile& field) const {
    if (raw_value_.base_directory) {
      field.name = parse_string(value_, "a quoted file name");
      field.text = read_program_text(*raw_value_.base_directory / field.name, format_error_prefix());
    } else if (value_.contains("name") && value_.contains("text") && value_["text"].is_string()) {
      field = {parse_string(value_["name"], "an object with the file's 'name' and 'text'"),
               value_["text"].get<std::string>()};
    } else {
      reject_value("an object with the file's 'name' and 'text'");
    }
  }

  void decode_field(bool& field) const {
    if (!value_.is_boolean()) reject_value("true or false");
    field = value_.get<bool>();
  }

  void decode_field(Vector& field) const {
    field =
        parse_vector(value_.is_array() ? value_ : Json::array({value_}), "a list of finite numbers, such as [1, 2]");
  }

  void decode_field(Matrix& field) const {
    const bool is_single_row = value_.is_array() && !value_.empty() && value_.front().is_number();
    field = parse_matrix(is_single_row ? Json::array({value_}) : value_,
                         "equal-length lists of finite numbers, such as [[1, 2], [3, 4]]");
  }

  void decode_field(std::vector<Matrix>& field) const {
    constexpr std::string_view requirement =
        "a JSON file that lists matrices of the same shape, such as [[[0], [1]], [[0], [2]]]";
    const Json json_array = raw_value_.base_directory
                                ? Json::parse(read_config_file(resolve_path(), format_error_prefix()), nullptr, false)
                                : value_;
    if (!json_array.is_array() || json_array.empty()) reject_value(requirement);
    field.clear();
    for (const Json& element : json_array) {
      field.push_back(parse_matrix(element, requirement));
      if (field.back().get_row_count() != field[0].get_row_count() ||
          field.back().get_column_count() != field[0].get_column_count())
        reject_value(requirement);
    }
  }

  void decode_field(std::vector<problems::Edge>& field) const {
    if (raw_value_.base_directory) {
      field = read_edges(resolve_path(), format_error_prefix());
      return;
    }
    constexpr std::string_view requirement =
        "a list of pairs of node names, each optionally followed by the edge's name";
    for (const Json& edge : value_) {
      if (!edge.is_array() || edge.size() < 2 || edge.size() > 3) reject_value(requirement);
      field.push_back({parse_string(edge[0], requirement), parse_string(edge[1], requirement),
                       edge.size() == 3 ? parse_string(edge[2], requirement) : ""});
    }
  }

  void decode_field(NodeName& field) const {
    field.text = value_.is_number_integer() ? value_.dump() : parse_string(value_, "a quoted node name");
  }

 private:
  std::filesystem::path resolve_path() const {
    return raw_value_.base_directory.value_or("") / parse_string(value_, "a quoted file name");
  }

  Vector parse_vector(const Json& json_array, std::string_view requirement) const {
    if (!json_array.is_array() || json_array.empty()) reject_value(requirement);
    Vector numbers;
    for (const Json& element : json_array) {
      if (!element.is_number() || !std::isfinite(element.get<double>())) reject_value(requirement);
      if (!option_.range.contains(element.get<double>())) reject_value(option_.range.description);
      numbers.push_back(element.get<double>());
    }
    return numbers;
  }

  Matrix parse_matrix(const Json& rows, std::string_view requirement) const {
    if (!rows.is_array() || rows.empty()) reject_value(requirement);
    Matrix matrix;
    for (const Json& row : rows) {
      if (row.size() != rows.front().size()) reject_value(requirement);
      matrix.append_row(parse_vector(row, requirement));
    }
    return matrix;
  }

  /// Returns "LOCATION: KEY = VALUE", with the value truncated to 200 characters.
  std::string format_error_prefix() const {
    // JSON cannot represent NaN or infinity.
    const bool is_finite = !value_.is_number() || std::isfinite(value_.get<double>());
    return std::format("{}: {} = {:.200}", raw_value_.location, option_.key,
                       is_finite ? serialize_json(value_) : format_number(value_.get<double>()));
  }

  [[noreturn]] void reject_value(std::string_view requirement) const {
    throw InputError(std::format("{}: must be {}", format_error_prefix(), requirement));
  }

  bool is_non_negative_integer() const { return value_.is_number_integer() && value_.get<double>() >= 0; }

  void validate_range() const {
    if (!option_.range.contains(value_.get<double>())) reject_value(option_.range.description);
  }

  std::string parse_string(const Json& value, std::string_view requirement) const {
    if (!value.is_string()) reject_value(requirement);
    if (value.get_ref<const std::string&>().empty()) reject_value("a non-empty string");
    return value.get<std::string>();
  }

  const BoundOption& option_;
  const RawOptionValue& raw_value_;
  const Json& value_;
};

}  // namespace

void decode_option(const BoundOption& option, const RawOptionValue& raw_value) {
  if (option.key == "problem.kind" && raw_value.value.is_string())
    validate_problem_kind(raw_value.value.get<std::string>(), raw_value.location);
  std::visit([&](auto* field) { OptionDecoder(option, raw_value).decode_field(*field); }, option.field);
  if (option.is_percentage != nullptr) *option.is_percentage = raw_value.value.is_string();
  if (option.is_explicit != nullptr) *option.is_explicit = true;
}

std::string read_config_file(const std::filesystem::path& path, std::string_view location) {
  const auto throw_read_error = [&](std::string_view reason) {
    throw InputError(std::format("{}: cannot read {}: {}", location, path.string(), reason));
  };
  std::ifstream stream(path, std::ios::binary);
  std::string text;
  std::string buffer(read_buffer_size, '\0');
  while (stream) {
    stream.read(buffer.data(), static_cast<std::streamsize>(buffer.size()));
    text.append(buffer, 0, static_cast<std::size_t>(stream.gcount()));
    if (text.size() > max_config_file_mebibytes << 20)
      throw_read_error(std::format("the file exceeds the limit of {} MiB", max_config_file_mebibytes));
  }
  if (!stream.eof()) throw_read_error(std::generic_category().message(errno));
  return text;
}

}  // namespace askwhen
