#pragma once
// The state of a BloomFilterView: the table of state.hpp, in memory that belongs to somebody else.

#include <cstddef>
#include <string_view>

#include "roughly/core/keys/families.hpp"
#include "roughly/detail/bloom/fill.hpp"
#include "roughly/detail/bloom/kernels.hpp"
#include "roughly/detail/bloom/key_count.hpp"
#include "roughly/detail/bloom/layouts.hpp"
#include "roughly/detail/bloom/parameters.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom {

template <BitLayout Layout>
struct ViewState {
  static constexpr std::string_view kind = Layout::kind;
  static constexpr bool takes_fast_hash = Layout::takes_fast_hash;

  Bytes table;
  Parameters parameters;

  /// Takes one hash and gives the answer, or takes a HashBatch and an array for the answers.
  template <class... HashesAndAnswers>
  ROUGHLY_INLINE auto contains(const HashesAndAnswers&... arguments) const {
    return Kernels<Layout>::contains(table.data(), parameters.geometry, arguments...);
  }

  /// The sums over the whole table.
  template <class Sums = Fill<Layout>>
  [[nodiscard]] Sums fill() const {
    Sums sums(parameters.geometry);
    sums.add(table);
    return sums;
  }

  [[nodiscard]] double estimate() const { return fill<KeyCount<Layout>>().estimate(); }

  [[nodiscard]] std::size_t heap_bytes() const noexcept { return 0; }

  bool operator==(const ViewState& other) const {
    return parameters.geometry == other.parameters.geometry && same_key(table, other.table);
  }

  void write_to(Writer& out) const {
    out.require_version(Layout::version);
    parameters.write_to(out);
    out.write_bytes(table);
  }

  /// Reads the parameters, and points at the table, which must be the rest of `payload`. `in` reads
  /// `payload`.
  static ViewState borrow(Reader& in, Bytes payload) {
    const auto parameters = Parameters::read_from(in, Layout::shape);
    const std::uint64_t size = parameters.geometry.bytes(Layout::shape);
    in.require(in.remaining() == size, "the payload is overlong by ", in.remaining() - size, " bytes");
    return {.table = payload.last(narrow_cast<std::size_t>(in.remaining())), .parameters = parameters};
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::bloom
