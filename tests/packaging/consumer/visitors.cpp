// A second source file with the same headers: a definition that lacks `inline` fails at the link.
#include "visitors.hpp"

#include <roughly/roughly.hpp>
#include <string>

std::vector<std::byte> saved_visitors(int count) {
  roughly::HyperLogLog<std::string> visitors;
  for (int i = 0; i < count; ++i) visitors.insert(std::to_string(i));
  return roughly::serialize(visitors);
}
