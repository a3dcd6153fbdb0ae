// inspect, and the ranges of bytes that loaders take.

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

#include "roughly/bloom_filter.hpp"
#include "roughly/io.hpp"
#include "support/catch.hpp"
#include "support/errors.hpp"
#include "support/golden.hpp"
#include "support/images.hpp"

using namespace roughly;

namespace {

namespace fs = std::filesystem;
using support::as_text;
using support::Image;
using Filter = BloomFilter<int>;

fs::path golden(const std::string& name) { return fs::path(ROUGHLY_GOLDEN_DIR) / (name + ".sketch"); }

Filter sample(std::uint64_t capacity = 10) {
  Filter filter({.capacity = capacity});
  for (int key = 0; key < 10; ++key) {
    filter.insert(key);
  }
  return filter;
}

/// An image with these names and no payload.
Image image_of(std::string_view kind, std::string_view hasher) {
  const detail::Identity<> identity(kind, hasher);
  Image image(identity.header.begin(), identity.header.end());
  image.resize(detail::envelope_size);
  return support::patched(image, detail::version_field.offset, std::uint16_t{1});
}

template <class Source>
std::string fault_of(Source&& source) {
  const Result<SketchInfo> info = try_inspect(std::forward<Source>(source));
  return info ? "" : info.error().what();
}

/// A file with these contents, for as long as the object lives.
struct File {
  fs::path path = fs::temp_directory_path() / ("roughly-" + std::to_string(random_seed()));

  explicit File(const std::string& contents) { std::ofstream(path, std::ios::binary) << contents; }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { fs::remove(path); }
};

/// Stands for a mapped file, which is not a range.
struct Mapping {
  const Image* image;
  operator std::span<const std::byte>() const { return *image; }
};

}  // namespace

TEST_CASE("inspect gives the kind, the hasher, the version and the size") {
  const Image image = serialize(sample());
  const SketchInfo info = inspect(image);
  CHECK(info.kind == "BloomFilter");
  CHECK(info.hasher == "integer");
  CHECK(info.version == 1);
  CHECK(info.size == image.size());
  CHECK(info.holds<Filter>());
  CHECK(info.holds<BloomFilter<long>>());
  CHECK_FALSE(info.holds<BloomFilter<std::string>>());
  CHECK(detail::printed(info) == R"(SketchInfo(kind="BloomFilter", hasher="integer", version=1, size=)" +
                                     std::to_string(image.size()) + " bytes)");
  CHECK(inspect(golden("kll")).version == 2);
  CHECK(inspect(golden("tdigest")).hasher.empty());
}

TEST_CASE("inspect names every golden image in full, and every window of one") {
  std::size_t files = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(ROUGHLY_GOLDEN_DIR)) {
    CAPTURE(file.path().string());
    const SketchInfo info = inspect(file.path());
    CHECK(info == inspect(support::contents(file.path())));
    CHECK(info.size == file.file_size());
    CHECK_FALSE(info.kind.ends_with("..."));
    const std::string window = "Window<" + info.kind + ">";
    CHECK(inspect(image_of(window, "bytes")).kind == window);
    ++files;
  }
  CHECK(files > 40);
}

TEST_CASE("inspect marks a name that the header has cut") {
  const SketchInfo tuples = inspect(serialize(BloomFilter<std::pair<int, int>>({.capacity = 10})));
  CHECK(tuples.kind == "BloomFilter");
  CHECK(tuples.hasher == "(integer,int...");
  CHECK(tuples.holds<BloomFilter<std::pair<int, int>>>());
  CHECK_FALSE(tuples.holds<BloomFilter<std::array<int, 3>>>());
  CHECK(inspect(image_of("AKindWithALongNameOfItsOwn", "bytes")).kind == "AKindWithALongNameOfIt...");
  CHECK(inspect(image_of("AKindThatFillsTheField", "twelve-bytes")).kind == "AKindThatFillsTheField");
  CHECK(inspect(image_of("AKindThatFillsTheField", "twelve-bytes")).hasher == "twelve-bytes");
}

TEST_CASE("inspect refuses every cut and every changed byte, in memory and in a stream") {
  const Image image = serialize(sample());
  for (std::size_t at = 0; at < image.size(); ++at) {
    CAPTURE(at);
    const auto cut = std::span(image).first(at);
    CHECK_THAT(fault_of(cut), ContainsSubstring("cut short"));
    std::istringstream cut_stream(as_text(cut));
    CHECK_THAT(fault_of(cut_stream), ContainsSubstring("cut short"));

    Image damaged = image;
    damaged[at] ^= std::byte{0x80};
    CHECK_FALSE(try_inspect(damaged).has_value());
    std::istringstream damaged_stream(as_text(damaged));
    CHECK_FALSE(try_inspect(damaged_stream).has_value());
  }
}

