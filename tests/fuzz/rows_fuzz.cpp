// The saved form of keys that are optionals, variants and times.

#include "fuzz/harness.hpp"
#include "roughly/top_k.hpp"
#include "support/row_samples.hpp"

namespace {

using Rows = roughly::TopK<support::Row>;

const bool added = fuzz::add_loader("top_k_of_rows", support::with_sample_rows(Rows({.k = 2, .capacity = 8})),
                                    [](Rows& rows) { rows.insert(support::sample_row(8)); });

}  // namespace
