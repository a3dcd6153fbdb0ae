// What the fuzz targets share. A *_fuzz.cpp file adds its targets while the program starts:
//
//   const bool added = fuzz::add_loader("name", sample, [](Sketch& loaded) { ...query and update it... });
//
// or `fuzz::add(name, seeds, run)` for bytes that have no envelope.
#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <istream>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "roughly/io.hpp"
#include "support/images.hpp"

namespace fuzz {

using Bytes = std::span<const std::byte>;
using support::Image;

struct Target {
  std::vector<Image> seeds;
  std::function<void(Bytes)> run;
};

inline std::map<std::string, Target>& targets() {
  static std::map<std::string, Target> all;
  return all;
}

/// Stops the program, and so has libFuzzer keep the input, unless the promise holds.
inline void require(bool holds, const char* promise) {
  if (!holds) {
    std::fprintf(stderr, "broken promise: %s\n", promise);
    std::abort();
  }
}

inline bool add(const std::string& name, std::vector<Image> seeds, std::function<void(Bytes)> run) {
  require(targets().emplace(name, Target{std::move(seeds), std::move(run)}).second, "targets' names differ");
  return true;
}

template <class Sketch>
void require_round_trip(const Sketch& sketch) {
  const Image image = roughly::serialize(sketch);
  const auto again = roughly::try_deserialize<Sketch>(image);
  require(again.has_value(), again ? "" : again.error().what());
  require(*again == sketch && roughly::serialize(*again) == image, "a loaded sketch equals the saved one");
}

/// Loads the bytes from memory and from both kinds of stream, which must agree.
template <class Sketch>
roughly::Result<Sketch> load_every_way(Bytes bytes) {
  auto loaded = roughly::try_deserialize<Sketch>(bytes);
  std::stringbuf file(support::as_text(bytes));
  support::Pipe pipe(bytes);
  for (std::streambuf* source : {static_cast<std::streambuf*>(&file), static_cast<std::streambuf*>(&pipe)}) {
    std::istream stream(source);
    const auto streamed = roughly::try_load<Sketch>(stream);
    const bool is_one_image = streamed && stream.peek() == std::istream::traits_type::eof();
    require(is_one_image == loaded.has_value(), "streams and memory accept the same bytes");
    require(!loaded || *streamed == *loaded, "streams and memory give the same sketch");
  }
  return loaded;
}

template <class Sketch>
void merge_if_possible(Sketch& sketch, const Sketch& other) {
  if constexpr (requires { sketch.try_merge(other); }) {
    static_cast<void>(sketch.try_merge(other));
    require_round_trip(sketch);
  }
}

/// A target that loads its input as it is, and again with the length and the checksum repaired. What loads is
/// given to `use`, merged with itself and with the sample, and must survive saving after each step.
template <class Sketch, class Use>
bool add_loader(const std::string& name, const Sketch& sample, Use use) {
  Sketch blank = sample;
  blank.clear();
  return add(name, {roughly::serialize(sample), roughly::serialize(blank)}, [sample, use](Bytes bytes) {
    static_cast<void>(load_every_way<Sketch>(bytes));
    const auto loaded = load_every_way<Sketch>(support::resealed({bytes.begin(), bytes.end()}));
    if (!loaded) {
      return;
    }
    require_round_trip(*loaded);
    Sketch used = *loaded;
    use(used);
    require_round_trip(used);
    merge_if_possible(used, *loaded);
    merge_if_possible(used, sample);
    Sketch receiver = sample;
    merge_if_possible(receiver, *loaded);
    use(receiver);
  });
}

}  // namespace fuzz
