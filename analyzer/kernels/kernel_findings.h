#pragma once

#include <string>
#include <vector>

#include "analyzer/analysis.h"
#include "analyzer/finding.h"
#include "analyzer/kernels/kernel_rules.h"

namespace hindsight {

// One rule's result for one kernel, over all its launch configurations.
struct KernelFinding {
  const KernelRule* rule;
  const KernelProfile* worst;  // The configuration with the most to gain, which `flaw` describes.
  Flaw flaw;
  int64_t configurations = 0;
  double gain_ns = 0;

  hind::Note::Severity severity() const {
    return flaw.is_hint || flaw.gain < 0.15 ? hind::Note::INFO : hind::Note::WARNING;
  }
  std::string title() const;
};

// Collects the flaws of one configuration after another.
class KernelFindings {
 public:
  // Gives the ids of the rules that fired.
  std::vector<std::string> add(const Explanation& kernel);

  // The largest gain first.
  std::vector<KernelFinding> finish();

 private:
  std::map<std::pair<std::string_view, const KernelRule*>, KernelFinding> findings_;
};

// How many kernels ran at once, on average, while any did. At least 1.
double kernel_overlap(const Analysis& analysis);

// Adds one finding for each of the few rules whose flaws matter to the time of the whole run.
void add_kernel_findings(const Analysis& analysis, ProfileSink& sink, std::vector<Finding>& findings);

}  // namespace hindsight
