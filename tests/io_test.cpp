#include "roughly/io.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>

#include "roughly/count_min_sketch.hpp"
#include "support/errors.hpp"
#include "support/keys.hpp"
#include "support/laws.hpp"

#if defined(__unix__)
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#endif

using namespace roughly;
using namespace support;
namespace fs = std::filesystem;

namespace {

using Sketch = CountMinSketch<std::uint64_t>;

Sketch sketch_of(std::size_t width) {
  return laws::filled(Sketch({.width = width, .depth = 1}), numbers(100));
}

// A small image is loaded through a copy, and a large one in place and in several pieces.
constexpr std::size_t small = 10;
constexpr std::size_t large = 40'000;

class Folder {
 public:
  Folder() { fs::create_directory(path_); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  fs::path operator/(const char* name) const { return path_ / name; }
  [[nodiscard]] auto entries() const { return std::distance(fs::directory_iterator(path_), {}); }

 private:
  fs::path path_ = fs::temp_directory_path() / ("roughly-" + std::to_string(random_seed()));
};

/// A device that breaks after so many bytes, in either direction.
class Breaking : public std::stringbuf {
 public:
  Breaking(const std::string& contents, std::size_t limit)
      : std::stringbuf(contents), left_(static_cast<std::streamsize>(limit)) {}

 protected:
  std::streamsize xsputn(const char* /*bytes*/, std::streamsize count) override {
    left_ -= count;
    return left_ < 0 ? 0 : count;
  }

  std::streamsize xsgetn(char* bytes, std::streamsize count) override {
    left_ -= count;
    if (left_ < 0) {
      throw std::runtime_error("the device broke");
    }
    return std::stringbuf::xsgetn(bytes, count);
  }

 private:
  std::streamsize left_;
};

/// A sketch that runs `interruption` when half of it has been written.
struct Interrupted {
  static constexpr std::string_view kind = "Interrupted";
  void (*interruption)();

