// Finds the clusters that ../near_duplicates.cpp does, in a corpus that is too large for one machine's index.
// Every rank must see the same files, and reads its share of them.
//
//   mpicxx -std=c++20 -O2 -Iinclude examples/mpi/near_duplicates.cpp -o near_duplicates
//   mpirun -np 4 ./near_duplicates FOLDER...
//
// 1. Each band key goes to the rank that its value chooses, so documents that share a key meet there.
// 2. That rank asks for the sketches of those documents. The others, which are most, never travel.
// 3. It clusters them in an index of its own, and the first rank joins the clusters that overlap.
//
// Every matching pair shares a key, and so is seen by some rank. So the result is that of one process.

#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <roughly/io.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "../documents.hpp"
#include "../example.hpp"

namespace {

/// It has a list of items for each rank.
template <class Item>
using Parcels = std::vector<std::vector<Item>>;

struct World {
  std::size_t rank = 0;
  std::size_t ranks = 0;

  World() {
    int own = 0;
    int all = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    MPI_Comm_size(MPI_COMM_WORLD, &all);
    rank = static_cast<std::size_t>(own);
    ranks = static_cast<std::size_t>(all);
  }

  /// The rank that reads a document, or that collects a band key.
  [[nodiscard]] std::size_t home_of(std::uint64_t number) const {
    return static_cast<std::size_t>(number % ranks);
  }

