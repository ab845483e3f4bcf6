#pragma once

// The spool is a file for each recorded process, mapped by that process and by the launcher. A
// record is safe from the death of the process as soon as it is committed.
//
// A writer takes a free chunk, appends records to it and seals it. The launcher reads chunks in the
// order they were taken, including those still being filled, and frees a sealed one once its events are
// in the capture. So whatever a killed launcher had not written is still here.
//
// The launcher locks the folder and each writer locks its spool, with flock, for as long as they live.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace hindsight::spool {

// How the launcher instructs the injected library.
inline constexpr char kDirectoryVariable[] = "HINDSIGHT_SPOOL";
inline constexpr char kCuptiVariable[] = "HINDSIGHT_CUPTI";  // Set by the user: the only CUPTI to try.
inline constexpr char kCuptiCandidatesVariable[] = "HINDSIGHT_CUPTI_CANDIDATES";  // Separated by colons.
inline constexpr char kGraphsVariable[] = "HINDSIGHT_GRAPHS";                     // "nodes" or "whole".

// A spool takes its suffix once it is ready. A process that cannot make one leaves an empty file
// called PID-ERRNO-UNIQUE.failed.
inline constexpr char kReadySuffix[] = ".spool";
inline constexpr char kOutputSuffix[] = ".lines";  // The spool of an output relay.
inline constexpr char kFailedSuffix[] = ".failed";

inline constexpr uint64_t kMagic = 0x02'4c'4f'4f'50'53'53'48;  // "HSSPOOL" and the layout's version.
inline constexpr size_t kChunkBytes = size_t{32} << 10;
inline constexpr size_t kChunkCount = 1024;
inline constexpr size_t kNameBytes = size_t{8} << 20;
inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kChunksPerWord = 64;

enum class Loss : uint8_t { kEvent, kEnd, kDetail, kTextTail, kInCupti, kUnreadableBuffer, kCount };
inline constexpr size_t kLossCount = static_cast<size_t>(Loss::kCount);

enum class GpuState : uint32_t { kUnused, kUnavailable, kTracing, kFlushed };

struct Identity {
  uint64_t magic;
  int64_t created_ns;  // CLOCK_MONOTONIC. Orders the programs that one pid runs.
  int64_t pid;
  int64_t parent_pid;
  int64_t rank;  // Negative if unknown.
  std::array<char, 256> name;
};

struct alignas(kCacheLine) ChunkState {
  std::atomic<uint64_t> sequence;   // 0 until a writer has taken the chunk.
  std::atomic<uint32_t> committed;  // Bytes of whole records.
  std::atomic<uint32_t> sealed;
};

// All zeros, as a new file is, means that every chunk is free.
struct Layout {
  Identity identity;
  std::atomic<GpuState> gpu_state;
  std::atomic<int64_t> cupti_clock_offset_ns;  // Added to CUPTI's times to give CLOCK_REALTIME.
  std::atomic<uint32_t> abandoned;             // The launcher has stopped reading.
  std::array<std::atomic<uint64_t>, kLossCount> losses;
  std::atomic<int64_t>
      first_drop_ns;  // When records were dropped. The launcher zeroes the first on reading it.
  std::atomic<int64_t> last_drop_ns;

  alignas(kCacheLine) std::atomic<uint64_t> last_sequence;
  std::array<std::atomic<uint64_t>, kChunkCount / kChunksPerWord> taken;  // A bit for each chunk.
  std::array<ChunkState, kChunkCount> states;

  alignas(4096) std::array<std::array<char, kChunkBytes>, kChunkCount> chunks;
  std::array<char, kNameBytes> names;  // Kernel and API names. Only ever appended to.
};

static_assert(std::atomic<uint64_t>::is_always_lock_free, "two processes share these atomics");

}  // namespace hindsight::spool
