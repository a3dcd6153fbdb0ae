#pragma once
// The state of a StaticFilter: a bumped ribbon filter (Dillinger, Huebschle-Schneider, Sanders and Walzer,
// "Fast Succinct Retrieval and Approximate Membership Using Ribbon", 2022).
//
// The table is an array of slots, each of a few bits, which form its columns. A key's hash gives an equation:
// the XOR of certain slots, within a window of 48, is to equal certain bits of the hash. The build solves all
// the keys' equations together. An absent key's equation holds by chance, half as often for each column.
//
// A layer has slightly fewer slots than keys, so that nearly every slot is used. Where the equations crowd,
// a bucket's threshold sends some of its keys on to a smaller layer, under another hash. That is called
// bumping, and it is why a build cannot fail. For a rate between two powers of two, the later blocks of a
// layer have one more column.
//
// Unlike the paper's, the windows start at multiples of 16 slots. A query then reads two neighbouring blocks,
// and the build works on several parts of a layer in step, one in each lane of a vector.
//
// layer.hpp has the layout and the equation, queries.hpp checks equations, and build.hpp solves them.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "roughly/core/filter_target.hpp"
#include "roughly/core/format/table_codec.hpp"
#include "roughly/core/keys/families.hpp"
#include "roughly/core/storage/table.hpp"
#include "roughly/detail/static_filter/layer.hpp"
#include "roughly/detail/static_filter/queries.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// The size limit. It keeps a layer's steps within 32 bits, and its hashes within the address space.
inline constexpr std::uint64_t max_keys = min_of(std::uint64_t{1} << 35, largest<std::size_t> / 32);
/// The lowest rate takes 51 columns.
inline constexpr std::uint32_t max_columns = 52;
/// Each layer is about a fifteenth of the one before, so a build stays far below this.
inline constexpr std::size_t max_layers = 64;

/// All that a filter has beside its table.
struct Header {
  /// With so many zeros after the fields, the table starts at offset 128 of a saved image.
  static constexpr std::size_t reserved_bytes = 20;

  FilterTarget target;  ///< The number of distinct hashes, and the rate that was asked for.
  Layer first_layer;    ///< It has no steps if there are no keys. The table is then empty.

  void write_to(Writer& out, std::span<const std::byte> table) const {
    out.require_version(2);
    target.write_to(out);
    out.write(std::uint64_t{table.size()});
    out.write(first_layer.columns);
    out.write(first_layer.steps);
    out.write(first_layer.narrow_blocks);
    out.write_repeated(std::byte{0}, reserved_bytes);
    out.write_bytes(table);
  }

  /// Reads all but the table, and returns the size of that.
  std::uint64_t read_from(Reader& in) {
    target = FilterTarget::read_from(in);
    const auto table_bytes = in.read<std::uint64_t>();
    first_layer.columns = in.read<std::uint32_t>();
    first_layer.steps = in.read<std::uint32_t>();
    first_layer.narrow_blocks = in.read<std::uint32_t>();
    for (std::size_t word = 0; word < reserved_bytes / sizeof(std::uint32_t); ++word) {
      in.require(in.read<std::uint32_t>() == 0, "the reserved bytes are not zero");
    }
    in.require(target.valid() && target.capacity <= max_keys, "a static filter cannot have ", target.capacity,
               " keys at a rate of ", target.rate);
    if (target.capacity == 0) {
      in.require(first_layer == Layer() && table_bytes == 0, "a filter without keys has a table");
    } else {
      in.require(first_layer.steps != 0, "a filter with keys has no layer");
      in.require(first_layer.columns >= 1 && first_layer.columns <= max_columns, "the table has ",
                 first_layer.columns, " columns; it must have from 1 to ", max_columns);
    }
    require_table<std::byte>(in, table_bytes);
    return table_bytes;
  }

  /// Requires that the layers fill the table exactly, after which no query can read outside it. It reads only
  /// the layers' records and the padding.
  void check(Reader& in, std::span<const std::byte> table) const {
    if (!in.ok() || target.capacity == 0) {
      return;
    }
    std::size_t layers = 0;
    std::uint64_t slots = 0;
    for (Layer layer = first_layer; layer.steps != 0;) {
      in.require(++layers <= max_layers, "the filter has over ", max_layers, " layers");
      in.require(layer.narrow_blocks <= layer.blocks(), "a layer of ", layer.blocks(), " blocks has ",
                 layer.narrow_blocks, " narrow ones");
      if (!in.ok() || !in.require(layer.record_offset() + padding_bytes <= table.size(), "layer ", layers,
                                  " does not fit in the table")) {
        return;
      }
      slots += layer.blocks() * block_slots;
      const Layer next = layer.next(table.data());
      table =
          table.subspan(narrow_cast<std::size_t>(next.steps == 0 ? layer.record_offset() : layer.bytes()));
      layer = next;
    }
    constexpr std::array<std::byte, padding_bytes> zeros{};
    in.require(same_key(table, Bytes(zeros)), "the last layer is not followed by ", padding_bytes,
               " zeros alone");
    in.require(slots >= target.capacity, "the filter has ", slots, " slots for ", target.capacity, " keys");
  }

