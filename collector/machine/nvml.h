#pragma once

#include <optional>
#include <string>

#include "collector/machine/nvml_abi.h"

namespace hindsight::nvml {

// A function that an older driver lacks answers kFunctionNotFound.
template <class Signature>
struct Function;

template <class... Parameters>
struct Function<Result(Parameters...)> {
  Result (*address)(Parameters...) = nullptr;

  Result operator()(Parameters... arguments) const {
    return address != nullptr ? address(arguments...) : kFunctionNotFound;
  }
};

// NVML, loaded and started. Any call can hang or crash, so make one only inside a Probe.
struct Library {
  Library();

  std::string describe(Result result) const;

  Result status = kLibraryNotFound;

#define HINDSIGHT_MEMBER(name, ...) Function<Result(__VA_ARGS__)> name;
  HINDSIGHT_NVML_FUNCTIONS(HINDSIGHT_MEMBER)
#undef HINDSIGHT_MEMBER

 private:
  const char* (*error_string_)(Result) = nullptr;
};

// What a function puts in its last parameter, if it succeeds.
template <class Value = unsigned, class Call, class... Arguments>
std::optional<Value> ask(const Call& call, Arguments... arguments) {
  Value value{};
  return call(arguments..., &value) == kSuccess ? std::optional(value) : std::nullopt;
}

// The same for a function that ends in a buffer and its size. Empty if it fails.
template <class Call, class... Arguments>
std::string ask_text(const Call& call, Arguments... arguments) {
  char text[kTextBytes + 1]{};
  return call(arguments..., text, kTextBytes) == kSuccess ? text : "";
}

}  // namespace hindsight::nvml
