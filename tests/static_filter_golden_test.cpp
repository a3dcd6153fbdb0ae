// A static filter has the same bytes on every platform.
#include <cstdint>

#include "roughly/static_filter.hpp"
#include "support/catch.hpp"
#include "support/golden.hpp"
#include "support/keys.hpp"

using namespace roughly;
using namespace support;

TEST_CASE("A static filter and its builder save their golden images, and load from them") {
  using Filter = StaticFilter<std::uint64_t>;
  check_golden("static_filter", Filter(numbers(1000), {.seed = 7}));
  check_golden("static_filter_empty", Filter(numbers(0), {.seed = 7}));
  check_golden("static_filter_low_rate", Filter(numbers(300), {.false_positive_rate = 1e-9, .seed = 7}));
  // This one is solved in several parts.
  check_golden("static_filter_large", Filter(numbers(70'000), {.false_positive_rate = 0.45, .seed = 7}));

  StaticFilterBuilder<std::uint64_t> builder({.seed = 7});
  builder.insert_many(numbers(20));
  check_golden("static_filter_builder", builder);
}
