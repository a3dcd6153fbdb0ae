// Says: pass.a.value.that.converts.without.loss
#include <roughly/bloom_filter.hpp>
#include <string>

int main() {
  roughly::BloomFilter<std::string> seen({.capacity = 1000});
  seen.insert(42);
}
