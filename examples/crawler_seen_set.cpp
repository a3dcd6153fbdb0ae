// A crawler fetches each URL once, and remembers it in two bytes. The price is that up to 0.1% of new URLs
// are taken for seen. The argument is the number of URLs; 1000000000 is the full size.

#include <cstdint>
#include <iostream>
#include <roughly/bloom_filter.hpp>
#include <string>
#include <vector>

#include "example.hpp"

namespace {

using SeenSet = roughly::BloomFilter<std::string>;
constexpr double skip_rate = 0.001;
constexpr std::uint64_t links_per_page = 100;

/// Offers the links of pages to the filter, a page at a time, and returns how many would be fetched.
std::uint64_t crawl(SeenSet& seen, std::uint64_t pages) {
  std::vector<std::string> links(links_per_page);
  std::vector<bool> is_new(links_per_page);
  std::uint64_t fetched = 0;
  for (std::uint64_t page = 0; page < pages; ++page) {
    for (std::uint64_t link = 0; link < links_per_page; ++link) {
      links[link] = "https://example.com/" + std::to_string(page) + "/" + std::to_string(link);
    }
    fetched += seen.insert_if_absent_many(links, is_new);
  }
  return fetched;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t pages = example::size_argument(argc, argv, 1'000'000) / links_per_page;
  const std::uint64_t urls = pages * links_per_page;
  std::cout << "A billion URLs would take "
            << SeenSet::bytes_for({.capacity = 1'000'000'000, .false_positive_rate = skip_rate})
            << " bytes.\n";

  SeenSet seen({.capacity = urls, .false_positive_rate = skip_rate});
  const std::uint64_t skipped = urls - crawl(seen, pages);
  std::cout << urls << " URLs take " << seen.memory_bytes() << " bytes; " << skipped << " were skipped.\n";

  example::check(static_cast<double>(skipped) <= skip_rate * static_cast<double>(urls),
                 "at most 0.1% of new URLs are skipped");
  example::check(crawl(seen, pages) == 0, "no URL is fetched twice");
} catch (const std::exception& error) {
  return example::fail(error);
}
