#include "study/student_t.h"

#include <boost/math/distributions/students_t.hpp>

namespace askwhen {

double compute_t_critical_value(double confidence, std::size_t degrees_of_freedom) {
  const boost::math::students_t distribution(static_cast<double>(degrees_of_freedom));
  return boost::math::quantile(boost::math::complement(distribution, (1 - confidence) / 2));
}

}  // namespace askwhen
