#pragma once

#include <string>
#include <vector>

namespace hindsight::doctor {

enum class Status {
  kOk,
  kNote,       // Worth knowing, and no obstacle.
  kWarning,    // Recording works, but something will be missing or may go wrong.
  kFailed,     // GPU activity cannot be recorded.
  kUnchecked,  // The answer is not known.
};

struct Finding {
  Status status = Status::kUnchecked;
  std::string seen;
  std::string fix;
};

struct Check : Finding {
  std::string id;
  std::string title;
  bool needed_for_nvtx = false;
};

struct Section {
  std::string title;
  std::vector<Check> checks;
};

inline Finding ok(std::string seen) { return {Status::kOk, std::move(seen)}; }
inline Finding note(std::string seen, std::string fix = {}) {
  return {Status::kNote, std::move(seen), std::move(fix)};
}
inline Finding warning(std::string seen, std::string fix) {
  return {Status::kWarning, std::move(seen), std::move(fix)};
}
inline Finding failed(std::string seen, std::string fix) {
  return {Status::kFailed, std::move(seen), std::move(fix)};
}
inline Finding unchecked(std::string why, std::string fix = {}) {
  return {Status::kUnchecked, std::move(why), std::move(fix)};
}

}  // namespace hindsight::doctor