  /// Sends each rank its parcel, and returns the parcel that each has sent to this one.
  template <class Item>
  [[nodiscard]] Parcels<Item> exchange(const Parcels<Item>& outgoing) const {
    Parcels<Item> incoming(ranks);
    for (std::size_t step = 0; step < ranks; ++step) {
      const std::size_t to = (rank + step) % ranks;
      const std::size_t from = (rank + ranks - step) % ranks;
      const auto swap = [&](std::span<const std::byte> sent, std::span<std::byte> received) {
        if (std::max(sent.size(), received.size()) > INT_MAX) {
          throw std::length_error("two ranks have over 2 GiB to exchange; run it on more ranks");
        }
        MPI_Sendrecv(sent.data(), static_cast<int>(sent.size()), MPI_BYTE, static_cast<int>(to), 0,
                     received.data(), static_cast<int>(received.size()), MPI_BYTE, static_cast<int>(from), 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      };
      const std::size_t sent_count = outgoing[to].size();
      std::size_t received_count = 0;
      swap(std::as_bytes(std::span(&sent_count, 1)), std::as_writable_bytes(std::span(&received_count, 1)));
      incoming[from].resize(received_count);
      swap(std::as_bytes(std::span(outgoing[to])), std::as_writable_bytes(std::span(incoming[from])));
    }
    return incoming;
  }
};

using Sketches = std::map<std::size_t, example::Sketch>;

/// Leaves out the files that cannot be read.
Sketches read_share(const World& world, const example::Job& job, std::span<const std::string> files) {
  const example::Index blank = job.make_index();
  Sketches sketches;
  for (std::size_t id = world.rank; id < files.size(); id += world.ranks) {
    try {
      sketches.emplace(id, job.sketch_of(example::read_text(files[id]), blank));
    } catch (const std::runtime_error& error) {
      example::fail(error);
    }
  }
  return sketches;
}

struct KeyedId {
  std::uint64_t key = 0;
  std::size_t id = 0;
};

/// Takes step 1, and returns the documents that share one of this rank's keys, by their home ranks.
Parcels<std::size_t> find_candidates(const World& world, const example::Index& blank,
                                     const Sketches& sketches) {
  Parcels<KeyedId> keys(world.ranks);
  for (const auto& [id, sketch] : sketches) {
    for (const std::uint64_t key : blank.band_keys(sketch)) {
      keys[world.home_of(key)].push_back({.key = key, .id = id});
    }
  }
  std::vector<KeyedId> met;
  for (const std::vector<KeyedId>& parcel : world.exchange(keys)) {
    met.insert(met.end(), parcel.begin(), parcel.end());
  }
  std::ranges::sort(met, {}, &KeyedId::key);
  Parcels<std::size_t> wanted(world.ranks);
  for (std::size_t at = 0; at < met.size(); ++at) {
    if ((at > 0 && met[at - 1].key == met[at].key) ||
        (at + 1 < met.size() && met[at + 1].key == met[at].key)) {
      wanted[world.home_of(met[at].id)].push_back(met[at].id);
    }
  }
  for (std::vector<std::size_t>& ids : wanted) {
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  return wanted;
}

/// Takes step 2. The sketches travel as saved indexes, which are half their size.
example::Index fetch_candidates(const World& world, const example::Index& blank, const Sketches& sketches,
                                const Parcels<std::size_t>& wanted) {
  Parcels<std::byte> images;
  for (const std::vector<std::size_t>& ids : world.exchange(wanted)) {
    example::Index part = blank;
    for (const std::size_t id : ids) {
      part.insert(id, sketches.at(id));
    }
    images.push_back(roughly::serialize(part));
  }
  example::Index index = blank;
  for (const std::vector<std::byte>& image : world.exchange(images)) {
    index.merge(roughly::deserialize<example::Index>(image));
  }
  return index;
}

/// Two documents of one cluster.
struct Link {
  std::size_t first = 0;
  std::size_t second = 0;
};

/// Ends step 3. The first rank gets all clusters, in the order that `clusters` gives them, and the others
/// none.
example::Clusters join_clusters(const World& world, const example::Clusters& own) {
  Parcels<Link> links(world.ranks);
  for (const std::vector<std::size_t>& cluster : own) {
    for (const std::size_t id : cluster) {
      links[0].push_back({.first = cluster.front(), .second = id});
    }
  }
  // This is union-find, in which a cluster's root is its lowest id.
  std::map<std::size_t, std::size_t> parents;
  const auto root_of = [&](std::size_t id) {
    parents.try_emplace(id, id);
    while (parents[id] != id) {
      id = parents[id] = parents[parents[id]];
    }
    return id;
  };
  for (const std::vector<Link>& parcel : world.exchange(links)) {
    for (const Link& link : parcel) {
      const auto [low, high] = std::minmax({root_of(link.first), root_of(link.second)});
      parents[high] = low;
    }
  }
  std::map<std::size_t, std::vector<std::size_t>> by_root;
  for (const auto& entry : parents) {
    by_root[root_of(entry.first)].push_back(entry.first);
  }
  example::Clusters clusters;
  for (const auto& entry : by_root) {
    clusters.push_back(entry.second);
  }
  return clusters;
}

/// Returns whether everything could be read.
bool cluster_files(const World& world, const example::Job& job) {
  const example::Index blank = job.make_index();
  const auto [files, failures] = example::list_files(job.paths);
  const Sketches sketches = read_share(world, job, files);
  const example::Index candidates =
      fetch_candidates(world, blank, sketches, find_candidates(world, blank, sketches));
  const example::Clusters clusters = join_clusters(world, candidates.clusters());

  std::uint64_t files_read = sketches.size();
  MPI_Allreduce(MPI_IN_PLACE, &files_read, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (world.rank == 0) {
    for (const std::string& failure : failures) {
      std::cerr << "Error: " << failure << '\n';
    }
    example::print_clusters(clusters, files, static_cast<std::size_t>(files_read));
  }
  return failures.empty() && files_read == files.size();
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const World world;
  int status = EXIT_SUCCESS;
  try {
    const example::Job job = example::parse_job({argv + 1, argv + argc});
    if (job.wants_help) {
      std::cout << (world.rank == 0
                        ? "Usage: mpirun -np RANKS near_duplicates " + std::string(example::arguments_help)
                        : "");
    } else if (!cluster_files(world, job)) {
      status = EXIT_FAILURE;
    }
  } catch (const std::invalid_argument& error) {
    // Every rank has the same arguments, and so ends here.
    status = world.rank == 0 ? example::fail(error) : EXIT_FAILURE;
  } catch (const std::exception& error) {
    MPI_Abort(MPI_COMM_WORLD, example::fail(error));
  }
  MPI_Finalize();
  return status;
}
