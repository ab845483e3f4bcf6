#include "collector/inject/nvtx_names.h"

#include <array>
#include <atomic>
#include <codecvt>
#include <functional>
#include <locale>
#include <memory>

namespace hindsight::inject {
namespace {

// A hash table that only grows. Of the entries with one key, the newest is found first.
class NameTable {
 public:
  const NvtxName* newest(uint64_t key) {
    const NvtxName* name = bucket(key);
    while (name != nullptr && name->key != key) name = name->next;
    return name;
  }

  void rename(uint64_t key, std::string_view text) {
    if (const NvtxName* name = newest(key); name != nullptr && name->text == text) return;
    const NvtxName* head = bucket(key);
    while (add(key, text, head) == nullptr) continue;
  }

  const NvtxName* intern(std::string_view text) {
    const uint64_t key = std::hash<std::string_view>()(text);
    for (const NvtxName* head = bucket(key);;) {
      for (const NvtxName* name = head; name != nullptr; name = name->next) {
        if (name->key == key && name->text == text) return name;
      }
      if (const NvtxName* added = add(key, text, head)) return added;
    }
  }

 private:
  static constexpr size_t kBuckets = 16381;

  std::atomic<const NvtxName*>& bucket(uint64_t key) { return buckets_[key % kBuckets]; }

  // Null, with `head` updated, if another thread changed the bucket first.
  const NvtxName* add(uint64_t key, std::string_view text, const NvtxName*& head) {
    auto name = std::make_unique<NvtxName>(NvtxName{key, std::string(text), ++last_id_, head});
    return bucket(key).compare_exchange_strong(head, name.get()) ? name.release() : nullptr;
  }

  std::array<std::atomic<const NvtxName*>, kBuckets> buckets_{};
  std::atomic<uint32_t> last_id_ = 0;
};

constinit NameTable domains;
constinit NameTable strings;
constinit NameTable categories;

uint64_t category_key(uint32_t domain, uint32_t category) { return uint64_t{domain} << 32 | category; }

}  // namespace

const NvtxName* domain_named(std::string_view text) { return domains.intern(text); }

const NvtxName* register_string(std::string_view text) { return strings.intern(text); }

void name_category(uint32_t domain, uint32_t category, std::string_view text) {
  categories.rename(category_key(domain, category), text);
}

std::string_view category_name(uint32_t domain, uint32_t category) {
  const NvtxName* name = categories.newest(category_key(domain, category));
  return name == nullptr ? std::string_view() : name->text;
}

// The deprecated converter is the only standard one that ignores the locale.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
std::string narrow(const wchar_t* text) {
  if (text == nullptr) return {};
  return std::wstring_convert<std::codecvt_utf8<wchar_t>>("(invalid wide string)").to_bytes(text);
}

}  // namespace hindsight::inject
