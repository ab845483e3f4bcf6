#pragma once

#include <tsl/robin_map.h>

#include "collector/cupti_records.h"
#include "collector/launcher/in_flight.h"
#include "collector/launcher/spool_reader.h"
#include "collector/spool/gpu_area.h"

namespace hindsight::launcher {

inline constexpr std::string_view kUnsavedName = "(kernel whose name was not saved)";

// Reads what CUPTI holds and has not delivered, from a process's GPU area. The process may be
// running or dead, and may have overwritten any of it.
class HeldRecords {
 public:
  using Visit = std::function<void(std::string_view record, spool::StoredName name)>;

  explicit HeldRecords(const SpoolReader& spool);

  // The records in the buffers, then one without an end for each open call that they lack.
  void for_each(const Visit& visit);

  InFlight in_flight();

  // Whether a wait for the GPU has returned since CUPTI last wrote a record.
  bool has_unanswered_waits();

 private:
  struct Unmap {
    void operator()(const spool::GpuArea::Head* head) const;
  };

  bool open();
  void read_names();
  spool::StoredName name_of(std::string_view record) const;
  void for_each_in(std::string_view buffer, const Visit& visit) const;

  const SpoolReader& spool_;
  std::string path_;
  std::optional<File> file_;
  std::unique_ptr<const spool::GpuArea::Head, Unmap> head_;
  tsl::robin_map<uint64_t, spool::StoredName> names_;
  size_t names_read_ = 0;
};

}  // namespace hindsight::launcher
