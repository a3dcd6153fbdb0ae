// One counter per page and day, merged into counts for the site and the week. A visitor of many pages is
// still counted once, which adding the counts up would not give. The argument is the number of views per day.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <roughly/hyperloglog.hpp>
#include <vector>

#include "example.hpp"

int main(int argc, char** argv) try {
  using Visitors = roughly::HyperLogLog<std::uint64_t>;
  constexpr std::size_t page_count = 1'000;
  const std::uint64_t views_per_day = example::size_argument(argc, argv, 200'000);
  std::mt19937_64 random(1);

  Visitors week;
  Visitors unsplit;                           // For the checks: every view, in one counter,
  std::vector<bool> came(2 * views_per_day);  // and the truth.

  for (int day = 1; day <= 7; ++day) {
    std::vector<Visitors> pages(page_count);
    for (std::uint64_t view = 0; view < views_per_day; ++view) {
      const std::uint64_t visitor = random() % came.size();
      const std::uint64_t among_the_first = 1 + (random() % page_count);  // Makes the first pages popular.
      pages[random() % among_the_first].insert(visitor);
      unsplit.insert(visitor);
      came[visitor] = true;
    }

    Visitors site;
    std::size_t bytes = 0;
    for (const Visitors& page : pages) {
      site.merge(page);
      bytes += page.memory_bytes();
    }
    week.merge(site);
    std::cout << "Day " << day << ": " << std::llround(pages.front().estimate()) << " on the front page, "
              << std::llround(site.estimate()) << " on the site; all pages take " << bytes << " bytes.\n";
  }

  const auto truth = static_cast<double>(std::count(came.begin(), came.end(), true));
  std::cout << "Week: " << std::llround(week.estimate()) << ", truly " << std::llround(truth) << ".\n";
  const auto [lower, upper] = week.bounds(0.999);
  example::check(lower <= truth && truth <= upper, "the week's true count is within the bounds");
  example::check(week == unsplit, "merging 7,000 counters loses nothing");
} catch (const std::exception& error) {
  return example::fail(error);
}
