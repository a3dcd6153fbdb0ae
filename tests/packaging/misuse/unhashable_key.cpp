// Says: roughly_key
#include <roughly/bloom_filter.hpp>

struct Endpoint {
  int ip;
  short port;
};

int main() {
  roughly::BloomFilter<Endpoint> seen({.capacity = 10, .false_positive_rate = 0.01});
  seen.insert(Endpoint{1, 2});
}
