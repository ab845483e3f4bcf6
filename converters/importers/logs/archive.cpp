#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "converters/importers/logs/member.h"

namespace hindsight::logs {
namespace {

using namespace std::string_view_literals;

bool has_at(std::string_view head, size_t at, std::string_view text) {
  return head.size() > at && head.substr(at).starts_with(text);
}

bool is_tar_or_zip(std::string_view head) {
  constexpr size_t kTarMagicAt = 257;
  return has_at(head, kTarMagicAt, "ustar\0"sv) || has_at(head, kTarMagicAt, "ustar  \0"sv) ||
         head.starts_with("PK\x03\x04"sv);
}

int filter_for(std::string_view head) {
  if (head.starts_with("\x1F\x8B\x08"sv)) return ARCHIVE_FILTER_GZIP;
  if (head.starts_with("\xFD\x37zXZ"sv)) return ARCHIVE_FILTER_XZ;
  if (head.starts_with("\x28\xB5\x2F\xFD"sv)) return ARCHIVE_FILTER_ZSTD;
  return head.starts_with("BZh") && has_at(head, 4, "1AY&SY") ? ARCHIVE_FILTER_BZIP2 : ARCHIVE_FILTER_NONE;
}

class EntryStream final : public ByteStream {
 public:
  explicit EntryStream(archive* reader) : reader_(reader) {}

  // By blocks, since archive_read_data loses what it has copied when it then meets a cut.
  size_t read(std::span<char> into) override {
    size_t got = 0;
    while (got < into.size() && (!block_.empty() || next_block())) {
      const size_t copied = block_.copy(into.data() + got, into.size() - got);
      block_.remove_prefix(copied);
      got += copied;
    }
    return got;
  }

  double progress() const override { return 0; }

 private:
  bool next_block() {
    if (ended_) return false;
    const void* data = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int result = archive_read_data_block(reader_, &data, &size, &offset);
    ended_ = result != ARCHIVE_OK;
    if (!ended_) block_ = {static_cast<const char*>(data), size};
    if (ended_ && result != ARCHIVE_EOF) problem_ = Problem::cut_short;
    return !ended_;
  }

  archive* reader_;
  std::string_view block_;
  bool ended_ = false;
};

class Archive final : public Container {
 public:
  Archive(int filter, std::unique_ptr<ByteStream> bytes, uint64_t& allowance)
      : bytes_(std::move(bytes)), allowance_(allowance) {
    if (filter == ARCHIVE_FILTER_NONE) {
      archive_read_support_format_tar(reader_.get());
      // A zip is read from its front, so that a cut one gives what it holds.
      archive_read_support_format_zip_streamable(reader_.get());
    } else {
      // Left to choose, libarchive would stack filters, and nothing could count what passes between them.
      archive_read_append_filter(reader_.get(), filter);
      archive_read_support_format_raw(reader_.get());
    }
    const auto read = [](archive*, void* self, const void** data) -> la_ssize_t {
      Archive& archive = *static_cast<Archive*>(self);
      *data = archive.buffer_.data();
      return static_cast<la_ssize_t>(archive.bytes_->read(archive.buffer_));
    };
    failed_ = archive_read_open(reader_.get(), this, nullptr, read, nullptr) != ARCHIVE_OK;
  }

  std::optional<Member> next() override {
    while (!failed_ && skip_content()) {
      archive_entry* entry = nullptr;
      const int64_t before = archive_filter_bytes(reader_.get(), 0);
      const int result = archive_read_next_header(reader_.get(), &entry);
      spend(archive_filter_bytes(reader_.get(), 0) - before);
      has_content_ = true;
      if (result == ARCHIVE_EOF) break;
      failed_ = result != ARCHIVE_OK && result != ARCHIVE_WARN;
      if (failed_ || archive_entry_filetype(entry) != AE_IFREG) continue;
      Member member{.bytes = std::make_unique<EntryStream>(reader_.get())};
      if (archive_format(reader_.get()) == ARCHIVE_FORMAT_RAW) return member;
      const char* path = archive_entry_pathname(entry);
      member.path = path == nullptr ? "(unreadable name)" : path;
      if (member.path.starts_with("./")) member.path.erase(0, 2);
      member.defaults.written_s = archive_entry_mtime(entry);
      return member;
    }
    return std::nullopt;
  }

  bool intact() const override { return !failed_ && bytes_->problem() == ByteStream::Problem::none; }

 private:
  void spend(uint64_t bytes) { allowance_ -= std::min(allowance_, bytes); }

  // False if the allowance has ended.
  bool skip_content() {
    while (has_content_ && allowance_ > 0) {
      const void* data = nullptr;
      size_t size = 0;
      la_int64_t offset = 0;
      has_content_ = archive_read_data_block(reader_.get(), &data, &size, &offset) == ARCHIVE_OK;
      spend(has_content_ ? size : 0);
    }
    return allowance_ > 0;
  }

  std::unique_ptr<ByteStream> bytes_;
  uint64_t& allowance_;
  std::string buffer_ = std::string(size_t{128} << 10, '\0');
  std::unique_ptr<archive, decltype(&archive_read_free)> reader_{archive_read_new(), archive_read_free};
  bool failed_ = false;
  bool has_content_ = false;
};

}  // namespace

bool is_packed(std::string_view head) {
  return is_tar_or_zip(head) || filter_for(head) != ARCHIVE_FILTER_NONE;
}

std::unique_ptr<Container> unpack(std::string_view head, std::unique_ptr<ByteStream> bytes,
                                  uint64_t& allowance) {
  return std::make_unique<Archive>(filter_for(head), std::move(bytes), allowance);
}

}  // namespace hindsight::logs
