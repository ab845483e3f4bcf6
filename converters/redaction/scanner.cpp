#include "converters/redaction/scanner.h"

#include <re2/re2.h>

#include <array>
#include <bitset>
#include <deque>
#include <span>

#include "converters/redaction/contexts.h"
#include "converters/redaction/paths.h"
#include "converters/redaction/pseudonyms.h"

namespace hindsight::redaction {
namespace {

bool is_public_site(std::string_view host) {
  static const WordSet kSites(
      "nvidia.com nvcr.io pytorch.org github.com kernel.org ubuntu.com debian.org x.org python.org "
      "redhat.com freedesktop.org microsoft.com w3.org tensorflow.org gnu.org huggingface.co launchpad.net "
      "example.invalid torch.io");
  const size_t last = host.rfind('.');
  return last != std::string_view::npos && kSites.has(host.substr(host.rfind('.', last - 1) + 1));
}

bool identifies(Sort sort, std::string_view word) {
  constexpr size_t kShortestSerial = 6;
  if (is_pseudonym(sort, word)) return false;
  if (sort == Sort::serial)
    return word.size() >= kShortestSerial && word.find_first_not_of("0x:-") != std::string_view::npos;
  if (sort == Sort::email)
    return !word.ends_with(".service") && !word.ends_with(".slice") && word != "linux-bugs@nvidia.com";
  if (sort == Sort::mac || sort == Sort::uuid) return true;
  return is_own_name(sort, word) && !is_public_site(word);
}

// A job is often named for what it does or where it runs, and a diagnosis needs those words elsewhere.
bool is_generic_job(std::string_view name) {
  static const WordSet kGeneric(
      "bash sh wrap batch extern sbatch srun interactive job jobs pod app normal standard regular short long "
      "high "
      "low shared general preempt gpus train training trainer eval inference run step launch launcher "
      "pytorch "
      "tensorflow jax jupyter notebook monitoring gpu-operator podman containerd lxc oci pause init sidecar "
      "std "
      "at c10 aten cub thrust cutlass triton data copy memcpy sync stream event graph power clock clocks "
      "allreduce all_reduce gemm timeout watchdog profile benchmark");
  static const RE2 kPublic(
      R"((nvidia|kube|dcgm|nccl)[_-].*|([abhlptv]|g[bh]|mi|rtx)\d{1,4}[gsx]?([_-]\d+gb?)?)");
  const std::string lower = lowered(name);
  return kGeneric.has(lower) || RE2::FullMatch(lower, kPublic);
}

struct Compiled : Context {
  explicit Compiled(const Context& context) : Context(context), expression(pattern, RE2::Latin1) {
    for (size_t begin = 0, end = 0; begin < hint.size(); begin = end + 1) {
      end = std::min(hint.find('|', begin), hint.size());
      hints.push_back(hint.substr(begin, end - begin));
    }
  }

  std::vector<std::string_view> hints;
  RE2 expression;
};

void find_by(const Compiled& context, std::string_view lower, Spans& spans) {
  const RE2& pattern = context.expression;
  std::array<re2::StringPiece, 4> found;
  const int count = 1 + pattern.NumberOfCapturingGroups();
  for (size_t from = 0; pattern.Match({lower.data(), lower.size()}, from, lower.size(), RE2::UNANCHORED,
                                      found.data(), count);) {
    for (const re2::StringPiece& group : std::span(found).subspan(1, count - 1)) {
      if (group.empty()) continue;
      const size_t begin = group.data() - lower.data();
      from = begin + group.size();
      const Span span{begin, from, context.sort, context.recurs};
      if (identifies(span.sort, span.in(lower))) {
        spans.push_back(span);
      } else if (context.is_field && is_host_to_replace(span.in(lower))) {
        spans.push_back({begin, from, Sort::host});
      }
    }
  }
}

// Rules out most hints without a search for each.
class BytePairs {
 public:
  explicit BytePairs(std::string_view text) {
    for (size_t at = 1; at < text.size(); ++at) present_.set(slot(text, at));
  }

  bool may_hold(std::string_view word) const {
    for (size_t at = 1; at < word.size(); ++at) {
      if (!present_[slot(word, at)]) return false;
    }
    return true;
  }

 private:
  static size_t slot(std::string_view text, size_t at) {
    return (text[at - 1] & 63U) << 6 | (text[at] & 63U);
  }

  std::bitset<4096> present_;
};

bool has_dotted_word(std::string_view lower) {
  for (size_t at = 0; (at = lower.find('.', at + 1)) != std::string_view::npos;) {
    if (is_lower(char_at(lower, at + 1))) return true;
  }
  return false;
}

}  // namespace

bool is_generic_name(std::string_view name) {
  static const WordSet kGeneric(
      "root admin administrator user users guest nobody public default system local localhost "
      "localhost.localdomain "
      "ubuntu debian centos fedora linux ec2-user buildd builder mockbuild runner jovyan syslog gdm sddm "
      "lightdm "
      "nvidia nvidia-persistenced nvrm nvml nvlink nccl cuda gpu cpu xid pci pcie bus kernel driver device "
      "memory host "
      "vm node server client worker master main compute login desktop test dev prod build docker all any "
      "none "
      "null unknown "
      "true false yes no on off n na not the error err warning warn info debug notice fatal critical trace "
      "stdout stderr "
      "failed fail pass active enabled disabled version name rank python torch");
  // Launchers begin lines with these, as others do with a host.
  static const RE2 kRank(R"((?:rank|default)\d+)");
  const std::string lower = lowered(name);
  return name.size() < 2 || kGeneric.has(lower) || RE2::FullMatch(lower, kRank);
}

bool is_own_name(Sort sort, std::string_view name) {
  return std::ranges::any_of(name, is_letter) && !is_generic_name(name) && !is_pseudonym(sort, name) &&
         !(sort == Sort::job && is_generic_job(name));
}

bool is_host_to_replace(std::string_view name) {
  // These stand where a host could, and name none.
  static const WordSet kNoHost(
      "localhost localhost.localdomain none null unknown n/a true false version kernel error err warning "
      "warn "
      "info debug notice fatal critical trace stdout stderr");
  return std::ranges::any_of(name, is_letter) && !kNoHost.has(lowered(name)) &&
         !is_pseudonym(Sort::host, name);
}

Spans scan(std::string_view line) {
  static const std::deque<Compiled> kAll = [] {
    std::deque<Compiled> all;
    for (const Context& context : kContexts) all.emplace_back(context);
    for (const Context& context : kJobContexts) all.emplace_back(context);
    return all;
  }();
  static const Compiled kCompiledDomain(kDomain);
  Spans spans;
  find_addresses(line, spans);
  std::erase_if(spans, [&](const Span& span) { return is_pseudonym(span.sort, span.in(line)); });
  find_paths(line, spans);
  const std::string lower = lowered(line);
  const BytePairs pairs(lower);
  const auto holds = [&](std::string_view hint) {
    return pairs.may_hold(hint) && lower.find(hint) != std::string::npos;
  };
  for (const Compiled& it : kAll) {
    if (std::ranges::any_of(it.hints, holds)) find_by(it, lower, spans);
  }
  if (has_dotted_word(lower)) find_by(kCompiledDomain, lower, spans);
  return spans;
}

}  // namespace hindsight::redaction
