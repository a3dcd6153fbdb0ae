// Says: hasher.*\bid\b
#include <functional>
#include <roughly/hyperloglog.hpp>
#include <string>

int main() {
  const roughly::HyperLogLog<std::string, std::hash<std::string>> visitors;
  return roughly::serialize(visitors).empty() ? 1 : 0;
}
