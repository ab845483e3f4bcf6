#include "formats/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace hindsight {

uint64_t hash_bytes(std::string_view bytes) noexcept { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace hindsight
