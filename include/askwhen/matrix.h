#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <vector>

namespace askwhen {

/// A dense vector that owns its elements.
using Vector = std::vector<double>;
/// A read-only view of a dense vector.
using VectorView = std::span<const double>;

/// An allocator that aligns storage to a cache line, so that SIMD loads do not cross a cache-line boundary.
template <class Number>
struct CacheAlignedAllocator {
  using value_type = Number;

  /// Allocates uninitialized storage for `element_count` elements.
  Number* allocate(std::size_t element_count) {
    return static_cast<Number*>(::operator new(element_count * sizeof(Number), cache_line_alignment));
  }
  /// Frees `storage`, which `allocate` returned.
  void deallocate(Number* storage, std::size_t /*element_count*/) { ::operator delete(storage, cache_line_alignment); }
  /// The allocator is stateless, so all instances compare equal.
  bool operator==(const CacheAlignedAllocator&) const = default;

 private:
  static constexpr std::align_val_t cache_line_alignment{64};
};

/// A dense matrix in row-major order. Indices are not bounds-checked.
template <class Number>
class BasicMatrix {
 public:
  /// Constructs a 0 × 0 matrix.
  BasicMatrix() = default;
  /// Constructs a `row_count` × `column_count` matrix with every element equal to `fill_value`.
  BasicMatrix(std::size_t row_count, std::size_t column_count, Number fill_value = 0)
      : row_count_(row_count), column_count_(column_count), elements_(row_count * column_count, fill_value) {}

  /// Returns the number of rows.
  std::size_t get_row_count() const { return row_count_; }
  /// Returns the number of columns.
  std::size_t get_column_count() const { return column_count_; }
  /// Returns true if the row count is 0, regardless of the column count.
  bool empty() const { return row_count_ == 0; }

  /// Returns a reference to the element at (`row_index`, `column_index`).
  Number& operator()(std::size_t row_index, std::size_t column_index) {
    return elements_[row_index * column_count_ + column_index];
  }
  /// Returns the element at (`row_index`, `column_index`).
  Number operator()(std::size_t row_index, std::size_t column_index) const {
    return elements_[row_index * column_count_ + column_index];
  }
  /// Returns a mutable view of the row at `row_index`.
  std::span<Number> get_row(std::size_t row_index) {
    return {elements_.data() + row_index * column_count_, column_count_};
  }
  /// Returns a read-only view of the row at `row_index`.
  std::span<const Number> get_row(std::size_t row_index) const {
    return {elements_.data() + row_index * column_count_, column_count_};
  }
  /// Returns a mutable view of all elements, in row-major order.
  std::span<Number> get_elements() { return elements_; }
  /// Returns a read-only view of all elements, in row-major order.
  std::span<const Number> get_elements() const { return elements_; }

  /// Appends `values` as the last row. If the matrix is empty, `values.size()` becomes the column count; otherwise
  /// `values.size()` must equal the column count.
  void append_row(std::span<const Number> values) {
    if (row_count_++ == 0) column_count_ = values.size();
    elements_.insert(elements_.end(), values.begin(), values.end());
  }

  /// Changes the shape to `row_count` × `column_count`. Elements inside both shapes retain their indices and values,
  /// and new elements are zero.
  void resize(std::size_t row_count, std::size_t column_count) {
    if (column_count == column_count_) {
      elements_.resize(row_count * column_count);
    } else {
      decltype(elements_) new_elements(row_count * column_count);
      for (std::size_t i = 0; i < row_count && i < row_count_; ++i) {
        for (std::size_t j = 0; j < column_count && j < column_count_; ++j) {
          new_elements[i * column_count + j] = (*this)(i, j);
        }
      }
      elements_.swap(new_elements);
    }
    row_count_ = row_count;
    column_count_ = column_count;
  }

  /// Returns true if the shapes and all elements are equal.
  bool operator==(const BasicMatrix&) const = default;

 private:
  std::size_t row_count_ = 0;
  std::size_t column_count_ = 0;
  std::vector<Number, CacheAlignedAllocator<Number>> elements_;
};

/// A dense double-precision matrix.
using Matrix = BasicMatrix<double>;

}  // namespace askwhen
