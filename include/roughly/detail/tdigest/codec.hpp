#pragma once
// Writes, reads and checks the payload of a TDigest. docs/format.md describes it.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "roughly/core/format/reader.hpp"
#include "roughly/core/format/writer.hpp"
#include "roughly/detail/tdigest/arguments.hpp"
#include "roughly/detail/tdigest/centroid.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest {

inline constexpr std::size_t saved_centroid_bytes = 2 * sizeof(double);

/// What comes before the centroids.
struct Header {
  double compression = 0;
  Extremes extremes{0, 0};  ///< Both are 0 if there is no centroid.

  bool operator==(const Header&) const = default;
};

/// A whole digest in its compressed form, as it is saved and as other systems hold it.
struct Contents {
  Header header;
  std::vector<Centroid> centroids;

  bool operator==(const Contents&) const = default;

  void write_to(Writer& out) const {
    out.write(header.compression);
    out.write(header.extremes.lowest);
    out.write(header.extremes.highest);
    out.write(narrow_cast<std::uint32_t>(centroids.size()));
    out.write_costly(centroids.size() * saved_centroid_bytes, [&] {
      for (const Centroid& centroid : centroids) {
        out.write<double>(centroid.mean);
        out.write(packed_weight(centroid));
      }
    });
  }
};

inline Header read_header(Reader& in) {
  Header header;
  header.compression = in.read<double>();
  header.extremes.lowest = in.read<double>();
  header.extremes.highest = in.read<double>();
  return header;
}

/// The number of centroids, or 0 if the compression or the remaining bytes do not allow so many.
inline std::size_t read_centroid_count(Reader& in, const Header& header) {
  const auto count = in.read<std::uint32_t>();
  in.require(!(count > header.compression), "there are ", count,
             " centroids, more than the compression allows");
  return in.require_items(count, saved_centroid_bytes) ? count : 0;
}

inline void read_centroids(Reader& in, std::span<Centroid> centroids) {
  constexpr std::size_t piece_size = 64;
  std::array<double, 2 * piece_size> numbers;
  for (std::size_t done = 0; done < centroids.size(); done += piece_size) {
    const std::size_t count = min_of(piece_size, centroids.size() - done);
    in.read_array(std::span(numbers).first(2 * count));
    for (std::size_t i = 0; i < count; ++i) {
      centroids[done + i] = unpacked(numbers[2 * i], numbers[(2 * i) + 1]);
    }
  }
}

template <class Value>
bool is_in_range_of(double value) {
  return is_finite(value) && std::abs(value) <= static_cast<double>(largest<Value>);
}

/// States what State relies on, for a digest from any source.
template <class Value>
bool require_valid(Reader& in, const Header& header, std::span<const Centroid> centroids) {
  const auto is_value = [](double value) {
    return is_in_range_of<Value>(value) && rounded_to<Value>(value) == value;
  };
  const Extremes extremes = header.extremes;
  in.require(is_finite(header.compression) && header.compression >= min_compression &&
                 header.compression <= max_compression,
             "the compression, ", header.compression, ", is out of range");
  in.require(is_value(extremes.lowest) && is_value(extremes.highest) && extremes.lowest <= extremes.highest,
             "the minimum or the maximum is impossible");
  in.require(!centroids.empty() || extremes == Extremes{0, 0},
             "there is a minimum or a maximum, and no centroid");
  double total = 0;
  const Centroid* previous = nullptr;
  for (const Centroid& centroid : centroids) {
    total += centroid.weight;
    // Rounding can take a sum a little past the limit that inserts keep to.
    in.require(RealWeight::accepts(centroid.weight) && total <= 2 * max_total_weight,
               "a centroid's weight is not positive, or the total is too large");
    in.require(is_finite(centroid.mean) && extremes.contain(centroid.mean),
               "a centroid's mean is outside the minimum and the maximum");
    in.require(previous == nullptr || previous->mean < centroid.mean, "the centroids are out of order");
    previous = &centroid;
  }
  return in.ok();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::tdigest
