#pragma once
// Shares numbered jobs among threads.

#include <atomic>
#include <cstddef>
#include <future>
#include <mutex>
#include <vector>

#include "roughly/core/base/arithmetic.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter {

/// The threads of one build.
struct Workers {
  std::size_t count = 1;
  /// A worker holds this while it uses the allocator, which need not be safe for threads.
  std::mutex allocating;

  /// Calls `work(worker, job)` for each job below `jobs`, on up to `limit` threads, of which the caller is
  /// number 0. If a call throws, this waits for the others and passes the exception on.
  template <class Work>
  void run(std::size_t jobs, std::size_t limit, Work work) const {
    std::atomic<std::size_t> next_job{0};
    const auto take_jobs = [&](std::size_t worker) {
      for (std::size_t job = next_job++; job < jobs; job = next_job++) {
        work(worker, job);
      }
    };
    // Where a thread cannot be started, std::async defers its call, which then finds no job left.
    std::vector<std::future<void>> others;
    for (std::size_t worker = 1; worker < min_of(min_of(count, limit), jobs); ++worker) {
      others.push_back(std::async(std::launch::async | std::launch::deferred, take_jobs, worker));
    }
    take_jobs(0);
    for (std::future<void>& other : others) {
      other.get();
    }
  }
};

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::static_filter
