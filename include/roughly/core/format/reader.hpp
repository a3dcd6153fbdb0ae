#pragma once
// Declares Reader, through which every loader takes its bytes and reports what is wrong with them.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "roughly/core/base/arithmetic.hpp"
#include "roughly/core/base/byte_order.hpp"
#include "roughly/core/base/byte_span.hpp"
#include "roughly/core/base/errors.hpp"
#include "roughly/core/format/writer.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE {

template <class Key>
struct KeyCodec;

/// The source of bytes for a sketch's `read_from`. Bad bytes never make it throw: the first fault is kept,
/// and every read after it gives zeros. So a loader reads its fields, states its invariants with `require`,
/// and returns `error()` unless `ok()`.
class Reader {
 public:
  /// Reads from `bytes`, which must outlive the reader.
  explicit Reader(BorrowedBytes bytes) : next_(bytes.data()), remaining_(bytes.size()) {}

  /// Reads at most `size` bytes through `source`, which fills a span and says whether it could. The source
  /// must outlive the reader.
  template <std::invocable<std::span<std::byte>> Source>
  Reader(Source& source, std::uint64_t size)
      : source_(&source),
        fetch_([](void* from, std::span<std::byte> piece) -> bool {
          return (*static_cast<Source*>(from))(piece);
        }),
        remaining_(size) {}

  /// Whether no fault has been recorded.
  [[nodiscard]] bool ok() const noexcept { return !error_.has_value(); }

  /// The number of bytes that have not been read yet.
  [[nodiscard]] std::uint64_t remaining() const noexcept { return remaining_; }

  /// The first fault, or a general error if none was recorded.
  [[nodiscard]] FormatError error() const { return error_.value_or(FormatError("the bytes were refused")); }

  /// Records a fault, described by strings and numbers, unless `holds`. Returns `ok()`.
  template <class... Parts>
  bool require(bool holds, Parts... description) {
    if (!holds && ok()) [[unlikely]] {
      record(detail::text(description...));
    }
    return ok();
  }

  /// Requires that `count` items of `item_size` bytes remain. Call it before allocating room for them.
  /// Returns `ok()`.
  bool require_items(std::uint64_t count, std::size_t item_size) {
    return require(item_size == 0 || count <= remaining_ / item_size, "the data is cut short: ", count,
                   " items of ", item_size, " bytes are declared, and ", remaining_, " bytes remain");
  }

  /// Reads a little-endian number of the width of `T`.
  template <detail::Plain T>
  T read() {
    if (next_ != nullptr && remaining_ >= sizeof(T) && ok()) [[likely]] {
      remaining_ -= sizeof(T);
      return detail::load_little_endian<T>(std::exchange(next_, next_ + sizeof(T)));
    }
    T value{};
    read_bytes({reinterpret_cast<std::byte*>(&value), sizeof value});
    return detail::to_little_endian(value);
  }

  /// Fills `values` with little-endian numbers.
  template <detail::Plain T>
  void read_array(std::span<T> values) {
    read_bytes(std::as_writable_bytes(values));
    if constexpr (!detail::little_endian) {
      for (T& value : values) {
        value = detail::to_little_endian(value);
      }
    }
  }

  /// Fills `bytes`. If too few remain, it records a fault and fills them with zeros.
  ROUGHLY_OUTLINE void read_bytes(std::span<std::byte> bytes) {
    if (bytes.empty()) {
      return;
    }
    if (require(bytes.size() <= remaining_, "the data is cut short")) {
      remaining_ -= bytes.size();
      if (fetch_ == nullptr) {
        std::memcpy(bytes.data(), next_, bytes.size());
        next_ += bytes.size();
      } else {
        require(fetch_(source_, bytes), "the data is cut short");
      }
    }
    if (!ok()) {
      std::memset(bytes.data(), 0, bytes.size());
    }
  }

 private:
  template <class Key>
  friend struct KeyCodec;

  /// Counts an element of a key that takes no saved bytes, such as an empty tuple. The bytes do not limit
  /// the number of those, so this does, for all the keys together.
  void count_empty_item() {
    constexpr std::uint64_t most_empty_items = std::uint64_t{1} << 20;
    require(++empty_items_ <= most_empty_items, "the keys have over ", most_empty_items, " empty elements");
  }

  ROUGHLY_COLD void record(const std::string& message) { error_.emplace(message); }

  // The bytes come either from memory, at `next_`, or from calling `fetch_(source_, piece)`.
  const std::byte* next_ = nullptr;
  void* source_ = nullptr;
  bool (*fetch_)(void*, std::span<std::byte>) = nullptr;
  std::uint64_t remaining_;
  std::uint64_t empty_items_ = 0;
  std::optional<FormatError> error_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE
