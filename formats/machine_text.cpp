#include "formats/machine_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

namespace hindsight::machine {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find_first_of(separators, begin), text.size());
    if (end > begin) pieces.emplace_back(text.substr(begin, end - begin));
  }
  return pieces;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  const std::vector<std::string_view> pieces = pieces_of(text, separators);
  return {pieces.begin(), pieces.end()};
}

std::string joined(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

std::string field_in(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at > 0 && text[at - 1] != '\n') continue;
    std::string_view rest = text.substr(at + key.size());
    rest = trimmed(rest.substr(0, rest.find('\n')));
    if (!rest.starts_with(':') && !rest.starts_with('=')) continue;
    rest = trimmed(rest.substr(1));
    if (rest.size() >= 2 && rest.front() == '"' && rest.back() == '"') rest = rest.substr(1, rest.size() - 2);
    return std::string(rest);
  }
  return {};
}

std::optional<int64_t> leading_number(std::string_view text, int base) {
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number, base).ec != std::errc()) return {};
  return number;
}

std::optional<int64_t> memory_field(std::string_view meminfo, std::string_view key) {
  const auto kibibytes = leading_number(field_in(meminfo, key));
  int64_t bytes = 0;
  if (!kibibytes || __builtin_mul_overflow(*kibibytes, 1024, &bytes)) return {};
  return bytes;
}

std::string pci_address(std::string_view text) {
  std::vector<std::string_view> parts = pieces_of(text, ":.");
  if (parts.size() == 3 && text.find('.') != std::string_view::npos) parts.insert(parts.begin(), "0");
  if (parts.size() < 2 || parts.size() > 4) return {};
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  std::array<unsigned, 4> numbers{};
  for (size_t at = 0; at < parts.size(); ++at) {
    const auto number = leading_number(parts[at], 16);
    if (!number) return {};
    numbers[at] = static_cast<unsigned>(*number);
  }
  std::array<char, 40> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.%x", numbers[0], numbers[1], numbers[2],
                numbers[3]);
  return address.data();
}

std::string bare_uuid(std::string_view text) {
  constexpr size_t kUuidLength = 36;
  if (text.starts_with("GPU-") || text.starts_with("MIG-")) text.remove_prefix(4);
  std::string uuid(text);
  std::ranges::transform(uuid, uuid.begin(), [](unsigned char c) { return std::tolower(c); });
  return uuid.size() == kUuidLength && uuid.find_first_not_of("0123456789abcdef-") == std::string::npos ? uuid
                                                                                                        : "";
}

// The open and the proprietary module word the line differently.
std::optional<KernelModule> kernel_module_in(std::string_view text) {
  const std::string line = field_in(text, "NVRM version");
  for (const std::string& word : split(line, " \t")) {
    if (word.find_first_not_of("0123456789.") != std::string::npos || word.find('.') == std::string::npos)
      continue;
    return KernelModule{word, line.find("Open Kernel Module") != std::string::npos ? "open" : "proprietary"};
  }
  return std::nullopt;
}

std::map<std::string, std::string> module_parameters_in(std::string_view text) {
  std::map<std::string, std::string> parameters;
  for (const std::string& line : split(text, "\n")) {
    const std::string name = line.substr(0, line.find(':'));
    if (!name.empty()) parameters[name] = field_in(line, name);
  }
  return parameters;
}

ListedGpu listed_gpu(std::string_view address, std::string_view text) {
  // A GPU that has not been started shows question marks.
  const auto known = [&](std::string_view key) {
    const std::string value = field_in(text, key);
    return value.find('?') != std::string::npos || value == "N/A" || value == "Unknown" ? "" : value;
  };
  return {pci_address(address), known("Model"), bare_uuid(known("GPU UUID")), known("Video BIOS"),
          known("GPU Firmware")};
}

std::string summarise(ByGpu values, size_t expected) {
  std::erase_if(values, [](const auto& entry) { return entry.second.empty(); });
  std::vector<std::string> runs;
  for (auto first = values.begin(); first != values.end();) {
    auto last = first;
    for (auto next = std::next(last);
         next != values.end() && next->first == last->first + 1 && next->second == first->second; ++next)
      last = next;
    if (static_cast<size_t>(last->first - first->first + 1) == expected) return first->second;
    runs.push_back(std::to_string(first->first) + (first == last ? "" : "-" + std::to_string(last->first)) +
                   ": " + first->second);
    first = std::next(last);
  }
  return joined(runs, "; ");
}

bool concerns_gpu_software(std::string_view line) {
  static constexpr std::array kSigns{
      "nvidia", "nouveau",     "cuda",      "cudnn",  "cublas",   "cupti",
      "nccl",   "nvinfer",     "tensorrt",  "nsight", "libnvsdm", "datacenter-gpu-manager",
      "gdrdrv", "nv_peer_mem", "torch",     "triton", "jax",      "tensorflow",
      "cupy",   "vllm",        "flash_attn"};
  return std::ranges::any_of(kSigns,
                             [&](const char* sign) { return line.find(sign) != std::string_view::npos; });
}

}  // namespace hindsight::machine
