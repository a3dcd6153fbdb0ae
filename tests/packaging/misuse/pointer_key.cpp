// Says: pointer
#include <roughly/hyperloglog.hpp>

int main() {
  int value = 0;
  roughly::HyperLogLog<int*> distinct;
  distinct.insert(&value);
}
