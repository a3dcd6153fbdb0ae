// Counts the distinct and the most frequent words of a set of files. Each rank reads its share of the files,
// and only the sketches travel.
//
//   mpicxx -std=c++20 -O2 -Iinclude examples/mpi/word_count.cpp -o word_count
//   mpirun -np 4 ./word_count FILE...

#include <mpi.h>

#include <cmath>
#include <fstream>
#include <iostream>
#include <roughly/hyperloglog.hpp>
#include <roughly/interop/mpi.hpp>
#include <roughly/top_k.hpp>
#include <string>

namespace {

struct WordSketches {
  roughly::HyperLogLog<std::string> distinct;
  roughly::TopK<std::string> frequent{{.k = 10, .capacity = 1'000}};

  /// Words are separated by white space. Returns whether the whole file could be read.
  bool add_file(const char* path) {
    std::ifstream file(path);
    for (std::string word; file >> word;) {
      distinct.insert(word);
      frequent.insert(word);
    }
    return file.eof();
  }

  void print() const {
    std::cout << frequent.total() << " words, about " << std::llround(distinct.estimate()) << " distinct\n";
    for (const auto& item : frequent.top()) {
      std::cout << item.key << ": " << item.lower << " to " << item.upper << '\n';
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int root = 0;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc < 2) {
    if (rank == root) {
      std::cerr << "Usage: mpirun -np RANKS word_count FILE...\n";
    }
    MPI_Finalize();
    return 2;
  }

  WordSketches words;
  for (int file = 1 + rank; file < argc; file += ranks) {
    if (!words.add_file(argv[file])) {
      std::cerr << "Cannot read " << argv[file] << '\n';
      MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  roughly::interop::reduce(words.distinct, root, MPI_COMM_WORLD);
  roughly::interop::reduce(words.frequent, root, MPI_COMM_WORLD);
  if (rank == root) {
    words.print();
  }
  MPI_Finalize();
  return 0;
}