TEST_CASE("inspect says what is wrong") {
  const Image image = serialize(sample());
  Image damaged = image;
  damaged[100] ^= std::byte{1};
  support::throws<FormatError>("checksum", [&] { static_cast<void>(inspect(damaged)); });
  CHECK_THAT(fault_of(as_text(image) + "xy"), ContainsSubstring("2 trailing bytes"));
  CHECK_THAT(fault_of(support::patched(image, detail::version_field.offset, std::uint16_t{99})),
             ContainsSubstring("version is 99, newer"));
  CHECK_THAT(fault_of(support::patched(image, detail::kind_field.offset, std::uint8_t{'b'})),
             ContainsSubstring("header is damaged"));
}

TEST_CASE("inspect takes a string as bytes, and a C string as a path") {
  const File file(as_text(serialize(sample())));
  const std::string name = file.path.string();
  CHECK(inspect(name.c_str()).kind == "BloomFilter");
  CHECK_THAT(fault_of(name), ContainsSubstring("give it as a std::filesystem::path"));
  CHECK(try_inspect("no such file").error().code() == std::errc::no_such_file_or_directory);
  CHECK(load<Filter>(name) == sample());
}

TEST_CASE("inspect reads a file of many pieces, and names a bad one") {
  const std::string image = as_text(serialize(sample(300'000)));
  REQUIRE(image.size() > 2 * detail::cached_piece_bytes);
  CHECK(inspect(File(image).path) == inspect(image));
  CHECK_THAT(fault_of(File(image + "x").path), ContainsSubstring("overlong"));

  std::string damaged = image;
  damaged[damaged.size() - 100] ^= 1;
  const File file(damaged);
  CHECK_THAT(fault_of(file.path), ContainsSubstring("checksum"));
  CHECK_THAT(fault_of(file.path), ContainsSubstring(file.path.filename().string()));
  CHECK_THROWS_AS(inspect(file.path), FormatError);
  CHECK_THROWS_AS(inspect(file.path / "missing"), std::system_error);
}

TEST_CASE("inspect leaves a pipe at the next image") {
  const std::string images = support::contents(golden("tdigest")) + as_text(serialize(sample()));
  support::Pipe pipe(ByteSpan{images});
  std::istream stream(&pipe);
  CHECK(inspect(stream).kind == "TDigest");
  CHECK(load<Filter>(stream) == sample());
}

TEST_CASE("loaders take any contiguous range of bytes") {
  const Filter filter = sample();
  std::string text(serialized_size(filter), '\0');
  CHECK(serialize_into(filter, text) == text.size());
  const Image image = serialize(filter);
  CHECK(text == as_text(image));

  CHECK(deserialize<Filter>(text) == filter);
  CHECK(deserialize<Filter>(std::string_view(text)) == filter);
  CHECK(deserialize<Filter>(std::vector<char>(text.begin(), text.end())) == filter);
  CHECK(deserialize<Filter>(std::vector<std::uint8_t>(text.begin(), text.end())) == filter);
  CHECK(deserialize<Filter>({text.data(), text.size()}) == filter);
  CHECK(deserialize<Filter>({image.begin(), image.end()}) == filter);
  CHECK(deserialize<Filter>(Mapping{&image}) == filter);
  CHECK(inspect({text.data(), text.size()}).size == text.size());
  CHECK_FALSE(try_deserialize<Filter>({}).has_value());

  STATIC_REQUIRE(std::is_convertible_v<std::array<char, 4>&, ByteSpan>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<std::vector<int>&, ByteSpan>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<const char*, ByteSpan>);
  STATIC_REQUIRE_FALSE(std::is_convertible_v<fs::path&, ByteSpan>);
}

TEST_CASE("bytes that are read later cannot be a temporary") {
  STATIC_REQUIRE(std::is_convertible_v<const std::string&, BorrowedBytes>);
  STATIC_REQUIRE(std::is_convertible_v<std::string_view, BorrowedBytes>);
  STATIC_REQUIRE(std::is_convertible_v<ByteSpan, BorrowedBytes>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<BorrowedBytes, std::string>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<BorrowedBytes, const Image>);
  STATIC_REQUIRE_FALSE(std::is_constructible_v<Reader, Image>);
}
