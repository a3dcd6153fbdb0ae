// Says: pass.a.range.of.values.that.convert.without.loss
#include <roughly/hyperloglog.hpp>
#include <vector>

int main() {
  roughly::HyperLogLog<int> distinct;
  distinct.insert_many(std::vector<double>{0.5});
}
