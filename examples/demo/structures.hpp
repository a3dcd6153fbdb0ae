// One function per structure: it fills a sketch from the corpus, then asks the sketch and the corpus the same
// questions.
#pragma once

#include "corpus.hpp"
#include "table.hpp"

namespace demo {

// filters.cpp
Report run_bloom_filter(const Corpus& corpus);
Report run_counting_bloom_filter(const Corpus& corpus);
Report run_cuckoo_filter(const Corpus& corpus);
Report run_static_filter(const Corpus& corpus);

// summaries.cpp
Report run_hyperloglog(const Corpus& corpus);
Report run_count_min_sketch(const Corpus& corpus);
Report run_theta_sketch(const Corpus& corpus);
Report run_min_hash(const Corpus& corpus);
Report run_top_k(const Corpus& corpus);

// quantiles.cpp
Report run_tdigest(const Corpus& corpus);
Report run_exponential_histogram(const Corpus& corpus);
Report run_kll_sketch(const Corpus& corpus);

}  // namespace demo
