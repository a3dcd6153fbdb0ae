// Every public sketch and result type can be printed. Each one's own tests check what its line says.

#include <ostream>

#include "roughly/roughly.hpp"
#include "support/catch.hpp"

using namespace roughly;

namespace {

using Index = MinHashIndex<int, int>;

}  // namespace

TEMPLATE_TEST_CASE("every sketch and result has an operator<<", "", BloomFilter<int>, BloomFilterView<int>,
                   ConcurrentBloomFilter<int>, CountingBloomFilter<int>, ScalableBloomFilter<int>,
                   CuckooFilter<int>, StaticFilter<int>, StaticFilterView<int>, StaticFilterBuilder<int>,
                   CountMinSketch<int>, TopK<int>, HyperLogLog<int>, Compact<HyperLogLog<int>>,
                   ThetaSketch<int>, MinHash<int>, Index, TDigest<double>, KllSketch<int>,
                   ExponentialHistogram<double>, Sharded<MinHash<int>>, SlidingWindow<MinHash<int>>,
                   Interval<double>, TopK<int>::Item, Index::Match, Signature, HistogramBucket, Prehashed,
                   Shingle, SketchInfo) {
  STATIC_REQUIRE(requires(std::ostream& out, const TestType& value) { out << value; });
}
