#include "formats/hind/segment_encoder.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "formats/error.h"
#include "formats/hind/column_codec.h"
#include "formats/hind/definitions_codec.h"
#include "formats/hind/limits.h"
#include "formats/hind/marker.h"

namespace hindsight {
namespace {

constexpr int kCompressionLevel = 1;

// A track's events repeat its own patterns, so they compress better side by side.
std::vector<uint32_t> rows_by_track(const Events& table, size_t track_count) {
  std::vector<uint32_t> next_place(track_count + 1);
  for (size_t row = 0; row < table.rows; ++row) ++next_place[table.track[row] + 1];
  std::partial_sum(next_place.begin(), next_place.end(), next_place.begin());
  std::vector<uint32_t> rows(table.rows);
  for (uint32_t row = 0; row < table.rows; ++row) rows[next_place[table.track[row]]++] = row;
  return rows;
}

// A log's lines keep their order, which is all that ties a line with no time to its neighbours.
std::vector<uint32_t> rows_as_stored(const Batch& batch, Kind kind) {
  if (kind != hind::LOG) return rows_by_track(batch[kind], batch.definitions.tracks.size());
  std::vector<uint32_t> rows(batch[kind].rows);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

void set_time_bounds(const Events& table, hind::Part& part) {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = std::numeric_limits<int64_t>::min();
  for (size_t row = 0; row < table.rows; ++row) {
    first = std::min(first, table.start[row]);
    last = std::max(last, end_of(table.start[row], table.duration[row]));
  }
  part.set_first_ns(first);
  part.set_last_ns(last);
}

// Keeps its buffers from one segment to the next.
class Encoder {
 public:
  Encoder() {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  EncodedSegment encode(const Batch& batch) {
    segment_ = {};
    segment_.marker.set_role(hind::Marker::SEGMENT);
    segment_.marker.set_origin(batch.origin);
    add_definitions(batch);
    if (batch.facts.ByteSizeLong() > 0) add_facts(batch.facts);
    for (size_t kind = 0; kind < kKindCount; ++kind) {
      if (batch.tables[kind].rows > 0) add_table(batch, static_cast<Kind>(kind));
    }

    std::string_view frames = segment_.frames;
    for (hind::Part& part : *segment_.marker.mutable_part()) {
      part.set_checksum(hash_bytes(frames.substr(0, stored_bytes(part))));
      frames.remove_prefix(stored_bytes(part));
    }
    return std::move(segment_);
  }

 private:
  hind::Part& add_part(hind::Part::Content content) {
    hind::Part& part = *segment_.marker.add_part();
    part.set_content(content);
    return part;
  }

  void add_definitions(const Batch& batch) {
    hind::Capture capture;
    hind::Definitions& definitions = *capture.add_chunk()->mutable_definitions();
    definitions.set_origin(batch.origin);
    encode_definitions(batch.definitions, definitions);
    add_frame(capture, add_part(hind::Part::DEFINITIONS));
  }

  void add_facts(const hind::Facts& facts) {
    hind::Capture capture;
    *capture.add_chunk()->mutable_facts() = facts;
    add_frame(capture, add_part(hind::Part::FACTS));
  }

  void add_table(const Batch& batch, Kind kind) {
    const Events& table = batch[kind];
    if (table.rows > kMostRowsInTable) throw Error("a batch has more events than one segment can hold");
    hind::Part& part = add_part(hind::Part::TABLE);
    part.set_kind(kind);
    part.set_rows(table.rows);
    set_time_bounds(table, part);

    const std::vector<uint32_t> rows = rows_as_stored(batch, kind);
    for_each_column([&](Field field, auto column, auto) {
      // START is always stored: its length gives the row count to a reader without the markers.
      if ((table.*column).stored.empty() && field != hind::START) return;
      column_.Clear();
      column_.set_kind(kind);
      column_.set_field(field);
      encode_column(table.*column, rows, column_);
      part.add_field(field);
      add_frame(column_frame_, part);
    });
  }

  void add_frame(const hind::Capture& capture, hind::Part& part) {
    if (capture.ByteSizeLong() > kLargestChunkBytes) {
      throw Error("the names in one batch exceed 256 MiB, which is more than a capture can hold");
    }
    capture.SerializeToString(&serialized_);
    compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(serialized_.size())));
    const size_t size = ZSTD_compress2(context_.get(), compressed_.data(), compressed_.size(),
                                       serialized_.data(), serialized_.size());
    if (ZSTD_isError(size) != 0) throw Error(std::string("compression failed: ") + ZSTD_getErrorName(size));
    segment_.frames.append(compressed_, 0, size);
    part.add_frame_bytes(size);
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  hind::Capture column_frame_;
  hind::Column& column_ = *column_frame_.add_chunk()->mutable_column();
  std::string serialized_;
  std::string compressed_;
  EncodedSegment segment_;
};

}  // namespace

EncodedSegment encode_segment(const Batch& batch) {
  thread_local Encoder encoder;
  return encoder.encode(batch);
}

}  // namespace hindsight
