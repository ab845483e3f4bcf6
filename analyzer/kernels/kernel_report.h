#pragma once

// The result of `hindsight kernel`.

#include <memory>

#include "analyzer/document.h"
#include "analyzer/kernels/kernel_findings.h"

namespace hindsight {

struct KernelRow {
  const KernelProfile* profile;
  int64_t launches;
  double mean_ns;
  double operations;
  double occupancy;
  double achieved_occupancy;
  double waves;
  std::string limited_by;
  Bound bound;
  bool rests_on_proxies;
  std::vector<std::string> findings;
};

struct KernelReport {
  std::vector<KernelProfile> profiles;
  double all_kernels_ns = 0;
  double library_ns = 0;
  bool replayed = false;
  bool other_vendor = false;
  std::vector<KernelRow> rows;          // One for each profile.
  std::vector<KernelFinding> findings;  // Those that people see come first.
  size_t notable_findings = 0;
  std::vector<const KernelRule*> unchecked;  // The input lacks what these need.
  std::unique_ptr<Explanation> chosen;
  std::vector<KernelFinding> chosen_findings;  // Of that configuration alone.
};

// With a pattern, only the kernels that match, and of those the one in `row` (from 1) is explained.
// Throws Error if there is no such kernel.
KernelReport make_kernel_report(const Reader& read, const std::string& pattern, size_t row);

// The document refers to `report`, which must outlive it.
Document kernel_document(const KernelReport& report);

}  // namespace hindsight
