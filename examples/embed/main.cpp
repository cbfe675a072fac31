// A device estimates a quantity from three cheap sensors, and runs its costly reference instrument on a tenth of the
// readings. Each line of the input holds the three sensors' values, and then the reference measurement.
#include <askwhen/error.h>
#include <askwhen/learner.h>

#include <iostream>

int main() try {
  askwhen::Settings settings;
  settings.goal.budget = askwhen::StreamShare{0.1};
  settings.goal.horizon = 1440;  // The horizon is one day at one reading per minute.
  settings.seed = 7;
  askwhen::Learner learner(askwhen::Schema::numeric(3, 1), askwhen::problems::regression(), settings);

  askwhen::Item reading;
  reading.numbers.resize(3);
  double reference = 0;
  while (std::cin >> reading.numbers[0] >> reading.numbers[1] >> reading.numbers[2] >> reference) {
    const askwhen::Step& step = learner.observe(reading);
    std::cout << (step.ticket ? "measure " : "estimate ") << step.solution[0] << '\n';
    if (step.ticket) learner.answer(*step.ticket, askwhen::Vector{reference});
  }
} catch (const askwhen::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
