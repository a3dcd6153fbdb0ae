// Says: physical type
#include <roughly/interop/parquet.hpp>

int main() { roughly::interop::ParquetBloomFilter<bool> filter({.capacity = 10}); }
