#pragma once
// Asks all the panes of a window about keys. A key is present if any pane has it, and its counts add up.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>
#include <vector>

#include "roughly/core/access.hpp"
#include "roughly/core/batch/answers.hpp"
#include "roughly/core/batch/combine_answers.hpp"
#include "roughly/detail/composed/traits.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::detail::sliding_window {

/// The question of `contains`. `one` asks a pane about a key, or a pane's state about hashes, and `many`
/// makes the pane's own batch call.
struct Contains {
  using Answer = bool;

  template <class Pane, class... Args>
  ROUGHLY_INLINE static auto one(const Pane& pane, const Args&... args) -> decltype(pane.contains(args...)) {
    return pane.contains(args...);
  }

  template <class Pane, class Keys, class Results>
  static auto many(const Pane& pane, Keys& keys, Results& results)
      -> decltype(pane.contains_many(keys, results)) {
    return pane.contains_many(keys, results);
  }
};

/// The question of `estimate`, in the same form.
struct Estimate {
  using Answer = std::uint64_t;

  template <class Pane, class... Args>
  ROUGHLY_INLINE static auto one(const Pane& pane, const Args&... args) -> decltype(pane.estimate(args...)) {
    return pane.estimate(args...);
  }

  template <class Pane, class Keys, class Results>
  static auto many(const Pane& pane, Keys& keys, Results& results)
      -> decltype(pane.estimate_many(keys, results)) {
    return pane.estimate_many(keys, results);
  }
};

/// A yes or no may be of any type that converts, but a count must be whole and not negative.
template <class Given, class Answer>
concept ReadsAs =
    (std::same_as<Answer, bool> && std::convertible_to<Given, bool>) || std::unsigned_integral<Given>;

template <class Sketch, class Question, class Key>
concept AnswersOne = requires(const Sketch& pane, const Key& key) {
  { Question::one(pane, key) } -> ReadsAs<typename Question::Answer>;
};

/// The sketch has the batch call. If it has no call for one key, each pane takes a pass over both ranges.
template <class Sketch, class Question, class Keys, class Results>
concept AnswersMany =
    std::ranges::input_range<Keys> && ResultsOf<Results, typename Question::Answer> &&
    requires(const Sketch& pane, Keys& keys, Results& results) { Question::many(pane, keys, results); } &&
    (AnswersOne<Sketch, Question, std::ranges::range_value_t<Keys>> ||
     (std::ranges::forward_range<Keys> && std::ranges::forward_range<Results>));

/// The sketch can say of each of these keys whether it has it.
template <class Sketch, class Keys>
concept Selects =
    std::ranges::input_range<Keys> && AnswersOne<Sketch, Contains, std::ranges::range_value_t<Keys>>;

/// The sketch needs only a key's hash, so one hash serves all panes.
template <class Sketch>
concept TakesHashes = composed::LibrarySketch<Sketch> && requires(Sketch& pane) { pane.insert(Prehashed{}); };

/// A filter's state that has quicker queries for keys of which it holds few, as each pane does:
/// `contains_few` for a batch, and `any_contains` for one key.
template <class State>
concept SkipsAbsentKeys =
    requires(const State& state, const HashBatch& batch, bool* found) { state.contains_few(batch, found); };

template <class Question, class Ring, class Key>
typename Question::Answer ask_each_pane(const Ring& ring, const Key& key) {
  typename Question::Answer answer{};
  for (std::size_t age = 0; age < ring.present(); ++age) {
    if constexpr (std::same_as<Question, Estimate>) {
      answer = saturating_add(answer, Question::one(ring[age], key));
    } else if (Question::one(ring[age], key)) {
      return true;
    }
  }
  return answer;
}

template <class Question, class Ring, class Key>
typename Question::Answer answer_one(const Ring& ring, const Key& key) {
  if constexpr (!TakesHashes<typename Ring::Pane>) {
    return sliding_window::ask_each_pane<Question>(ring, key);
  } else if constexpr (std::same_as<Question, Contains> &&
                       SkipsAbsentKeys<decltype(Access::state(ring[0]))>) {
    const auto state_at = [&ring](std::size_t age)
                              ROUGHLY_KERNEL -> const auto& { return Access::state(ring[age]); };
    return state_at(0).any_contains(ring.present(), state_at, Access::keys(ring[0])(key));
  } else {
    return sliding_window::ask_each_pane<Question>(ring, Prehashed{Access::keys(ring[0]).prehasher()(key)});
  }
}

/// Lets each pane's batch call write to `results`, and combines what they wrote.
template <class Question, class Ring, class Keys, class Results>
std::size_t combine_batches(const Ring& ring, Keys& keys, Results& results) {
  using Element = std::ranges::range_value_t<Results>;
  writer_for<typename Question::Answer>(keys, results);  // This throws unless there is room.
  const auto count = narrow_cast<std::size_t>(std::ranges::distance(keys));
  std::vector<Element> sums(count);
  std::size_t hits = 0;
  for (std::size_t age = 0; age < ring.present(); ++age) {
    static_cast<void>(Question::many(ring[age], keys, results));
    hits = 0;
    auto result = std::ranges::begin(results);
    for (std::size_t i = 0; i < count; ++i, ++result) {
      const Element given = *result;
      if constexpr (std::same_as<Question, Contains>) {
        sums[i] = static_cast<Element>(sums[i] != Element{} || given != Element{});
      } else if constexpr (std::is_integral_v<Element>) {
        sums[i] = given > 0 && sums[i] > largest<Element> - given ? largest<Element> : sums[i] + given;
      } else {
        sums[i] += given;
      }
      *result = static_cast<Element>(sums[i]);
      hits += sums[i] != Element{} ? 1U : 0U;
    }
  }
  return hits;
}

/// Asks one pane's state about one hash or a group, by the call that suits keys which most panes lack.
template <class Question, class State, class... Hashes>
auto ask_state(const State& state, const Hashes&... hashes) {
  if constexpr (sizeof...(hashes) == 2 && std::same_as<Question, Contains> && SkipsAbsentKeys<const State&>) {
    return state.contains_few(hashes...);
  } else {
    return Question::one(state, hashes...);
  }
}

/// Writes the answer for each key to `results`. For `Contains` it returns how many are true.
template <class Question, class Ring, class Keys, class Results>
std::size_t answer_many(const Ring& ring, Keys& keys, Results& results) {
  using Answer = typename Question::Answer;
  if constexpr (TakesHashes<typename Ring::Pane>) {
    const auto ask_pane = [&](std::size_t age, const auto&... hashes) {
      return sliding_window::ask_state<Question>(Access::state(ring[age]), hashes...);
    };
    return answer_all<Answer>(Access::keys(ring[0]), keys, results, [&](const auto&... hashes) {
      return combine_answers(ring.present(), ask_pane, hashes...);
    });
  } else if constexpr (AnswersOne<typename Ring::Pane, Question, std::ranges::range_value_t<Keys>>) {
    return answer_each<Answer>(
        keys, results, [&](const auto& key) { return sliding_window::answer_one<Question>(ring, key); });
  } else {
    return sliding_window::combine_batches<Question>(ring, keys, results);
  }
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::detail::sliding_window
