// Copies a capture from the fake rig, labelled as simulated and without anything about the machine
// that it was made on: label-simulated INPUT OUTPUT DRIVER_VERSION

#include <cstdio>

#include "tests/support/whole_capture.h"

namespace hindsight {
namespace {

void relabel(hind::Facts& facts, const char* driver_version) {
  hind::Run& run = *facts.mutable_run();
  run.set_host("simulated");
  run.clear_user();
  run.clear_directory();
  run.clear_time_zero_ns();
  run.clear_command();
  run.add_command("simulated-training");
  for (hind::Process& process : *facts.mutable_process()) process.set_name(run.command(0));
  for (hind::Thread& thread : *facts.mutable_thread()) thread.set_name("main");
  facts.clear_clock_sample();
  facts.clear_note();

  hind::Facts machine;
  machine.mutable_environment()->Swap(facts.mutable_environment());
  for (const hind::Setting& setting : machine.environment()) {
    if (setting.key() == "cuda_driver_version") *facts.add_environment() = setting;
  }
  add_setting(facts, "driver_version", driver_version);
  add_note(facts, hind::Note::INFO, "simulated",
           "The GPU data and the driver version in this capture are simulated. No GPU ran this workload.");
}

void copy(const char* input_path, const char* output_path, const char* driver_version) {
  Batch whole = read_whole(input_path);
  relabel(whole.facts, driver_version);
  write_whole(whole, output_path);
}

}  // namespace
}  // namespace hindsight

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("Usage: label-simulated INPUT OUTPUT DRIVER_VERSION");
  hindsight::copy(argv[1], argv[2], argv[3]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
