// Says: FastHash takes integers
#include <roughly/hyperloglog.hpp>
#include <string>

int main() {
  roughly::HyperLogLog<std::string, roughly::FastHash<std::string>> distinct;
  distinct.insert("a");
}
