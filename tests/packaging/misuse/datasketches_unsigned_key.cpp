// Says: signed integer
#include <roughly/interop/datasketches.hpp>

int main() { roughly::interop::DataSketchesHyperLogLog<unsigned> distinct; }
