#include "formats/definitions.h"

#include <array>

namespace hindsight {

void Definitions::clear() {
  text.clear();
  tracks.clear();
  launches.clear();
  transfers.clear();
  attributes.clear();
}

#define MEMBER(type, name) \
  Member<type, hind::type> { #name, &type::name, &hind::type::name, &hind::type::set_##name }

std::span<const Member<Track, hind::Track>> members_of(const Track&) {
  static constexpr std::array kMembers{
      MEMBER(Track, pid),    MEMBER(Track, tid),         MEMBER(Track, device), MEMBER(Track, context),
      MEMBER(Track, stream), MEMBER(Track, incarnation), MEMBER(Track, clock)};
  static_assert(kMembers.size() * sizeof(int64_t) == sizeof(Track));
  return kMembers;
}

std::span<const Member<Launch, hind::Launch>> members_of(const Launch&) {
  static constexpr std::array kMembers{MEMBER(Launch, grid_x),
                                       MEMBER(Launch, grid_y),
                                       MEMBER(Launch, grid_z),
                                       MEMBER(Launch, block_x),
                                       MEMBER(Launch, block_y),
                                       MEMBER(Launch, block_z),
                                       MEMBER(Launch, cluster_x),
                                       MEMBER(Launch, cluster_y),
                                       MEMBER(Launch, cluster_z),
                                       MEMBER(Launch, registers),
                                       MEMBER(Launch, shared_bytes),
                                       MEMBER(Launch, dynamic_shared_bytes),
                                       MEMBER(Launch, shared_config_bytes),
                                       MEMBER(Launch, carveout_percent),
                                       MEMBER(Launch, local_bytes),
                                       MEMBER(Launch, local_total_bytes),
                                       MEMBER(Launch, cache_config),
                                       MEMBER(Launch, launch_type),
                                       MEMBER(Launch, cluster_policy),
                                       MEMBER(Launch, shared_opt_in)};
  static_assert(kMembers.size() * sizeof(int64_t) == sizeof(Launch));
  return kMembers;
}

std::span<const Member<Transfer, hind::Transfer>> members_of(const Transfer&) {
  static constexpr std::array kMembers{MEMBER(Transfer, direction),          MEMBER(Transfer, source),
                                       MEMBER(Transfer, destination),        MEMBER(Transfer, source_device),
                                       MEMBER(Transfer, destination_device), MEMBER(Transfer, asynchronous)};
  static_assert(kMembers.size() * sizeof(int64_t) == sizeof(Transfer));
  return kMembers;
}

#undef MEMBER

}  // namespace hindsight
