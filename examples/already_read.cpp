// A feed keeps one small filter per user, so that it never recommends an article that the user has read.
// The argument is the number of users; 10000000 is the full size.

#include <cstdint>
#include <iostream>
#include <ranges>
#include <roughly/bloom_filter.hpp>
#include <vector>

#include "example.hpp"

namespace {

using AlreadyRead = roughly::BloomFilter<std::uint64_t>;
constexpr std::uint64_t articles_per_user = 200;
constexpr double hidden_rate = 0.01;

auto articles_from(std::uint64_t first) { return std::views::iota(first, first + articles_per_user); }

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t user_count = example::size_argument(argc, argv, 20'000);
  roughly::BloomOptions options{.capacity = articles_per_user, .false_positive_rate = hidden_rate};
  std::cout << "Ten million users would take " << std::uint64_t{10'000'000} * AlreadyRead::bytes_for(options)
            << " bytes.\n";

  std::vector<AlreadyRead> users;
  users.reserve(user_count);
  for (std::uint64_t user = 0; user < user_count; ++user) {
    options.seed = user;  // Users with the same history then lose different articles to false positives.
    users.emplace_back(options).insert_many(articles_from(user));
  }

  std::uint64_t bytes = 0;
  std::uint64_t remembered = 0;
  std::uint64_t hidden = 0;
  std::vector<std::uint8_t> is_read(articles_per_user);
  for (std::uint64_t user = 0; user < user_count; ++user) {
    bytes += users[user].memory_bytes();
    remembered += users[user].contains_many(articles_from(user), is_read);
    hidden += users[user].contains_many(articles_from(user + articles_per_user), is_read);
  }
  const std::uint64_t asked = user_count * articles_per_user;
  std::cout << user_count << " users take " << bytes << " bytes. Of " << asked << " unread articles, "
            << hidden << " are hidden.\n";

  example::check(bytes == user_count * AlreadyRead::bytes_for(options), "the memory is as predicted");
  example::check(remembered == asked, "no article that was read is recommended");
  example::check(static_cast<double>(hidden) <= hidden_rate * static_cast<double>(asked),
                 "at most 1% of unread articles are hidden");
} catch (const std::exception& error) {
  return example::fail(error);
}
