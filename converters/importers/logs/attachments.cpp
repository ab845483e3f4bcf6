#include "converters/importers/logs/attachments.h"

#include <algorithm>
#include <deque>
#include <map>

#include "converters/text_stream.h"
#include "formats/hind/reader.h"

namespace hindsight::logs {
namespace {

bool is_bundle(const hind::Facts& facts) {
  return std::ranges::count(facts.environment(), "bundle", &hind::Setting::key) > 0;
}

class FilesInMemory final : public Container {
 public:
  // The place for the file's content.
  std::string& add(Member member) { return files_.emplace_back(std::move(member), "").second; }

  std::optional<Member> next() override {
    if (files_.empty()) return std::nullopt;
    Member member = std::move(files_.front().first);
    current_ = std::move(files_.front().second);
    files_.pop_front();
    member.bytes = stream_of(current_);
    return member;
  }

 private:
  std::deque<std::pair<Member, std::string>> files_;
  std::string current_;
};

}  // namespace

Attachments attachments_of(const File& capture, const std::function<uint32_t(uint32_t)>& origin_of,
                           std::shared_ptr<ExpansionBudget> budget) {
  Attachments attachments;
  auto files = std::make_unique<FilesInMemory>();
  std::map<uint32_t, hind::Run> runs;
  std::map<std::pair<uint32_t, std::string>, std::string*> contents;
  const std::unique_ptr<Source> source = read_capture(capture, {}, std::move(budget));
  Batch batch;
  while (const std::optional<Task> task = source->next()) {
    // An origin's first segment says whether it is a bundle, so a recording costs one segment's facts.
    const auto [run, is_new] = runs.try_emplace(task->origin);
    if (!is_new && !attachments.bundles.contains(task->origin)) continue;
    batch.clear();
    task->fill(batch);
    if (is_new && !is_bundle(batch.facts)) continue;
    attachments.bundles.insert(task->origin);
    run->second.MergeFrom(batch.facts.run());
    for (const hind::Attachment& piece : batch.facts.attachment()) {
      std::string*& content = contents[{task->origin, piece.name()}];
      if (content == nullptr) {
        content = &files->add({.path = piece.name(),
                               .origin = origin_of(task->origin),
                               .in_bundle = true,
                               .host = run->second.host(),
                               .defaults = {run->second.time_zero_ns() / 1'000'000'000}});
      }
      // Pieces come in order. One that is missing is reported as a gap by the capture's own reading.
      *content += piece.data();
    }
  }
  attachments.files = std::move(files);
  return attachments;
}

}  // namespace hindsight::logs
