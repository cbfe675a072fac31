#pragma once

#include "math/vectors.h"

namespace askwhen {

/// Pointers to the implementations of the functions in vectors.h for one SIMD instruction set.
struct VectorDispatchTable {
  template <class Number>
  struct TypedFunctions {
    Number (*compute_dot_product)(const Number*, const Number*, std::size_t);
    void (*add_scaled)(Number*, Number, const Number*, std::size_t);
    void (*add_product)(const MatrixView<Number>&, Number, const MatrixView<const Number>&,
                        const MatrixView<const Number>&);
  };
  TypedFunctions<double> double_functions;
  TypedFunctions<float> float_functions;
  void (*add_outer_product)(const MatrixView<double>&, double, const double*, const double*);
  RankCounts (*compute_rank)(const double*, std::size_t, double);
};

}  // namespace askwhen
