// Says: name the options, in braces: .*precision = 14
#include <roughly/hyperloglog.hpp>

int main() { const roughly::HyperLogLog<int> visitors(14); }
