#include "formats/hind/segment_decoder.h"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "formats/bounded_parse.h"
#include "formats/facts.h"
#include "formats/hind/column_codec.h"
#include "formats/hind/definitions_codec.h"
#include "formats/hind/limits.h"
#include "formats/hind/wire.h"
#include "formats/kinds.h"

namespace hindsight {
namespace {

constexpr uint64_t kLongestVarint = 10;

// Two bytes can stand for an entry of the facts, and several sinks keep a copy of each.
constexpr uint64_t kEntryBytes = 2048;

uint64_t entries_in(const hind::Facts& facts) {
  return uint64_t{0} + facts.run().command_size() + facts.environment_size() + facts.device_size() +
         facts.process_size() + facts.thread_size() + facts.gap_size() + facts.note_size() +
         facts.clock_sample_size() + facts.attachment_size();
}

bool ids_are_defined(const Events& table, const Definitions& definitions) {
  const auto all_below = [](const Column<Id>& column, size_t count) {
    Id largest = 0;
    for (const Id id : column.stored) largest = std::max(largest, id);
    return largest < count;
  };
  return all_below(table.name, definitions.text.size()) &&
         all_below(table.track, definitions.tracks.size()) &&
         all_below(table.launch, definitions.launches.size()) &&
         all_below(table.transfer, definitions.transfers.size()) &&
         all_below(table.attributes, definitions.attributes.size());
}

bool is_known(const hind::Part& part) {
  return part.has_content() && part.kind() < kKindCount &&
         std::ranges::all_of(part.field(), [](uint32_t field) { return field < hind::Field_ARRAYSIZE; });
}

std::string contents_of(const hind::Part& part) {
  if (part.content() == hind::Part::FACTS) return "details of the run";
  if (part.kind() >= kKindCount) return std::to_string(part.rows()) + " events";
  return std::to_string(part.rows()) + " " + kind_name(static_cast<Kind>(part.kind())) +
         (part.rows() == 1 ? " event" : " events");
}

// The serialised content of a Capture's one chunk, uncopied.
std::optional<std::string_view> content_of(std::string_view capture, int field_number) {
  const std::optional<std::string_view> chunk = take_field(capture, hind::Capture::kChunkFieldNumber);
  if (!chunk) return std::nullopt;
  std::string_view fields = *chunk;
  return take_field(fields, field_number);
}

// Keeps its buffers from one segment to the next.
class Decoder {
 public:
  void decode(const File& file, uint64_t file_end, const PlacedMarker& segment, const Needs& needs,
              Batch& batch, ExpansionBudget* budget) {
    budget_ = budget;
    uint64_t total = 0;
    for (const hind::Part& part : segment.marker.part()) total += stored_bytes(part);
    const size_t wanted =
        std::min({total, uint64_t{kLargestSegmentBytes}, file_end - std::min(file_end, segment.end)});
    stored_.resize(std::max(stored_.size(), wanted));
    std::string_view rest(stored_.data(), file.read_at(segment.end, std::span(stored_.data(), wanted)));
    const bool cut_short = rest.size() < total;

    const bool wants_tables = std::ranges::any_of(segment.marker.part(), [&](const hind::Part& part) {
      return part.content() == hind::Part::TABLE && part.kind() < kKindCount &&
             needs.has(static_cast<Kind>(part.kind()));
    });
    bool defined = false;
    may_expand_ = kLargestSegmentBytes;
    for (const hind::Part& part : segment.marker.part()) {
      const std::string_view frames = rest.substr(0, stored_bytes(part));
      rest.remove_prefix(frames.size());
      bool intact = frames.size() == stored_bytes(part) && hash_bytes(frames) == part.checksum();
      if (!is_known(part)) note_newer_data(batch);
      if (!part.has_content()) continue;

      if (part.content() == hind::Part::DEFINITIONS) {
        defined = intact && (!wants_tables || read_definitions(frames, batch));
        continue;
      }
      intact =
          intact && (part.content() == hind::Part::FACTS ? read_facts(frames, batch)
                                                         : defined && read_table(frames, part, needs, batch));
      if (!intact) report_lost(part, segment, cut_short, batch);
    }
  }

