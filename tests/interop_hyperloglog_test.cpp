// The Redis and DataSketches formats, against bytes that those programs wrote. tests/interop runs the
// programs themselves.

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "roughly/interop/datasketches.hpp"
#include "roughly/interop/redis.hpp"
#include "support/errors.hpp"
#include "support/foreign.hpp"
#include "support/keys.hpp"

namespace {

using namespace roughly;
using namespace roughly::interop;
using namespace support;

using Integers = DataSketchesHyperLogLog<std::int64_t>;
using Strings = DataSketchesHyperLogLog<std::string>;

template <class Sketch, class Key>
concept Takes = requires(Sketch sketch, Key key) { sketch.insert(key); };
template <class Sketch>
concept GoesToRedis = requires(Sketch sketch) { to_redis(sketch); };
template <class Sketch>
concept GoesToDataSketches = requires(Sketch sketch) { to_datasketches(sketch); };

static_assert(Takes<RedisHyperLogLog, const char*> && !Takes<RedisHyperLogLog, int>);
static_assert(Takes<Integers, int> && !Takes<Integers, double> && !Takes<Integers, std::string>);
static_assert(!Takes<DataSketchesHyperLogLog<std::int32_t>, std::int64_t>);
static_assert(GoesToRedis<RedisHyperLogLog> && !GoesToRedis<HyperLogLog<std::string>> &&
              !GoesToRedis<Strings>);
static_assert(!GoesToRedis<ExaLogLog<std::string, RedisHash>>);
static_assert(GoesToDataSketches<Strings> && !GoesToDataSketches<HyperLogLog<std::string>>);

const std::string sparse_header = "48594c4c 01000000 0000000000000080";
const auto read_redis = [](const Image& image) { return try_from_redis(as_text(image)); };
const auto read_hll = [](const Image& image) { return try_from_datasketches_hll<std::int64_t>(image); };

Image redis_image(const RedisHyperLogLog& sketch) {
  const std::string value = to_redis(sketch);
  const auto bytes = std::as_bytes(std::span(value));
  return {bytes.begin(), bytes.end()};
}

/// Of "0", "1", "2"...
RedisHyperLogLog decimals(int count, int precision = 14) {
  RedisHyperLogLog sketch({.precision = precision});
  for (int number = 0; number < count; ++number) {
    sketch.insert(std::to_string(number));
  }
  return sketch;
}

/// Of 0, 1, 2...
Integers integers(int count, int precision = 12) {
  Integers sketch({.precision = precision});
  for (int number = 0; number < count; ++number) {
    sketch.insert(number);
  }
  return sketch;
}

template <class Key>
std::uint32_t coupon_of(const Key& key) {
  return detail::distinct::token_of(DataSketchesHash<Key>()(key));
}

TEST_CASE("an element gets the register and the rank that Redis gives it") {
  const auto place_of = [](std::string_view element) {
    const std::uint64_t hash = RedisHash()(element);
    return std::pair(static_cast<int>(hash % 16'384), std::countl_zero(hash) + 1);
  };
  CHECK(place_of("") == std::pair(5938, 2));
  CHECK(place_of("a") == std::pair(12711, 2));
  CHECK(place_of("hello") == std::pair(9216, 1));
  CHECK(place_of("12345678") == std::pair(10579, 3));
  CHECK(place_of(fox) == std::pair(6862, 4));
}

TEST_CASE("Redis strings are written as the server writes them") {
  RedisHyperLogLog sketch;
  CHECK(redis_image(sketch) == from_hex(sparse_header + "7fff"));
  sketch.insert_many(std::vector{"a", "b", "c"});
  CHECK(redis_image(sketch) == from_hex(sparse_header + "60f38050b1844bfb80425a"));
  CHECK(to_redis(decimals(100)).size() == 287);
  CHECK(to_redis(decimals(1'500)).size() == 2'766);
  CHECK(to_redis(decimals(2'000)).size() == 12'304);
}

TEST_CASE("a Redis string is read whatever its cached count, and can be continued") {
  CHECK(read_redis(from_hex(sparse_header + "7fff"))->empty());
  const Image counted = from_hex("48594c4c 01000000 6300000000000000 60f38050b1844bfb80425a");
  CHECK_THAT(read_redis(counted)->estimate(), WithinAbs(3, 0.01));
  for (const int count : {10, 1'000, 10'000}) {
    RedisHyperLogLog sketch = from_redis(to_redis(decimals(count / 2)));
    sketch.merge(decimals(count));
    CHECK(to_redis(sketch) == to_redis(decimals(count)));
  }
  CHECK(from_redis(to_redis(decimals(10'000))) == decimals(10'000));
}

TEST_CASE("registers from another system get no floor, here or after saving") {
  RedisHyperLogLog redis = from_redis(to_redis(decimals(3)));
  redis.insert("one more");
  CHECK_THAT(redis.estimate(), WithinAbs(4, 0.01));
  CHECK(deserialize<RedisHyperLogLog>(serialize(redis)).estimate() == redis.estimate());
  const Integers spark = *read_hll(to_datasketches(integers(500)));
  CHECK_THAT(spark.estimate(), WithinRel(500, 3 * spark.standard_error()));
}

TEST_CASE("every Redis rank survives, and one above 32 makes the string dense") {
  for (int rank = 1; rank <= 51; ++rank) {
    RedisHyperLogLog sketch;
    sketch.insert(Prehashed{registers::HyperLogLog::hash_for(0, rank, 14)});
    const Image image = redis_image(sketch);
    CHECK(std::to_integer<int>(image.at(16)) == (rank <= 32 ? 0x80 + (4 * (rank - 1)) : rank));
    CHECK(redis_image(*read_redis(image)) == image);
  }
}

TEST_CASE("a sketch that Redis would misread is lowered or refused") {
  CHECK(to_redis(decimals(30'000, 16)) == to_redis(decimals(30'000)));
  throws<std::invalid_argument>("precision is 13", [] { return to_redis(decimals(1, 13)); });
  throws<std::invalid_argument>("seed is 1", [] { return to_redis(RedisHyperLogLog({.seed = 1})); });
}

TEST_CASE("a damaged Redis string is refused with its cause") {
  const Image sparse = redis_image(decimals(10));
  const Image dense = redis_image(decimals(2'000));
  needs_exact_length(read_redis, sparse);
  needs_exact_length(read_redis, dense);
  refuses_with(read_redis, "HYLL", overwritten(sparse, 0, "00"));
  refuses_with(read_redis, "encoding, 2", overwritten(sparse, 4, "02"));
  refuses_with(read_redis, "holds 52", overwritten(dense, 16, "34"));
  refuses_with(read_redis, "more than 16384", from_hex(sparse_header + "7fff 7fff 7fff 80"));
  refuses_with(read_redis, "more than 16384", from_hex(sparse_header + "7ffe 81"));
  throws<FormatError>("cut short", [] { return from_redis({}); });
}

TEST_CASE("an item gets the coupon that DataSketches gives it") {
  CHECK(coupon_of(0) == 0x04c2'd7cb);
  CHECK(coupon_of(-0.0) == 0x04c2'd7cb);
  CHECK(coupon_of(std::uint64_t{1}) == 0x06fb'f22b);
  CHECK(coupon_of(std::int8_t{-1}) == 0x0be7'64d9);
  CHECK(coupon_of(1.5F) == 0x142a'8222);
  CHECK(coupon_of(-std::numeric_limits<double>::quiet_NaN()) == 0x18bd'31eb);
  CHECK(coupon_of(std::string("hello")) == 0x0435'c1aa);
  CHECK(coupon_of(from_hex("680065006c006c006f00")) == 0x0beb'48f7);
  CHECK(coupon_of(from_hex("c3a9")) == 0x05e0'fd8c);
  CHECK(coupon_of(fox) == 0x056d'bf23);
}

TEST_CASE("the empty string is not counted, however it arrives") {
  Strings sketch;
  sketch.insert("");
  sketch.insert(Prehashed{sketch.hash("")});
  std::vector<std::string> keys(100);
  sketch.insert_many(keys);
  CHECK(sketch.empty());
  keys[50].push_back('a');
  sketch.insert_many(keys);
  CHECK(to_datasketches(sketch) == from_hex("0201070c03080108 2f823b04"));
}

const std::string hundred_sums = "000000000000fb3f 0000000000000000 00000000";
const std::string hundred_ranks = "04020307030403060304050202030704";
const Image hundred_in_8_bits =
    from_hex("0a0107040008000a 15eb1dc787f15440" + hundred_sums + "00000000" + hundred_ranks);
/// The lowest register is 2, and register 1 is made an exception of that same rank.
const Image hundred_in_4_bits =
    from_hex("0a01070402080202 0000000000000000" + hundred_sums + "01000000 f251214121031025 01000008");

TEST_CASE("DataSketches images are written as its libraries read them") {
  CHECK(to_datasketches(Integers()) == from_hex("0201070c030c0008"));
  CHECK(to_datasketches(integers(100, 4)) ==
        from_hex("0a0107040018000a 0000000000000000" + hundred_sums + "00000000" + hundred_ranks));
  CHECK(to_datasketches(integers(7)).size() == 8 + (4 * 7));
  CHECK(to_hex(to_datasketches(integers(24))).starts_with("0301070c0508000918000000"));
  CHECK(to_hex(to_datasketches(integers(25))).starts_with("0301070c0608000919000000"));
  CHECK(to_datasketches(integers(384)).size() == 12 + (4 * 384));
  CHECK(to_datasketches(integers(385)).size() == 40 + 4'096);
  CHECK(to_datasketches(integers(8, 7)).size() == 40 + 128);
}

TEST_CASE("a DataSketches image of each mode and width is read") {
  CHECK(*read_hll(hundred_in_8_bits) == integers(100, 4));
  CHECK(*read_hll(hundred_in_4_bits) == integers(100, 4));
  CHECK(*read_hll(from_hex("0a01070400080006 0000000000000000" + hundred_sums +
                           "00000000 84301c 033118 035108 c27010 00")) == integers(100, 4));
  const std::string free_slots(8 * 6, '0');
  CHECK(*read_hll(from_hex("0201070c03000200 2bf2fb06" + free_slots + "cbd7c204")) == integers(2));
  for (const int count : {0, 1, 8, 384, 20'000}) {
    CHECK(from_datasketches_hll<std::int64_t>(to_datasketches(integers(count))) == integers(count));
  }
}

TEST_CASE("DataSketches ranks that a 64-bit hash cannot give are lowered") {
  CHECK(to_datasketches(*read_hll(from_hex("0201070c03080108 010000fc"))) ==
        from_hex("0201070c03080108 0100009c"));
  CHECK(to_datasketches(*read_hll(overwritten(hundred_in_8_bits, 40, "3f"))).at(40) == std::byte{61});
}

TEST_CASE("a sketch that DataSketches would misread is lowered or refused") {
  CHECK(to_datasketches(integers(100, 24)) == to_datasketches(integers(100, 21)));
  throws<std::invalid_argument>("seed is 1", [] { return to_datasketches(Integers({.seed = 1})); });
}

TEST_CASE("a damaged DataSketches image is refused with its cause") {
  const Image list = to_datasketches(integers(2));
  const Image set = to_datasketches(integers(10));
  for (const Image& image : {list, set, hundred_in_8_bits, hundred_in_4_bits}) {
    needs_exact_length(read_hll, image);
  }
  refuses_with(read_hll, "preamble", overwritten(list, 0, "03"));
  refuses_with(read_hll, "version is 2", overwritten(list, 1, "02"));
  refuses_with(read_hll, "family is 3", overwritten(list, 2, "03"));
  refuses_with(read_hll, "(lgK), 22", overwritten(list, 3, "16"));
  refuses_with(read_hll, "(lgArr), 64", overwritten(list, 4, "4000"));
  refuses_with(read_hll, "flagged as empty", overwritten(list, 5, "0c"));
  refuses_with(read_hll, "mode, 3", overwritten(list, 7, "0b"));
  refuses_with(read_hll, "type, 3", overwritten(list, 7, "0c"));
  refuses_with(read_hll, "rank 0", overwritten(list, 8, "01000000"));
  refuses_with(read_hll, "count says 2", overwritten(list, 8, "00000000"));
  refuses_with(read_hll, "cut short", overwritten(set, 8, "ffffffff"));
  refuses_with(read_hll, "cut short", overwritten(hundred_in_8_bits, 3, "15"));
  refuses_with(read_hll, "holds 64", overwritten(hundred_in_8_bits, 40, "40"));
  refuses_with(read_hll, "(curMin), 250", overwritten(hundred_in_4_bits, 6, "fa"));
  refuses_with(read_hll, "is missing", overwritten(hundred_in_4_bits, 40, "ff"));
  refuses_with(read_hll, "register 16 has an exception", overwritten(hundred_in_4_bits, 48, "10"));
  throws<FormatError>("cut short", [] { return from_datasketches_hll<std::int64_t>({}); });
}

}  // namespace

TEST_CASE("The loaders of other systems' counters take any holder of bytes") {
  const RedisHyperLogLog redis = decimals(10'000);
  const std::string value = to_redis(redis);
  CHECK(from_redis(std::vector<unsigned char>(value.begin(), value.end())) == redis);
  CHECK_FALSE(try_from_redis("no sketch"));

  DataSketchesHyperLogLog<std::int64_t> counter;
  counter.insert_many({1, 2, 3});
  const Image image = to_datasketches(counter);
  CHECK(from_datasketches_hll<std::int64_t>(std::string(as_text(image))) == counter);
}

TEST_CASE("Other systems' counters fold, as far as their formats allow") {
  RedisHyperLogLog redis({.precision = 16});
  DataSketchesHyperLogLog<std::string> large;
  DataSketchesHyperLogLog<std::string> quarter({.precision = 10});
  for (int key = 0; key < 20'000; ++key) {
    redis.insert(std::to_string(key));
    large.insert(std::to_string(key));
    quarter.insert(std::to_string(key));
  }
  large.fold(4);
  CHECK(to_datasketches(large) == to_datasketches(quarter));
  const std::string value = to_redis(redis);
  redis.fold(4);
  CHECK(to_redis(redis) == value);
  redis.fold(2);
  throws<std::invalid_argument>("for Redis it must be at least 14", [&] { return to_redis(redis); });
}
