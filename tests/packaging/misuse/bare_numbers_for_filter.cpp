// Says: name the options, in braces: .*capacity = 1000, .false_positive_rate
#include <roughly/bloom_filter.hpp>

int main() { const roughly::BloomFilter<int> seen(1000, 0.01); }
