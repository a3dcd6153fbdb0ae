#pragma once
// The whole library, apart from other systems' formats in interop/.

#include "roughly/bloom_filter.hpp"
#include "roughly/bloom_filter_view.hpp"
#include "roughly/concurrent_bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "roughly/counting_bloom_filter.hpp"
#include "roughly/cuckoo_filter.hpp"
#include "roughly/hyperloglog.hpp"
#include "roughly/io.hpp"
#include "roughly/min_hash.hpp"
#include "roughly/min_hash_index.hpp"
#include "roughly/scalable_bloom_filter.hpp"
#include "roughly/sharded.hpp"
#include "roughly/sliding_window.hpp"
#include "roughly/tdigest.hpp"
#include "roughly/top_k.hpp"
#include "roughly/version.hpp"
