#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "roughly/core/bits.hpp"

namespace roughly {
namespace detail {

/// A type that is saved as its own bytes, in little-endian order.
template <class T>
concept Plain = (std::is_arithmetic_v<T> && !std::same_as<T, bool>) || std::same_as<T, std::byte>;

}  // namespace detail

/// What `write_to` writes to. Numbers are written little-endian, at the width of their type.
class Writer {
 public:
  /// Only counts the bytes.
  Writer() = default;

  /// Appends to `bytes`.
  explicit Writer(std::vector<std::byte>& bytes)
      : sink_(&bytes), deliver_([](void* sink, std::span<const std::byte> piece) {
          auto& vector = *static_cast<std::vector<std::byte>*>(sink);
          vector.insert(vector.end(), piece.begin(), piece.end());
        }) {}

  /// Calls `sink` with each piece. The sink must outlive the writer.
  template <std::invocable<std::span<const std::byte>> Sink>
  explicit Writer(Sink& sink)
      : sink_(&sink), deliver_([](void* target, std::span<const std::byte> piece) {
          (*static_cast<Sink*>(target))(piece);
        }) {}

  /// The number of bytes written so far.
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

  template <detail::Plain T>
  void write(T value) {
    value = detail::to_little_endian(value);
    write_bytes(std::as_bytes(std::span(&value, 1)));
  }

  template <detail::Plain T>
  void write_array(std::span<const T> values) {
    if constexpr (detail::little_endian || sizeof(T) == 1) {
      write_bytes(std::as_bytes(values));
    } else {
      for (const T value : values) {
        write(value);
      }
    }
  }

  void write_bytes(std::span<const std::byte> bytes) {
    size_ += bytes.size();
    if (deliver_ != nullptr && !bytes.empty()) {
      deliver_(sink_, bytes);
    }
  }

  void write_repeated(std::byte value, std::size_t count) {
    std::array<std::byte, 256> piece{};
    piece.fill(value);
    for (; count > piece.size(); count -= piece.size()) {
      write_bytes(piece);
    }
    write_bytes(std::span(piece).first(count));
  }

  /// Calls `produce()` to write exactly `size` bytes, unless only their number is wanted.
  template <std::invocable Produce>
  void write_costly(std::uint64_t size, Produce produce) {
    if (deliver_ == nullptr) {
      size_ += size;
    } else {
      produce();
    }
  }

 private:
  void* sink_ = nullptr;
  void (*deliver_)(void*, std::span<const std::byte>) = nullptr;
  std::uint64_t size_ = 0;
};

}  // namespace roughly