  void write_to(Writer& out) const {
    out.write_costly(200'000, [&] {
      out.write_repeated(std::byte{1}, 100'000);
      interruption();
    });
  }
  static Result<Interrupted> read_from(Reader& in) { return in.error(); }
};

}  // namespace

TEST_CASE("A stream holds many sketches, whether it can seek or not") {
  std::stringstream file;
  for (const std::size_t width : {large, small, large}) {
    save(sketch_of(width), file);
  }
  const std::string bytes = file.str();
  CHECK(bytes.starts_with(as_text(serialize(sketch_of(large)))));
  Pipe pipe(std::as_bytes(std::span(bytes)));
  std::istream piped(&pipe);
  for (std::istream* stream : {static_cast<std::istream*>(&file), &piped}) {
    for (const std::size_t width : {large, small, large}) {
      CHECK((load<Sketch>(*stream) == sketch_of(width)));
    }
    CHECK_FALSE(try_load<Sketch>(*stream));
  }
}

TEST_CASE("A stream that is cut, damaged or untruthful is refused") {
  const Image image = serialize(sketch_of(GENERATE(small, large)));
  const auto refused = [](const char* cause, const Image& bytes) {
    std::istringstream file(as_text(bytes));
    throws<FormatError>(cause, [&] { return load<Sketch>(file); });
    Pipe pipe(bytes);
    std::istream piped(&pipe);
    throws<FormatError>(cause, [&] { return load<Sketch>(piped); });
  };
  for (const std::size_t length : {std::size_t{0}, std::size_t{55}, image.size() / 2, image.size() - 1}) {
    refused("cut short", {image.data(), image.data() + length});
  }
  for (const std::size_t at : {state_offset + 17, image.size() - 20, image.size() - 1}) {
    Image damaged = image;
    damaged[at] ^= std::byte{1};
    refused("checksum", damaged);
  }
  Image endless = image;
  std::fill_n(&endless[detail::length_field.offset], 8, std::byte{0xff});
  refused("cut short", endless);
  refused("total", patched(image, state_offset + 26, std::uint64_t{1}));
}

TEST_CASE("A stream that breaks midway gives a system error") {
  const Sketch sketch = sketch_of(GENERATE(small, large));
  const std::string bytes = as_text(serialize(sketch));
  for (const std::size_t limit : {std::size_t{0}, std::size_t{60}, bytes.size() / 2, bytes.size() - 1}) {
    Breaking sink("", limit);
    std::ostream out(&sink);
    throws<std::system_error>("cannot save", [&] { save(sketch, out); });
    Breaking source(bytes, limit);
    std::istream in(&source);
    throws<std::system_error>("cannot load", [&] { return load<Sketch>(in); });
  }
}

TEST_CASE("A file is replaced whole, with nothing left beside it") {
  const Folder folder;
  for (const std::size_t width : {large, small, large}) {
    save(sketch_of(width), folder / "a");
    CHECK((load<Sketch>(folder / "a") == sketch_of(width) && folder.entries() == 1));
  }
  std::ofstream(folder / "a", std::ios::app) << 'x';
  throws<FormatError>("overlong", [&] { return load<Sketch>(folder / "a"); });
}

TEST_CASE("A file that cannot be used is named in a system error") {
  const Folder folder;
  fs::create_directory(folder / "inner");
  for (const char* name : {"missing/a", "inner"}) {
    throws<std::system_error>(name, [&] { save(sketch_of(small), folder / name); });
    throws<std::system_error>(name, [&] { return load<Sketch>(folder / name); });
    CHECK_THAT(try_load<Sketch>(folder / name).error().what(), ContainsSubstring(name));
  }
  CHECK(folder.entries() == 1);
}

TEST_CASE("The old file survives an exception during a save") {
  const Folder folder;
  save(sketch_of(small), folder / "a");
  const Interrupted failing{[] { throw std::range_error("stopped"); }};
  throws<std::range_error>("stopped", [&] { save(failing, folder / "a"); });
  CHECK((load<Sketch>(folder / "a") == sketch_of(small) && folder.entries() == 1));
}

#if defined(__unix__)
namespace {

/// The status of a child process that runs `work` and exits with its result.
template <class Work>
int status_of_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    _exit(work());
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  return status;
}

}  // namespace

TEST_CASE("The old file survives a process that is killed during a save") {
  const Folder folder;
  save(sketch_of(small), folder / "a");
  const int status = status_of_child([&] {
    save(Interrupted{[] { std::raise(SIGKILL); }}, folder / "a");
    return 0;
  });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
  CHECK((load<Sketch>(folder / "a") == sketch_of(small)));
}

TEST_CASE("The old file survives a disk that takes no more") {
  const Folder folder;
  save(sketch_of(small), folder / "a");
  const int status = status_of_child([&] {
    const rlimit limit{.rlim_cur = 100'000, .rlim_max = 100'000};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
    try {
      save(sketch_of(large), folder / "a");
    } catch (const std::system_error& error) {
      return error.code() == std::errc::file_too_large ? 0 : 1;
    }
    return 2;
  });
  CHECK((status == 0 && load<Sketch>(folder / "a") == sketch_of(small) && folder.entries() == 1));
}

TEST_CASE("Saving follows a link, and keeps the file's permissions") {
  const Folder folder;
  constexpr auto permissions = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_read;
  fs::create_symlink("a", folder / "link");
  save(sketch_of(small), folder / "link");
  fs::permissions(folder / "a", permissions);
  save(sketch_of(large), folder / "link");
  CHECK((fs::is_symlink(folder / "link") && load<Sketch>(folder / "a") == sketch_of(large)));
  CHECK((fs::status(folder / "a").permissions() == permissions));

  fs::create_symlink("loop", folder / "loop");
  throws<std::system_error>("loop", [&] { save(sketch_of(small), folder / "loop"); });
}
#endif
