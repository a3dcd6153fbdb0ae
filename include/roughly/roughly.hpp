#pragma once
// The whole library, apart from other systems' formats in interop/.

#include "roughly/bloom_filter.hpp"
#include "roughly/count_min_sketch.hpp"
#include "roughly/counting_bloom_filter.hpp"
#include "roughly/cuckoo_filter.hpp"
#include "roughly/hyperloglog.hpp"
#include "roughly/io.hpp"
#include "roughly/min_hash.hpp"
#include "roughly/tdigest.hpp"
#include "roughly/top_k.hpp"
#include "roughly/version.hpp"
