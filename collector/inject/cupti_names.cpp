#include "collector/inject/cupti_names.h"

#include <fcntl.h>
#include <unistd.h>

namespace hindsight::inject {
namespace {

// Reading through the kernel turns a bad address into an error instead of a crash.
std::string text_at(uint64_t address) {
  std::string text(spool::kLongestText, '\0');
  const int descriptor = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  const ssize_t bytes = pread(descriptor, text.data(), text.size(), static_cast<off_t>(address));
  close(descriptor);
  text.resize(bytes < 0 ? 0 : strnlen(text.data(), bytes));
  return text;
}

}  // namespace

std::optional<spool::StoredName> CuptiNames::find(uint64_t key) {
  const std::lock_guard lock(mutex_);
  const auto known = places_.find(key);
  return known == places_.end() ? std::nullopt : std::optional(known->second);
}

// The text is compared too, in case an unloaded module's name gave its address to another.
std::optional<spool::StoredName> CuptiNames::store(uint64_t key, std::string_view text) {
  // Other names travel in their records once the space runs out. Those of calls never have to.
  constexpr size_t kBytesForCallNames = size_t{256} << 10;
  const std::lock_guard lock(mutex_);

  spool::StoredName& place = places_[key];
  if (std::string_view(spool_.layout().names.data() + place.offset, place.bytes) == text) return place;

  const bool is_call = key >= spool::call_key(0, 0);
  const std::optional<spool::StoredName> stored = spool_.store_name(text, is_call ? 0 : kBytesForCallNames);
  if (!stored && place.bytes == 0) return stored;
  place = stored.value_or(spool::StoredName{});
  if (const uint32_t count = area_.name_count; count < area_.names.size()) {
    area_.names[count] = {key, place};
    area_.name_count = count + 1;
  }
  return stored;
}

void CuptiNames::store_if_readable(uint64_t address) {
  if (!find(address)) store(address, text_at(address));
}

}  // namespace hindsight::inject
