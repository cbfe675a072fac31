#include "model/linear.h"
#include "model/linear_loss.h"
#include "model/model_options.h"

namespace askwhen {

ModelDescriptor describe_linear_model() {
  const auto create_model = [](const MethodContext& context) -> std::unique_ptr<Model> {
    const ModelSettings& settings = context.settings.model;
    if (settings.loss.value_or("squared") != "squared") {
      return std::make_unique<LinearLossModel>(context.schema, context.problem, *settings.loss, settings.ridge);
    }
    return std::make_unique<LinearModel>(context.schema, context.get_output_count(), settings.ridge,
                                         context.problem->get_form());
  };
  return {.name = "linear",
          .help = "the fastest",
          .options = {define_loss_option(),
                      ModelOption::define_option(&ModelSettings::ridge, "ridge",
                                                 "Fixes the linear model's penalty, which is otherwise tuned",
                                                 non_negative_range)},
          .create = create_model,
          .default_rule = "value"};
}

}  // namespace askwhen
