#pragma once

#include <memory>
#include <span>
#include <string>

#include "formats/file.h"

namespace hindsight {

enum class Compression { none, gzip, zstd };

Compression compression_of(const File& file);

// A file's content from start to end, decompressed if need be.
class ByteStream {
 public:
  // The file must outlive the stream.
  static std::unique_ptr<ByteStream> open(const File& file);
  virtual ~ByteStream() = default;

  // Gives fewer bytes than asked for only when the content has ended or `problem` is set.
  virtual size_t read(std::span<char> into) = 0;

  virtual double progress() const = 0;

  enum class Problem { none, cut_short, damaged };

  // Why the content ended early. After damage, even the bytes already given may be wrong.
  Problem problem() const { return problem_; }

 protected:
  Problem problem_ = Problem::none;
};

}  // namespace hindsight
