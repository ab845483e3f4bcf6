#include <algorithm>
#include <filesystem>
#include <map>

#include "tests/gpu/checks.h"

namespace hindsight {
namespace {

bool describes_cuda(const std::string& key) {
  return key.starts_with("library.") || key == "architecture" || key == "cupti_hash" ||
         key == "cupti_version" || key == "driver_version" || key == "cuda_driver_version" ||
         key == "cuda_runtime_version";
}

// The program's output and the kernel's messages could hold anything.
void remove_logs(Batch& batch) {
  const Events& logs = batch[hind::LOG];
  std::vector<bool> is_line(batch.definitions.text.size());
  for (size_t row = 0; row < logs.rows; ++row) is_line[logs.name[row]] = true;
  TextPool text;
  for (Id id = 1; id < is_line.size(); ++id)
    text.append(is_line[id] ? "removed " + std::to_string(id) : std::string(batch.definitions.text[id]));
  batch.definitions.text = std::move(text);
  batch[hind::LOG].clear();
}

// The same GPU gets the same stand-in, so that its telemetry still joins its kernels.
void rename_devices(hind::Facts& facts) {
  std::map<std::string, size_t> numbers;
  const auto stand_in = [&](const std::string& uuid) {
    const std::string number = std::to_string(numbers.try_emplace(uuid, numbers.size()).first->second);
    return "00000000-0000-0000-0000-" + std::string(12 - number.size(), '0') + number;
  };
  for (hind::Device& device : *facts.mutable_device()) {
    if (device.has_uuid()) device.set_uuid(stand_in(device.uuid()));
    if (device.has_mig_uuid()) device.set_mig_uuid(stand_in(device.mig_uuid()));
    device.clear_pci_bus();
  }
}

}  // namespace

void make_fixture(Batch& batch) {
  hind::Facts& facts = batch.facts;
  hind::Run& run = *facts.mutable_run();
  run.clear_host();
  run.clear_user();
  run.clear_directory();
  for (std::string& word : *run.mutable_command()) word = std::filesystem::path(word).filename();
  const auto remove_from = [](auto& list, auto unwanted) {
    list.erase(std::remove_if(list.begin(), list.end(), unwanted), list.end());
  };
  remove_from(*facts.mutable_environment(),
              [](const hind::Setting& it) { return !describes_cuda(it.key()); });
  remove_from(*facts.mutable_note(), [](const hind::Note& it) { return it.id() != "stall"; });
  for (hind::Gap& gap : *facts.mutable_gap()) {
    if (gap.text().find('/') != std::string::npos)
      gap.set_text("The text was removed, because it held a path.");
  }
  facts.clear_attachment();
  rename_devices(facts);
  remove_logs(batch);
}

}  // namespace hindsight
