#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "askwhen/matrix.h"

namespace askwhen {

/// Serialized fields: a map from each field's path, such as "/model/weights", to its bytes.
using Snapshot = std::map<std::string, std::string, std::less<>>;

/// How a state stores a component, which determines how it loads when the component's fields change.
enum class StorageTier : std::uint8_t {
  /// The fields depend on items that were not stored, so they cannot be recomputed. The component's `archive` method
  /// must load every earlier version; see Archive::get_layout_version.
  account,
  /// The fields can be recomputed. A state with another version, or with damaged fields, rebuilds the component.
  cache,
};

/// Identifies the fields that a component's `archive` method lists. Increase `version` whenever they change.
struct ArchiveLayout {
  StorageTier tier = StorageTier::account;  ///< Determines whether a state migrates or rebuilds older fields.
  std::uint32_t version = 1;                ///< Stored with the fields, and compared when they are loaded.
};

/// Saves or loads named fields, so that a class lists them once for both directions:
///
///     void archive(Archive& archive) { archive("count", count_)("weights", weights_); }
///
/// A field is a number, an enum, a string, a matrix, a class with an `archive` method, or a vector or optional of
/// those types. The fields' names and types are part of the component's ArchiveLayout.
class Archive {
 public:
  /// The value of `get_layout_version` for fields in the component's current layout.
  static constexpr std::uint32_t current_layout = std::numeric_limits<std::uint32_t>::max();

  /// Creates an archive that writes fields to `snapshot`.
  static Archive make_writer(Snapshot& snapshot) { return {&snapshot, &snapshot, "", current_layout, false}; }
  /// Creates an archive that reads fields from `snapshot`, which was saved with `layout_version`.
  static Archive make_reader(const Snapshot& snapshot, std::uint32_t layout_version = current_layout) {
    return {&snapshot, nullptr, "", layout_version, false};
  }
  /// Creates an archive that writes each field's type in place of its value, so that a test can detect a layout change.
  static Archive make_type_recorder(Snapshot& types) { return {&types, &types, "", current_layout, true}; }

  /// Returns true if the archive reads fields from a snapshot, and false if it writes them.
  bool is_loading() const { return sink_ == nullptr; }
  /// Returns the layout version of the transferred fields, so that a component can skip fields that it added later:
  /// `if (archive.get_layout_version() >= 2) archive("offset", offset_);`
  std::uint32_t get_layout_version() const { return layout_version_; }

  /// Saves or loads `field` under `name`, and returns this archive for chaining. Loading throws InputError if the
  /// field is missing or has an invalid size.
  template <class Field>
  Archive& operator()(std::string_view name, Field& field) {
    Archive field_archive{source_, sink_, path_ + '/' + std::string(name), layout_version_, records_types_};
    field_archive.transfer_field(field);
    return *this;
  }

 private:
  Archive(const Snapshot* source, Snapshot* sink, std::string path, std::uint32_t layout_version, bool records_types)
      : source_(source),
        sink_(sink),
        path_(std::move(path)),
        layout_version_(layout_version),
        records_types_(records_types) {}

  template <class Field>
  static constexpr bool is_scalar = std::is_arithmetic_v<Field> || std::is_enum_v<Field>;

  /// Returns the bytes stored at `path_`. Throws InputError unless their count is a multiple of `element_size`.
  std::string_view get_stored_bytes(std::size_t element_size) const;
  void transfer_bytes(void* data, std::size_t byte_count);

  template <class Element>
  void transfer_array(Element* data, std::size_t element_count) {
    if (records_types_) {
      (*sink_)[path_] = (std::is_floating_point_v<Element> ? "float" : "int") + std::to_string(8 * sizeof(Element));
    } else {
      transfer_bytes(data, element_count * sizeof(Element));
    }
  }

  void transfer_field(std::string& text);

  template <class Field>
  void transfer_field(Field& field) {
    if constexpr (is_scalar<Field>) {
      transfer_array(&field, 1);
    } else {
      field.archive(*this);
    }
  }

  template <class Element>
  void transfer_field(std::vector<Element>& elements) {
    if constexpr (is_scalar<Element>) {
      if (is_loading()) elements.resize(get_stored_bytes(sizeof(Element)).size() / sizeof(Element));
      transfer_array(elements.data(), elements.size());
    } else {
      std::uint64_t element_count = elements.size();
      transfer_field(element_count);
      elements.resize(element_count);
      for (std::size_t i = 0; i < element_count; ++i) (*this)(std::to_string(i), elements[i]);
    }
  }

  template <class Value>
  void transfer_field(std::optional<Value>& field) {
    bool has_value = field.has_value();
    transfer_field(has_value);
    if (!has_value) {
      field.reset();
      return;
    }
    if (!field) field.emplace();
    (*this)("value", *field);
  }

  template <class Number>
  void transfer_field(BasicMatrix<Number>& matrix) {
    std::uint64_t row_count = matrix.get_row_count();
    std::uint64_t column_count = matrix.get_column_count();
    (*this)("rows", row_count)("columns", column_count);
    matrix.resize(row_count, column_count);
    transfer_array(matrix.get_elements().data(), matrix.get_elements().size());
  }

  const Snapshot* source_;
  Snapshot* sink_;
  std::string path_;
  std::uint32_t layout_version_;
  bool records_types_;
};

}  // namespace askwhen
