#include "askwhen/archive.h"

#include <gtest/gtest.h>

#include "askwhen/error.h"
#include "askwhen/item.h"

namespace askwhen {
namespace {

TEST(Archive, RoundTripPreservesFields) {
  Schema schema{{{"age"}, {"site", ColumnType::category}}, {"cost"}, "patient", std::nullopt};
  Matrix matrix(2, 3, 1.5);
  Snapshot snapshot;
  Archive::make_writer(snapshot)("schema", schema)("matrix", matrix);

  Schema loaded_schema = Schema::numeric(5, 2);
  loaded_schema.context = "stale";
  Matrix loaded_matrix;
  Archive::make_reader(snapshot)("schema", loaded_schema)("matrix", loaded_matrix);
  EXPECT_EQ(loaded_schema, schema);
  EXPECT_EQ(loaded_matrix, matrix);
}

TEST(Archive, RejectsMissingFieldsAndInvalidSizes) {
  const Snapshot snapshot{{"/count", "abc"}};
  double count = 0;
  EXPECT_THROW(Archive::make_reader(snapshot)("count", count), InputError);
  EXPECT_THROW(Archive::make_reader(snapshot)("other", count), InputError);
}

}  // namespace
}  // namespace askwhen
