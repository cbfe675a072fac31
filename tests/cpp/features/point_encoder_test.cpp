#include "features/point_encoder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "math/moments.h"
#include "math/random.h"

namespace askwhen {
namespace {

/// Fits a single-column encoder to `items`, and returns the encodings of `items` followed by those of `unseen_items`.
std::vector<Point> fit_and_encode(ColumnType type, std::vector<Item> items,
                                  const std::vector<Item>& unseen_items = {}) {
  Schema schema;
  schema.features = {{"x", type}};
  PointEncoder encoder(schema);
  std::vector<const Item*> pointers;
  pointers.reserve(items.size());
  for (const Item& item : items) pointers.push_back(&item);
  encoder.fit_items(pointers);
  items.insert(items.end(), unseen_items.begin(), unseen_items.end());
  std::vector<Point> points(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) encoder.encode_item(items[i], points[i]);
  return points;
}

std::vector<Item> make_numeric_items(const Vector& cells) {
  std::vector<Item> items(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) items[i].numbers = {cells[i]};
  return items;
}

std::vector<Item> make_string_items(const std::vector<std::string>& cells) {
  std::vector<Item> items(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) items[i].string_features = {cells[i]};
  return items;
}

TEST(PointEncoder, StandardizesAnyScaleAndPreservesOrder) {
  for (const double scale : {1e-12, 1.0, 1e90}) {
    for (const bool is_skewed : {false, true}) {
      Random random(1);
      Vector cells(300);
      for (double& cell : cells)
        cell = scale * (is_skewed ? std::exp(2 * random.draw_normal()) : 1000 + random.draw_normal());
      std::ranges::sort(cells);
      const std::vector<Point> points = fit_and_encode(ColumnType::number, make_numeric_items(cells));
      Moments moments;
      for (const Point& point : points) moments.add_sample(point.values.at(0));
      EXPECT_NEAR(moments.mean, 0, 0.1);
      EXPECT_NEAR(moments.get_variance(), 1, 0.3);
      EXPECT_TRUE(std::ranges::is_sorted(points, {}, &Point::values));
      EXPECT_TRUE(std::ranges::is_sorted(points, {}, &Point::ranks));
    }
  }
}

TEST(PointEncoder, DropsConstantColumnsEncodesMissingValuesAndClampsOutliers) {
  EXPECT_TRUE(fit_and_encode(ColumnType::number, make_numeric_items({4, 4, 4}))[0].values.empty());
  EXPECT_TRUE(fit_and_encode(ColumnType::number, make_numeric_items({NAN, NAN}))[0].values.empty());
  const std::vector<Point> points =
      fit_and_encode(ColumnType::number, make_numeric_items({1, 2, 3, NAN}), make_numeric_items({1e100}));
  EXPECT_FLOAT_EQ(points[3].values[0], points[1].values[0]);
  EXPECT_NE(points[3].values, points[1].values);
  EXPECT_GT(points[4].values[0], points[2].values[0]);
  EXPECT_LT(points[4].values[0], 100);
}

TEST(PointEncoder, DatesSevenDaysApartHaveEqualWeekdayCoordinate) {
  Vector days(60);
  for (std::size_t i = 0; i < days.size(); ++i) days[i] = static_cast<double>(i) - 30;
  const std::vector<Point> points = fit_and_encode(ColumnType::date, make_numeric_items(days));
  const auto count_equal_coordinates = [&](std::size_t first_index, std::size_t second_index) {
    int equal_count = 0;
    for (std::size_t j = 0; j < points[first_index].values.size(); ++j) {
      equal_count += points[first_index].values[j] == points[second_index].values[j] ? 1 : 0;
    }
    return equal_count;
  };
  EXPECT_EQ(count_equal_coordinates(27, 34), 1);
  EXPECT_EQ(count_equal_coordinates(27, 33), 0);
}

TEST(PointEncoder, DistinguishesUnseenCategories) {
  const std::vector<Point> points =
      fit_and_encode(ColumnType::category, make_string_items({"a", "b", "a", "b"}), make_string_items({"c", "d", "c"}));
  EXPECT_EQ(points[0].values, points[2].values);
  EXPECT_NE(points[0].values, points[1].values);
  EXPECT_NE(points[4].values, points[0].values);
  EXPECT_NE(points[4].sparse_entries.at(0).key, points[5].sparse_entries.at(0).key);
  EXPECT_EQ(points[4].sparse_entries.at(0).key, points[6].sparse_entries.at(0).key);
}

}  // namespace
}  // namespace askwhen
