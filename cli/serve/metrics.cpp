#include <algorithm>

#include "base/format.h"
#include "report/cascade_text.h"
#include "routes.h"

namespace askwhen::cli {
namespace {

// Each group name creates a time series and comes from user data, so the cardinality and the length are limited.
constexpr std::size_t max_series_count = 50;
constexpr std::size_t max_label_value_bytes = 200;

std::string escape_label_value(std::string_view text) {
  std::string escaped_text;
  for (const char c : text) {
    if (c == '\\' || c == '"' || c == '\n') escaped_text += '\\';
    escaped_text += c == '\n' ? 'n' : c;
  }
  return escaped_text;
}

class PrometheusWriter {
 public:
  /// A `name` that ends in _total is a counter. An empty `value` omits the metric.
  void add_metric(std::string_view name, std::string_view help, std::optional<double> value) {
    if (!value) return;
    write_metric_header(name, help);
    text_ += std::format("askwhen_{} {}\n", name, format_number(*value));
  }

  void add_integer_metric(std::string_view name, std::string_view help, std::uint64_t value) {
    add_metric(name, help, static_cast<double>(value));
  }

  /// `groups` holds the contexts or the classes, sorted by descending item count.
  void add_groups(std::string_view label_name, const std::vector<GuaranteeStatus>& groups) {
    const auto add_family = [&](std::string_view suffix, std::string_view help, const auto& get_value) {
      const std::string name = std::format("{}_{}", label_name, suffix);
      if (!groups.empty()) write_metric_header(name, std::format("{}, by {}.", help, label_name));
      for (const GuaranteeStatus& group : std::span(groups).first(std::min(groups.size(), max_series_count))) {
        const std::optional<double> value = get_value(group);
        if (!value || group.group.size() > max_label_value_bytes) continue;
        text_ += std::format("askwhen_{}{{{}=\"{}\"}} {}\n", name, label_name, escape_label_value(group.group),
                             format_number(*value));
      }
    };
    add_family("items_total", "Items observed",
               [](const GuaranteeStatus& group) { return static_cast<double>(group.item_count); });
    add_family("asked_total", "Tickets issued",
               [](const GuaranteeStatus& group) { return static_cast<double>(group.query_count); });
    add_family("served_loss", "The estimated mean loss served",
               [](const GuaranteeStatus& group) { return group.served_loss; });
  }

  const std::string& get_text() const { return text_; }

 private:
  void write_metric_header(std::string_view name, std::string_view help) {
    text_ += std::format("# HELP askwhen_{0} {1}\n# TYPE askwhen_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  std::string text_;
};

}  // namespace

std::string format_prometheus_metrics(const State& state, const HttpServer& server) {
  const Status status = state.get_learner().get_status();
  PrometheusWriter metrics;
  metrics.add_integer_metric("items_total", "Items observed.", status.item_count);
  metrics.add_integer_metric("asked_total", "Tickets issued.", status.query_count);
  metrics.add_integer_metric("labels_total", "Labels stored.", status.label_count);
  metrics.add_integer_metric("pending", "Tickets that wait for a label.", status.pending_count);
  metrics.add_integer_metric("http_refusals_total", "Replies with a 4xx status.", server.get_client_error_count());
  metrics.add_integer_metric("http_failures_total", "Replies with a 5xx status.", server.get_server_error_count());
  if (const auto& loss = status.recent_loss) {
    metrics.add_metric("estimated_loss",
                       "The estimated mean loss of the model alone on recent items, including the queried ones.",
                       loss->mean);
    metrics.add_metric("estimated_loss_low", "The lower limit of the 95% interval.", loss->lower_bound);
    metrics.add_metric("estimated_loss_high", "The upper limit of the 95% interval.", loss->upper_bound);
  }
  metrics.add_metric("expected_saving",
                     std::format("The loss reduction expected from {} more labels.", Status::forecast_label_count),
                     status.expected_loss_reduction);
  if (const GoalSettings& goal = state.get_task().settings.goal; goal.cascade == true) {
    const CascadeSummary cascade = summarize_cascade(state.get_learner(), goal);
    metrics.add_metric("served_loss", "The estimated mean loss served, over all served items.",
                       cascade.total.served_loss);
    metrics.add_metric("bound", "The guaranteed upper bound on the served loss.", cascade.total.loss_bound);
    if (cascade.total.loss_bound)
      metrics.add_integer_metric(
          "promise_holds", "0 after the budget has ended the guarantee, or while failed queries exceed the limit.",
          cascade.total.is_satisfied);
    metrics.add_groups("context", cascade.contexts);
    metrics.add_groups("class", cascade.classes);
  }
  return metrics.get_text();
}

}  // namespace askwhen::cli