  bool operator==(const Header&) const = default;
};

/// A filter whose table lies in memory that belongs to somebody else. It is the state of a StaticFilterView,
/// and answers the questions of a StaticFilter too.
struct ViewState {
  static constexpr std::string_view kind = "StaticFilter";

  std::span<const std::byte> table;
  Header header;

  /// Takes one hash and gives the answer, or takes a HashBatch and an array for the answers.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto contains(const HashesAndAnswers&... arguments) const {
    return static_filter::contains(header.first_layer, table.data(), arguments...);
  }

  /// The exact chance that an absent key passes. It reads every threshold.
  [[nodiscard]] double false_positive_rate() const {
    double reaching = 1;
    double narrow = 0;
    const std::byte* data = table.data();
    for (Layer layer = header.first_layer; layer.steps != 0;) {
      const Shares shares = shares_of(layer, data);
      const double per_position = reaching / static_cast<double>(layer.positions());
      narrow += static_cast<double>(shares.narrow) * per_position;
      reaching = static_cast<double>(shares.bumped) * per_position;
      const Layer next = layer.next(data);
      data += layer.bytes();
      layer = next;
    }
    return std::ldexp(1 - reaching + narrow, -narrow_cast<int>(header.first_layer.columns + 1)) +
           hash_collision_rate(static_cast<double>(header.target.capacity));
  }

  Line& describe(Line& line) const {
    return line.field("false_positive_rate", header.target.rate).field("size", header.target.capacity);
  }

  [[nodiscard]] std::size_t heap_bytes() const noexcept { return 0; }

  bool operator==(const ViewState& other) const {
    return header == other.header && same_key(table, other.table);
  }

  void write_to(Writer& out) const { header.write_to(out, table); }

  /// Reads the header, and points at the table, which must be the rest of `payload`. `in` reads `payload`.
  static ViewState borrow(Reader& in, Bytes payload) {
    ViewState view;
    const std::uint64_t size = view.header.read_from(in);
    in.require(in.remaining() == size, "the payload is overlong by ", in.remaining() - size, " bytes");
    if (size != 0) {
      view.table = payload.last(narrow_cast<std::size_t>(in.remaining()));
    }
    view.header.check(in, view.table);
    return view;
  }
};

template <class Allocator>
class State {
 public:
  static constexpr std::string_view kind = ViewState::kind;

  State(const Header& header, Table<std::byte, Allocator>&& table)
      : table_(std::move(table)), header_(header) {}

  /// A filter that was moved from has no table, and so no keys.
  [[nodiscard]] ViewState view() const noexcept {
    if (table_.data() == nullptr) {
      return {.table = {},
              .header = {.target = {.capacity = 0, .rate = header_.target.rate}, .first_layer = {}}};
    }
    return {.table = table_.cells(), .header = header_};
  }

  /// Takes what ViewState's takes.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto contains(const HashesAndAnswers&... arguments) const {
    return static_filter::contains(header_.first_layer, table_.data(), arguments...);
  }

  [[nodiscard]] Allocator allocator() const { return table_.allocator(); }
  [[nodiscard]] std::size_t heap_bytes() const noexcept { return table_.heap_bytes(); }
  bool operator==(const State& other) const { return view() == other.view(); }
  void write_to(Writer& out) const { view().write_to(out); }

  static Result<State> read_from(Reader& in, const Allocator& allocator) {
    Header header;
    const std::uint64_t size = header.read_from(in);
    if (!in.ok()) {
      return in.error();
    }
    Table<std::byte, Allocator> table(size, allocator);
    if (size != 0) {
      in.read_bytes(table.overwritable());
    }
    header.check(in, table.cells());
    return State(header, std::move(table));
  }

 private:
  Table<std::byte, Allocator> table_;  ///< It comes first, so that a failed assignment changes nothing.
  Header header_;
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
