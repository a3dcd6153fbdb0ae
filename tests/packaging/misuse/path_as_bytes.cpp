// Says: read a file with load
#include <roughly/hyperloglog.hpp>

int main() { return roughly::deserialize<roughly::HyperLogLog<int>>("visitors.sketch").empty() ? 0 : 1; }
