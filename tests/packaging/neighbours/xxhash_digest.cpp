// A user's source file that knows nothing of roughly and takes an xxHash type from one that does.
#include <xxhash.h>

XXH64_hash_t digest(const XXH3_state_t* state) { return XXH3_64bits_digest(state); }
