// Says: pass.a.range.of.values.that.convert.without.loss
#include <roughly/bloom_filter.hpp>
#include <vector>

int main() {
  roughly::BloomFilter<int> seen({.capacity = 1000});
  seen.insert_many(std::vector<double>{0.5});
}
