#pragma once

#include <cstddef>
#include <vector>

/// A saved HyperLogLog of the strings "0", "1"... up to `count`.
std::vector<std::byte> saved_visitors(int count);
