// A memory resource for tests of what a sketch allocates.
#pragma once

#include <cstddef>
#include <memory_resource>
#include <new>

namespace resources {

/// Fails the allocation that it is told to, and counts the bytes that are out.
class FailingResource : public std::pmr::memory_resource {
 public:
  int allocations_left = -1;
  std::size_t bytes_out = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (allocations_left >= 0 && allocations_left-- == 0) {
      throw std::bad_alloc();
    }
    bytes_out += bytes;
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    bytes_out -= bytes;
    std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }
};

}  // namespace resources
