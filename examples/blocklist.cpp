// Builds a blocklist from a file that has an entry on each line, and queries the saved filter through mmap.
//
//   blocklist build LINES FILTER    writes the filter of the entries in the file LINES
//   blocklist query FILTER          prints the lines of standard input that are on the list
//
// One unlisted entry in a million is taken for a listed one. With no arguments, it tries both on a list of
// its own. It needs POSIX.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <roughly/io.hpp>
#include <roughly/static_filter.hpp>
#include <roughly/static_filter_view.hpp>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "example.hpp"

namespace {

namespace fs = std::filesystem;

constexpr double rate = 1e-6;

[[noreturn]] void cannot_read(const fs::path& path, int error) {
  throw std::system_error(error, std::generic_category(), "cannot read " + path.string());
}

/// Calls `use(entry)` for each line that is not blank. A byte-order mark, and spaces at either end, are no
/// part of an entry. Lines may end in LF, CRLF or CR.
template <class Use>
void for_each_entry(std::istream& lines, Use use) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  for (std::string text; std::getline(lines, text);) {
    if (text.find('\0') != std::string::npos) {
      throw std::runtime_error("a line has a NUL byte; if the text is UTF-16, save it as UTF-8");
    }
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = rest.substr(0, rest.find('\r'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      line.remove_prefix(line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
      if (const std::size_t first = line.find_first_not_of(" \t"); first != std::string_view::npos) {
        use(line.substr(first, line.find_last_not_of(" \t") + 1 - first));
      }
    }
  }
}

void build(const fs::path& lines_path, const fs::path& filter_path) {
  std::error_code no_such_file;
  if (fs::equivalent(lines_path, filter_path, no_such_file)) {
    throw std::invalid_argument("the filter would replace the list; give it another name");
  }
  std::ifstream lines(lines_path, std::ios::binary);
  roughly::StaticFilterBuilder<std::string> builder({.false_positive_rate = rate});
  for_each_entry(lines, [&](std::string_view entry) { builder.insert(entry); });
  if (!lines.eof()) {
    cannot_read(lines_path, errno);
  }
  const auto filter = std::move(builder).build();
  roughly::save(filter, filter_path);
  std::cout << filter.size() << " distinct entries take " << fs::file_size(filter_path) << " bytes.\n";
}

/// A file's bytes, which the system reads only as they are touched, and shares between processes.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path) : size_(static_cast<std::size_t>(fs::file_size(path))) {
    const int file = ::open(path.c_str(), O_RDONLY);  // NOLINT(cppcoreguidelines-pro-type-vararg)
    if (file < 0) {
      cannot_read(path, errno);
    }
    start_ = size_ == 0 ? nullptr : ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, file, 0);
    const int error = errno;
    ::close(file);
    if (start_ == MAP_FAILED) {
      cannot_read(path, error);
    }
  }

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { ::munmap(start_, size_); }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(start_), size_};
  }

 private:
  std::size_t size_;
  void* start_ = nullptr;
};

/// Prints the entries that are on the list, and returns their number.
std::size_t query(const fs::path& filter_path, std::istream& lines, std::ostream& listed) {
  const MappedFile file(filter_path);
  const roughly::StaticFilterView<std::string> blocked(file.bytes());
  std::size_t count = 0;
  for_each_entry(lines, [&](std::string_view entry) {
    if (blocked.contains(entry)) {
      listed << entry << '\n';
      ++count;
    }
  });
  return count;
}

void try_own_list() {
  constexpr std::size_t size = 200'000;
  const auto hosts = [](std::string_view name, std::string_view line_end) {
    std::string lines;
    for (std::size_t number = 0; number < size; ++number) {
      lines.append(name).append(std::to_string(number)).append(".example").append(line_end);
    }
    return lines;
  };
  const fs::path folder = fs::temp_directory_path() / ("blocklist-" + std::to_string(roughly::random_seed()));
  fs::create_directory(folder);
  // The list has each entry twice, as two editors might have saved it.
  std::ofstream(folder / "list") << "\xEF\xBB\xBF" << hosts("ads", "\r\n\r\n") << hosts("ads", "\n");
  build(folder / "list", folder / "filter");

  std::istringstream listed(hosts("ads", "\n"));
  std::istringstream unlisted(hosts("news", "\n"));
  std::ostringstream hits;
  const std::size_t blocked = query(folder / "filter", listed, hits);
  const std::size_t wrongly_blocked = query(folder / "filter", unlisted, hits);
  const auto bits = static_cast<double>(8 * fs::file_size(folder / "filter")) / size;
  fs::remove_all(folder);
  example::check(blocked == size, "every listed host is blocked");
  example::check(wrongly_blocked <= 3, "at most 3 of 200,000 other hosts are");
  example::check(bits <= 20.5, "an entry takes at most 20.5 bits");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    try_own_list();
  } else if (arguments.size() == 3 && arguments[0] == "build") {
    build(arguments[1], arguments[2]);
  } else if (arguments.size() == 2 && arguments[0] == "query") {
    query(arguments[1], std::cin, std::cout);
  } else {
    throw std::invalid_argument("usage: blocklist build LINES FILTER, or blocklist query FILTER");
  }
} catch (const std::exception& error) {
  return example::fail(error);
}
