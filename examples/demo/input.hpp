// Where the words come from.
#pragma once

#include <span>
#include <string>

#include "corpus.hpp"

namespace demo {

/// Appends the words of each file; `-` is standard input. A word is a run of bytes between spaces,
/// which are those of roughly/text.hpp: Unicode's, and the byte-order mark. Throws `std::runtime_error`,
/// naming the file.
void read_files(std::span<const std::string> paths, Corpus& corpus);

/// Appends made-up words whose frequencies follow Zipf's law, as those of real text do.
void generate_words(Corpus& corpus);

}  // namespace demo
