// Split filters and folded counts have the same bytes on every platform.
#include "support/catch.hpp"
#include "support/filter_samples.hpp"
#include "support/golden.hpp"

TEST_CASE("Split filters and folded counts are saved as their golden images") {
  support::check_golden("split_bloom", support::split_sample());
  support::check_golden("count_min_folded", support::folded_counts_sample());
}
