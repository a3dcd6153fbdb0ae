// Says: give an empty sketch first
#include <roughly/hyperloglog.hpp>
#include <roughly/sliding_window.hpp>

int main() { const roughly::SlidingWindow<roughly::HyperLogLog<int>> hour(60); }
