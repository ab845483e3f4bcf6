#pragma once

#include <memory>
#include <optional>
#include <string>

#include "converters/byte_stream.h"
#include "converters/importers/logs/stamp.h"

namespace hindsight::logs {

// A file to read: the input itself, or one inside an archive or a bundle.
struct Member {
  std::string path;  // Inside the input. Empty for the input itself.
  std::unique_ptr<ByteStream> bytes;
  uint32_t origin = 0;
  bool in_bundle = false;
  std::string host;
  TimeDefaults defaults;

  // The subject of a sentence about it.
  std::string called() const { return path.empty() ? "The file" : path; }
};

class Container {
 public:
  virtual ~Container() = default;

  // The next file's name, content and time. The one before can no longer be read.
  virtual std::optional<Member> next() = 0;

  // Whether the files ended where they should.
  virtual bool intact() const { return true; }
};

// Whether these first bytes are those of a tar or zip archive, or are compressed.
bool is_packed(std::string_view head);

// Undoes one layer, so that each is counted: what is compressed gives one member with an empty path. Headers,
// and content that is left unread, cost as much as what is read: they are taken from `allowance`, and the
// files end when it does.
std::unique_ptr<Container> unpack(std::string_view head, std::unique_ptr<ByteStream> bytes,
                                  uint64_t& allowance);

}  // namespace hindsight::logs
