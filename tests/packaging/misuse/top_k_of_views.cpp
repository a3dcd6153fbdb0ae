// Says: std::string\b
#include <roughly/top_k.hpp>
#include <string_view>

int main() {
  roughly::TopK<std::string_view> trending({.k = 10});
  trending.insert("#a");
}
