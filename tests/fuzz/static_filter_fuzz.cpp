// The loaders of a static filter and of its builder, and the view.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fuzz/harness.hpp"
#include "roughly/static_filter.hpp"
#include "roughly/static_filter_view.hpp"
#include "support/keys.hpp"

namespace {

using namespace roughly;
using fuzz::require;
using Filter = StaticFilter<std::uint64_t>;
using Builder = StaticFilterBuilder<std::uint64_t>;

void open_static_filter(fuzz::Bytes bytes) {
  const support::Image image = support::resealed({bytes.begin(), bytes.end()});
  const auto filter = fuzz::load_every_way<Filter>(image);
  const auto view = StaticFilterView<std::uint64_t>::try_open(image);
  require(view.has_value() == filter.has_value(), "the view and the loader accept the same bytes");
  if (filter) {
    fuzz::require_round_trip(*filter);
    const auto keys = support::numbers(200);
    std::vector<std::uint8_t> found(keys.size());
    view->contains_many(keys, found);
    for (std::size_t index = 0; index < keys.size(); ++index) {
      require(filter->contains(keys[index]) == (found[index] == 1), "the view answers as the filter does");
    }
    require(view->false_positive_rate() < 1, "the rate is a probability");
  }
}

Builder sample_builder() {
  Builder builder;
  builder.insert_many(support::numbers(60));
  return builder;
}

const bool added =
    fuzz::add("static_filter",
              {serialize(Filter(support::numbers(0))), serialize(Filter(support::numbers(400))),
               serialize(Filter(support::numbers(50), {.false_positive_rate = 1e-7}))},
              open_static_filter) &&
    fuzz::add_loader("static_filter_builder", sample_builder(), [](Builder& builder) {
      builder.insert(1000);
      require(builder.build().contains(1000), "no key is lost");
    });

}  // namespace
