// Fails when a component's archived fields change while its layout version does not.
#include <gtest/gtest.h>

#include <fstream>
#include <ranges>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "learner/learner_recovery.h"
#include "learner/loss_estimator.h"
#include "model_rule_pairs.h"
#include "store/column_encoding.h"

namespace askwhen {
namespace {

/// Returns a hash of the component's field paths, without list indices, and of their types.
template <class Component>
std::string compute_layout_fingerprint(Component& component) {
  Snapshot types;
  Archive archive = Archive::make_type_recorder(types);
  component.archive(archive);
  std::set<std::string> fields;
  for (const auto& [path, type] : types) {
    std::string field = path;
    std::erase_if(field, is_digit);
    fields.insert(std::format("{}:{}", field, type));
  }
  return std::format("{:08x}", static_cast<std::uint32_t>(compute_checksum(join(fields, " "))));
}

/// The lines of archive_layouts.txt, each "CASE COMPONENT VERSION FINGERPRINT".
std::set<std::string> read_recorded_layouts() {
  std::ifstream file(ASKWHEN_TEST_DATA "/archive_layouts.txt");
  std::set<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.insert(line);
  return lines;
}

class ArchiveLayouts : public testing::ModelRulePairTest {};

TEST_P(ArchiveLayouts, MatchTheRecordedVersions) {
  // A categorical column, a text column and pending queries populate the lists that would otherwise be empty.
  Schema mixed_schema = make_schema();
  Dataset data = make_stream(1);
  if (const auto& model = GetParam().settings.model.name; model != "finite" && model != "integer") {
    mixed_schema.features.append_range(
        std::vector<Column>{{"site", ColumnType::category}, {"comment", ColumnType::text}});
    for (Item& item : data.items)
      item.string_features = {item.numbers[0] > 0 ? "north" : "south", item.numbers[1] > 0 ? "late parcel" : "on time"};
  }
  Learner learner(mixed_schema, make_test_problem(), GetParam().settings);
  testing::replay_rows(learner, data, 0, row_count / 2);
  for (const Item& item : data.items | std::views::drop(row_count / 2)) learner.observe(item);

  const std::set<std::string> recorded_layouts = read_recorded_layouts();
  const auto expect_recorded = [&](std::string_view name, auto& component, std::uint32_t version) {
    const std::string line =
        std::format("{} {} {} {}", GetParam().name, name, version, compute_layout_fingerprint(component));
    EXPECT_TRUE(recorded_layouts.contains(line))
        << "If the fields changed, increase the layout version. Then add this line to tests/data/archive_layouts.txt:\n"
        << line;
  };
  LearnerRecovery recovery(learner);
  const LearnerComponents& components = recovery.get_components();
  expect_recorded("model", *components.model, components.model->get_layout().version);
  expect_recorded("rule", *components.rule, components.rule->get_layout().version);
  expect_recorded("goal", *components.goal, components.goal->get_layout_version());
  expect_recorded("loss_estimator", recovery.get_loss_estimator(), LossEstimator::layout_version);
}

INSTANTIATE_TEST_SUITE_P(Pairs, ArchiveLayouts, ::testing::ValuesIn(testing::make_model_rule_pairs()),
                         [](const auto& test_info) { return test_info.param.name; });

TEST(ArchiveLayoutFile, HasOneFingerprintPerVersion) {
  std::set<std::string> versions;
  for (const std::string& line : read_recorded_layouts())
    EXPECT_TRUE(versions.insert(line.substr(0, line.rfind(' '))).second) << line;
  EXPECT_FALSE(versions.empty());
}

}  // namespace
}  // namespace askwhen
