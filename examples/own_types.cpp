// A key type, a hasher and a sketch of one's own. The sketch is saved and checked like the library's.
// The argument is the number of clients.

#include <cctype>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <roughly/count_min_sketch.hpp>
#include <roughly/hyperloglog.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "example.hpp"

namespace {

struct Endpoint {
  std::uint32_t address = 0;
  std::uint16_t port = 0;
};

/// Names the fields that make two endpoints the same key.
auto roughly_key(const Endpoint& endpoint) { return std::tie(endpoint.address, endpoint.port); }

struct CaselessHash {
  static constexpr std::string_view id = "caseless-1";  // Saved with the sketch. A new hash needs a new id.
  using is_avalanching = std::true_type;

  std::uint64_t operator()(std::string host, std::uint64_t seed) const {
    for (char& letter : host) {
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return roughly::Hash<std::string>()(host, seed);
  }
};

struct Traffic {
  using Clients = roughly::HyperLogLog<Endpoint>;
  using Requests = roughly::CountMinSketch<std::string, CaselessHash>;
  static constexpr std::string_view kind = "Traffic";

  Clients clients;
  Requests requests;

  void merge(const Traffic& other) {
    clients.merge(other.clients);
    requests.merge(other.requests);
  }

  void write_to(roughly::Writer& out) const {
    clients.write_to(out);
    requests.write_to(out);
  }

  static roughly::Result<Traffic> read_from(roughly::Reader& in) {
    auto saved_clients = Clients::read_from(in);
    auto saved_requests = Requests::read_from(in);
    if (!in.ok()) {
      return in.error();
    }
    return Traffic{.clients = *std::move(saved_clients), .requests = *std::move(saved_requests)};
  }
};

static_assert(roughly::Mergeable<Traffic> && roughly::Serializable<Traffic>);

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t client_count = example::size_argument(argc, argv, 100'000);
  Traffic east;
  Traffic west;
  for (std::uint64_t client = 0; client < client_count; ++client) {
    const Endpoint from{.address = static_cast<std::uint32_t>(client / 100),
                        .port = static_cast<std::uint16_t>(client % 100)};
    east.clients.insert(from);
    east.requests.insert("example.com");
    west.clients.insert(from);
    west.requests.insert("Example.COM");
  }

  std::vector<std::byte> bytes = roughly::serialize(west);
  east.merge(roughly::deserialize<Traffic>(bytes));
  std::cout << "About " << east.clients.estimate() << " clients.\n";

  const auto [lower, upper] = east.clients.bounds(0.999);
  const auto truth = static_cast<double>(client_count);
  example::check(lower <= truth && truth <= upper, "a client of both regions counts once");
  example::check(east.requests.estimate("EXAMPLE.com") == 2 * client_count, "hosts match in any case");
  bytes[bytes.size() / 2] ^= std::byte{1};
  example::check(!roughly::try_deserialize<Traffic>(bytes), "damaged bytes are refused");
} catch (const std::exception& error) {
  return example::fail(error);
}
