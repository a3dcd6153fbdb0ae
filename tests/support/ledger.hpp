// A memory resource that counts what it has given out, and can be told to run out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory_resource>
#include <new>

namespace support {

class Ledger : public std::pmr::memory_resource {
 public:
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t peak() const { return peak_; }

  /// After so many more allocations, each throws std::bad_alloc.
  void allow(std::size_t allocations) { allowed_ = allocations; }
  void allow_all() { allow(std::numeric_limits<std::size_t>::max()); }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (allowed_ == 0) {
      throw std::bad_alloc();
    }
    --allowed_;
    bytes_ += size;
    peak_ = std::max(peak_, bytes_);
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }

  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    bytes_ -= size;
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::size_t bytes_ = 0;
  std::size_t peak_ = 0;
  std::size_t allowed_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace support
