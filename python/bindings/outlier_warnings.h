#pragma once

#include <string>
#include <vector>

#include "bound_session.h"
#include "learner/outlier_notices.h"

namespace askwhen::python {

/// Issues a UserWarning for each of `messages`. Requires the GIL.
inline void issue_warnings(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    if (PyErr_WarnEx(PyExc_UserWarning, message.c_str(), 1) != 0) throw nb::python_error();
  }
}

/// Calls `BoundSession::update_state`, and then warns of each label that `update` made an outlier.
template <class Update>
auto update_labels(BoundSession& session, const Update& update) {
  std::vector<std::string> notices;
  auto result = session.update_state([&](State& state) {
    const std::vector<LabelOutlier> known_outliers = state.get_learner().get_model().list_outliers();
    auto update_result = update(state);
    notices = format_new_outlier_notices(state.get_learner(), known_outliers);
    return update_result;
  });
  issue_warnings(notices);
  return result;
}

}  // namespace askwhen::python
