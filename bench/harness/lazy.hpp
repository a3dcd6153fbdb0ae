#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace bench {

/// A value that is built on first use and shared by all copies. It is freed with the last copy, and so when
/// the last row that needs it has run.
template <class Value>
class Lazy {
 public:
  explicit Lazy(std::function<Value()> build) : state_(std::make_shared<State>(std::move(build))) {}

  const Value& operator*() const {
    if (!state_->value) {
      state_->value = std::make_unique<Value>(std::exchange(state_->build, nullptr)());
    }
    return *state_->value;
  }

  const Value* operator->() const { return &**this; }

 private:
  struct State {
    explicit State(std::function<Value()> builder) : build(std::move(builder)) {}

    std::function<Value()> build;
    std::unique_ptr<Value> value;
  };

  std::shared_ptr<State> state_;
};

}  // namespace bench