 private:
  static void note_newer_data(Batch& batch) {
    add_note(
        batch.facts, hind::Note::WARNING, "newer-data",
        "The capture holds data of a kind that this version of Hindsight does not know, which was skipped.",
        "Upgrade Hindsight to see all of it.");
  }

  static void report_lost(const hind::Part& part, const PlacedMarker& segment, bool cut_short, Batch& batch) {
    hind::Gap& gap =
        add_gap(batch.facts, cut_short ? hind::Gap::CUT_SHORT : hind::Gap::DAMAGED,
                "Lost " + contents_of(part) + ": the segment at byte " + std::to_string(segment.begin) +
                    (cut_short ? " is cut short." : " is damaged."),
                part.rows());
    if (part.has_first_ns()) gap.set_start_ns(part.first_ns());
    if (part.has_last_ns()) gap.set_end_ns(part.last_ns());
  }

  // What a column needs for its rows is paid for as events.
  std::optional<std::string_view> expand(std::string_view frame, int field_number, uint64_t rows = 0) {
    const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > std::min(kLargestChunkBytes, may_expand_)) return std::nullopt;
    may_expand_ -= size;
    if (budget_ != nullptr) budget_->spend_bytes(size - std::min(size, kLongestVarint * rows));
    expanded_.resize(std::max<size_t>(expanded_.size(), size));
    if (ZSTD_decompressDCtx(context_.get(), expanded_.data(), size, frame.data(), frame.size()) != size)
      return std::nullopt;
    return content_of({expanded_.data(), size}, field_number);
  }

  bool read_definitions(std::string_view frame, Batch& batch) {
    const std::optional<std::string_view> content = expand(frame, hind::Chunk::kDefinitionsFieldNumber);
    return content && decode_definitions(*content, batch.definitions);
  }

  bool read_facts(std::string_view frame, Batch& batch) {
    hind::Facts facts;
    const std::optional<std::string_view> content = expand(frame, hind::Chunk::kFactsFieldNumber);
    if (!content || !bounded_parse(*content, facts)) return false;
    if (budget_ != nullptr) budget_->spend_bytes(kEntryBytes * entries_in(facts));
    concatenate_facts(batch.facts, facts);
    return true;
  }

  bool read_table(std::string_view frames, const hind::Part& part, const Needs& needs, Batch& batch) {
    if (part.kind() >= kKindCount || !needs.has(static_cast<Kind>(part.kind()))) return true;
    const auto kind = static_cast<Kind>(part.kind());
    Events& table = batch[kind];
    if (table.rows > 0 || part.rows() > kMostRowsInTable || part.field_size() != part.frame_bytes_size() ||
        std::ranges::count(part.field(), hind::START) != 1) {
      return false;
    }

    if (budget_ != nullptr) budget_->spend_events(part.rows());
    table.rows = part.rows();
    bool intact = true;
    for (int index = 0; index < part.field_size(); ++index) {
      const std::string_view frame = frames.substr(0, part.frame_bytes(index));
      frames.remove_prefix(frame.size());
      for_each_column([&](Field field, auto column, auto) {
        if (static_cast<uint32_t>(field) != part.field(index) || !needs.has(kind, field)) return;
        const std::optional<std::string_view> content =
            expand(frame, hind::Chunk::kColumnFieldNumber, table.rows);
        intact = intact && content && decode_column(*content, table.rows, table.*column) &&
                 (field != hind::START || table.start.stored.size() == table.rows);
      });
    }
    if (intact && ids_are_defined(table, batch.definitions)) return true;
    table.clear();
    return false;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string stored_;
  std::string expanded_;
  ExpansionBudget* budget_ = nullptr;
  size_t may_expand_ = 0;  // How many more bytes this segment's frames may give.
};

}  // namespace

void decode_segment(const File& file, const PlacedMarker& segment, const Needs& needs, Batch& into,
                    uint64_t file_end, ExpansionBudget* budget) {
  thread_local Decoder decoder;
  decoder.decode(file, std::min(file_end, file.size()), segment, needs, into, budget);
}

}  // namespace hindsight
