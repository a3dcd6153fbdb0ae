// inspect, which must agree with itself on memory and on streams, and with the loaders.

#include <istream>
#include <string>
#include <utility>

#include "fuzz/harness.hpp"
#include "roughly/bloom_filter.hpp"

namespace {

using namespace roughly;
using Filter = BloomFilter<std::pair<int, int>>;

void inspect_every_way(fuzz::Bytes bytes) {
  const Result<SketchInfo> info = try_inspect(bytes);
  support::Pipe pipe(bytes);
  std::istream stream(&pipe);
  const Result<SketchInfo> streamed = try_inspect(stream);
  const bool is_one_image = streamed && stream.peek() == std::istream::traits_type::eof();
  fuzz::require(is_one_image == info.has_value(), "streams and memory accept the same bytes");
  fuzz::require(!try_deserialize<Filter>(bytes) || (info && info->holds<Filter>()),
                "what loads is identified");
  if (info) {
    fuzz::require(*info == *streamed, "streams and memory give the same answer");
    fuzz::require(info->size == bytes.size(), "the size is that of the image");
    for (const char letter : detail::printed(*info)) {
      fuzz::require(static_cast<unsigned char>(letter) >= ' ', "no control character is printed");
    }
  }
}

support::Image window_image() {
  const detail::Identity<> identity("Window<CountingBloomFilter>", "bytes");
  support::Image image(identity.header.begin(), identity.header.end());
  image.resize(detail::envelope_size);
  return support::patched(image, detail::version_field.offset, detail::format_version);
}

const bool added =
    fuzz::add("inspect", {serialize(Filter({.capacity = 10})), window_image()}, [](fuzz::Bytes bytes) {
      inspect_every_way(bytes);
      inspect_every_way(support::resealed({bytes.begin(), bytes.end()}));
    });

}  // namespace
