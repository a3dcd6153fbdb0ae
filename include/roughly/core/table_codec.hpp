#pragma once
// Saves and loads the cells of a Table.

#include <cstddef>
#include <cstdint>

#include "roughly/core/reader.hpp"
#include "roughly/core/table.hpp"
#include "roughly/core/writer.hpp"

namespace roughly::detail {

template <class Cell, class Allocator, unsigned char Blank>
void write_table(Writer& out, const Table<Cell, Allocator, Blank>& table) {
  if (table.data() == nullptr) {
    out.write_repeated(std::byte{Blank}, table.size() * sizeof(Cell));
  } else {
    out.write_array(table.cells());
  }
}

/// Whether a table of `size` cells may be made: nothing has gone wrong, and its bytes are there.
template <class Cell>
bool require_table(Reader& in, std::uint64_t size) {
  return in.require_items(size, sizeof(Cell)) &&
         in.require(size <= max_table_bytes / sizeof(Cell), "the table is over ", max_table_bytes, " bytes");
}

}  // namespace roughly::detail
