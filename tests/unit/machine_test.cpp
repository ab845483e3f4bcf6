#include <gtest/gtest.h>

#include "collector/machine/fault_notes.h"

namespace hindsight::machine {
namespace {

constexpr int64_t kSecond = 1'000'000'000;
constexpr int64_t kProgram = 1 << 23;  // Above any real pid.

TEST(KernelLog, ReadsEachSpellingOfAFault) {
  const struct {
    const char* line;
    const char* pci_bus;
    int64_t xid, pid, instance;
    bool lost;
  } cases[] = {
      {"NVRM: Xid (0001:00): 6, PE0001", "0000:01:00.0", 6, -1, -1, false},
      {"NVRM: Xid (0001:00): 34", "0000:01:00.0", 34, -1, -1, false},
      {"NVRM: Xid (0000:01:00): 31, Ch 00000003", "0000:01:00.0", 31, -1, -1, false},
      {"NVRM: Xid (PCI:0000:9b:00): 13, pid=10635, Graphics Exception", "0000:9b:00.0", 13, 10635, -1, false},
      {"NVRM: Xid (PCI:0019:01:00): 79, pid='<unknown>', name=<unknown>, gone", "0019:01:00.0", 79, -1, -1,
       true},
      {"NVRM: Xid (PCI:0000:07:00 GPU-I:05 GPU-CI:00): 94, pid=7, Contained", "0000:07:00.0", 94, 7, 5,
       false},
      {"NVRM: GPU 0000:3B:00.0: GPU has fallen off the bus.", "0000:3b:00.0", -1, -1, -1, true},
      {"NVRM: The NVIDIA GPU 0000:b3:00.0 NVRM: (PCI ID: 10de:26b5) installed in this system has NVRM: "
       "fallen "
       "off the bus and is not responding to commands.",
       "0000:b3:00.0", -1, -1, -1, true}};
  for (const auto& it : cases) {
    const GpuFault fault = fault_in(it.line).value();
    EXPECT_EQ(std::tie(fault.pci_bus, fault.xid, fault.pid, fault.instance, fault.lost),
              std::tie(it.pci_bus, it.xid, it.pid, it.instance, it.lost))
        << it.line;
  }
  for (const char* line :
       {"r8169 0000:02:00.0: XID 541", "nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Link 32",
        "NVRM: Xid (", "NVRM: Xid (PCI:0000:01:00): x"})
    EXPECT_FALSE(fault_in(line)) << line;
}

hind::Device device(int64_t ordinal, const std::string& uuid, const std::string& mig_uuid = "") {
  hind::Device device;
  device.set_ordinal(ordinal);
  device.set_uuid(uuid);
  device.set_pci_bus("bus-" + uuid);
  if (!mig_uuid.empty()) device.set_mig_uuid(mig_uuid);
  return device;
}

// GPU 0 is "a". GPU 1 is "b", split into instances 5 and 6.
struct Faults {
  explicit Faults(bool whole_machine = false) : notes(whole_machine) {
    for (const auto& gpu : {device(0, "a"), device(1, "b"), device(2, "b", "b5"), device(3, "b", "b6")})
      notes.add_gpu(gpu);
    notes.set_instance(2, 5);
    notes.set_instance(3, 6);
  }

  void run_sees(hind::Device gpu, bool uses) {
    Batch batch;
    gpu.set_pid(kProgram);
    *batch.facts.add_device() = gpu;
    if (uses) batch.definitions.tracks.intern({.pid = kProgram, .device = gpu.ordinal()});
    notes.observe(batch);
  }

  // The ids of the notes that a fault adds, with "?" where they admit to doubt.
  std::string after(const GpuFault& fault) {
    hind::Facts facts;
    notes.add(fault, time);
    notes.write(facts, time += 10 * kSecond);
    std::string ids;
    for (const hind::Note& note : facts.note())
      ids += note.id() + (note.text().find("not known") != std::string::npos ? "?" : "");
    return ids;
  }

  FaultNotes notes;
  int64_t time = 0;
};

TEST(FaultNotes, TellsMigInstancesApart) {
  Faults faults;
  faults.run_sees(device(0, "b", "b5"), true);
  EXPECT_EQ(faults.after({.xid = 31, .instance = 6, .device = 1}), "xid-elsewhere");
  EXPECT_EQ(faults.after({.xid = 31, .instance = 5, .device = 1}), "xid");
  EXPECT_EQ(faults.after({.xid = 31, .instance = 5, .device = 1}), "");
  EXPECT_EQ(faults.after({.xid = 119, .device = 1}), "xid");
  EXPECT_EQ(faults.after({.lost = true, .device = 0}), "gpu-lost-elsewhere");
  EXPECT_EQ(faults.after({.pci_bus = "outside the container", .xid = 48}), "xid-elsewhere");
}

TEST(FaultNotes, DoubtsUntilTheRunHasShownItsGpu) {
  Faults faults;
  EXPECT_EQ(faults.after({.xid = 48, .device = 0}), "xid?");
  faults.run_sees(device(0, "a"), false);
  faults.run_sees(device(1, "b"), false);
  EXPECT_EQ(faults.after({.xid = 62, .device = 0}), "xid?");
  faults.run_sees(device(1, "b"), true);
  EXPECT_EQ(faults.after({.xid = 64, .device = 0}), "xid-elsewhere");
  EXPECT_EQ(faults.after({.xid = 64, .device = 1}), "xid");
}

TEST(FaultNotes, WithNoProgramEveryFaultCounts) {
  EXPECT_EQ(Faults(true).after({.xid = 31, .pid = 77, .device = 0}), "xid");
}

}  // namespace
}  // namespace hindsight::machine
