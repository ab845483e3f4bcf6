#pragma once

// The interned things that events refer to. capture.proto documents each field.

#include <cstdint>
#include <span>

#include "formats/capture.pb.h"
#include "formats/pool.h"

namespace hindsight {

// A value that the source did not record. It is never shown as a number.
inline constexpr int64_t kMissing = -1;

struct Track {
  int64_t pid = kMissing;
  int64_t tid = kMissing;
  int64_t device = kMissing;
  int64_t context = kMissing;
  int64_t stream = kMissing;
  int64_t incarnation = kMissing;
  int64_t clock = kMissing;

  bool operator==(const Track&) const = default;
};

struct Launch {
  int64_t grid_x = kMissing;
  int64_t grid_y = kMissing;
  int64_t grid_z = kMissing;
  int64_t block_x = kMissing;
  int64_t block_y = kMissing;
  int64_t block_z = kMissing;
  int64_t cluster_x = kMissing;
  int64_t cluster_y = kMissing;
  int64_t cluster_z = kMissing;
  int64_t registers = kMissing;
  int64_t shared_bytes = kMissing;
  int64_t dynamic_shared_bytes = kMissing;
  int64_t shared_config_bytes = kMissing;
  int64_t carveout_percent = kMissing;
  int64_t local_bytes = kMissing;
  int64_t local_total_bytes = kMissing;
  int64_t cache_config = kMissing;
  int64_t launch_type = kMissing;
  int64_t cluster_policy = kMissing;
  int64_t shared_opt_in = kMissing;

  bool operator==(const Launch&) const = default;
};

struct Transfer {
  int64_t direction = kMissing;
  int64_t source = kMissing;
  int64_t destination = kMissing;
  int64_t source_device = kMissing;
  int64_t destination_device = kMissing;
  int64_t asynchronous = kMissing;

  bool operator==(const Transfer&) const = default;
};

// A key and its value, both in the text pool.
struct Attribute {
  Id key = 0;
  Id value = 0;
};

struct Definitions {
  TextPool text;
  Pool<Track> tracks;
  Pool<Launch> launches;
  Pool<Transfer> transfers;
  ListPool<Attribute> attributes;

  void clear();
};

// Ties a member of one of the structs above to its name and its field in the schema.
template <class Plain, class Message>
struct Member {
  const char* name;
  int64_t Plain::*value;
  int64_t (Message::*get)() const;
  void (Message::*set)(int64_t);
};

std::span<const Member<Track, hind::Track>> members_of(const Track&);
std::span<const Member<Launch, hind::Launch>> members_of(const Launch&);
std::span<const Member<Transfer, hind::Transfer>> members_of(const Transfer&);

}  // namespace hindsight
