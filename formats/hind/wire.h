#pragma once

#include <google/protobuf/io/coded_stream.h>

#include <optional>
#include <string_view>

namespace hindsight {

// If a serialised message starts with this length-delimited field, removes it and gives its bytes, uncopied.
inline std::optional<std::string_view> take_field(std::string_view& message, uint32_t field_number) {
  constexpr uint32_t kLengthDelimited = 2;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  uint32_t size = 0;
  if (in.ReadTag() != (field_number << 3 | kLengthDelimited) || !in.ReadVarint32(&size)) return std::nullopt;
  const std::string_view rest = message.substr(in.CurrentPosition());
  if (size > rest.size()) return std::nullopt;
  message = rest.substr(size);
  return rest.substr(0, size);
}

}  // namespace hindsight
