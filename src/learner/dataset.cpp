#include "askwhen/dataset.h"

#include <numeric>

#include "math/random.h"

namespace askwhen {
namespace {

/// The random stream of shuffles, which keeps them independent of other draws with the same seed.
constexpr std::uint64_t shuffle_stream_id = 0x5bff;

}  // namespace

void Dataset::shuffle_rows(std::uint64_t seed) {
  Random(seed, shuffle_stream_id).shuffle_range(items);
  Random(seed, shuffle_stream_id).shuffle_range(labels);
}

std::vector<std::size_t> make_row_permutation(std::size_t row_count, std::uint64_t seed) {
  std::vector<std::size_t> permutation(row_count);
  std::ranges::iota(permutation, 0);
  Random(seed, shuffle_stream_id).shuffle_range(permutation);
  return permutation;
}

}  // namespace askwhen
