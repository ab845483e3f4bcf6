// The facts are from NVIDIA's Xid catalogue as of October 2025, the Fabric Manager user guide 1.3, and the
// release notes of CUDA 13.1.

#include "analyzer/logs/tables/codes.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "analyzer/logs/log_rule.h"

namespace hindsight::logs {
namespace {

struct Codes {
  std::string_view numbers;
  FaultCode code;
};

constexpr auto kXids = std::to_array<Codes>({
    {"8", {"xid-restart", "the GPU stopped making progress"}},
    {"11 25 32", {"xid-restart", "the GPU was sent a command stream that is invalid or corrupt"}},
    {"13", {"xid-program", "a kernel or shader raised an exception"}},
    {"31", {"xid-program", "the GPU touched an address that is not mapped (a page fault)"}},
    {"37 38", {"xid-report", "the driver's firmware reported an error"}},
    {"39 40 41 70 71 72 75 76 77 85 126 127 128 129 130 131 132 133 134 135",
     {"xid-restart", "a copy engine raised an exception"}},
    {"43", {"xid-stopped", "a program's work was stopped after it faulted"}},
    {"44", {"xid-report", "the graphics engine faulted while switching contexts"}},
    {"45", {"xid-cleanup", "the driver cleared away a program's work"}},
    {"46 158", {"xid-reset", "the GPU timed out"}},
    {"48", {"xid-memory", "an uncorrectable double-bit ECC error in GPU memory"}},
    {"54", {"xid-power", "the board's auxiliary power is not connected"}},
    {"56", {"xid-display", "a display engine error"}},
    {"60 68 83 84 88 89 96 97 98", {"xid-restart", "a video engine raised an exception"}},
    {"47 65 73 142", {"xid-report", "a video encoder raised an exception"}},
    {"61", {"xid-report", "an internal microcontroller stopped at a breakpoint"}},
    {"62 169", {"xid-reset", "an internal microcontroller halted"}},
    {"63", {"xid-remap", "a row or page of GPU memory was marked to be replaced"}},
    {"64", {"xid-remap-failed", "a bad row or page of GPU memory could not be replaced"}},
    {"66 67", {"xid-report", "the driver made an illegal access"}},
    {"69", {"xid-restart", "the graphics engine rejected a command"}},
    {"74", {"xid-nvlink", "an NVLink error"}},
    {"78", {"xid-report", "a virtual GPU could not start"}},
    {"79", {"xid-lost", "the GPU fell off the bus"}},
    {"80", {"xid-restart", "data was corrupted on its way to the GPU"}},
    {"82 99 100 101 102 103 104 105", {"xid-restart", "a JPEG engine raised an exception"}},
    {"86 139", {"xid-restart", "an optical flow engine raised an exception"}},
    {"92", {"xid-wear", "a high rate of corrected single-bit errors in GPU memory"}},
    {"93", {"xid-wear", "the InfoROM has passed its limit of writes"}},
    {"94", {"xid-contained", "an uncorrectable GPU memory error, contained to one program"}},
    {"95", {"xid-memory", "an uncorrectable GPU memory error that was not contained"}},
    {"106 107", {"xid-notice", "a test message"}},
    {"109", {"xid-reset", "a context switch timed out"}},
    {"110", {"xid-reset", "a security fault"}},
    {"119", {"xid-gsp", "a timeout waiting for the GPU's system processor (GSP)"}},
    {"120", {"xid-gsp", "an error in the GPU's system processor (GSP)"}},
    {"121", {"xid-wear", "errors on the link between CPU and GPU (C2C)"}},
    {"136", {"xid-nvlink", "an NVLink could not be trained"}},
    {"137", {"xid-report", "an NVLink access was refused for lack of privilege"}},
    {"140", {"xid-memory", "an ECC error in GPU memory that was not recovered"}},
    {"141", {"xid-report", "an error in CUDA's fast path"}},
    {"143", {"xid-reset", "the GPU failed to initialise"}},
    {"144 145 146 147 148 149 150 155", {"xid-nvlink", "an NVLink error"}},
    {"151", {"xid-reset", "a confidential computing key could not be rotated"}},
    {"152 153", {"xid-report", "an error in the deep learning accelerator"}},
    {"154", {"xid-recovery", "the recovery that the GPU needs has changed"}},
    {"156", {"xid-remap", "a part of the GPU was marked to be retired"}},
    {"157 161", {"xid-wear", "a bad part of the GPU could not be retired"}},
    {"159", {"xid-report", "an error on the coherent link to the CPU"}},
    {"160", {"xid-remap", "a memory channel was marked to be retired"}},
    {"162 163", {"xid-notice", "power smoothing was switched on or off"}},
    {"164 165", {"xid-wear", "the power smoothing circuit is near or at the end of its life"}},
    {"166 170", {"xid-report", "an NVLink error in confidential computing mode"}},
    {"167", {"xid-reset", "a PCIe transaction timed out"}},
    {"168", {"xid-wear", "errors in a protected region have reduced the GPU's memory"}},
    {"171", {"xid-memory-part", "the uncorrectable error was in DRAM"}},
    {"172", {"xid-memory-part", "the uncorrectable error was in SRAM"}},
});

constexpr auto kSxids = std::to_array<Codes>({
    {"12028",
     {"sxid-non-fatal", "an outgoing request met a privilege error, which can stall that GPU's NVLink"}},
    {"19084", {"sxid-non-fatal", "a link's heartbeat timed out, which usually comes with a worse error"}},
    {"20001", {"sxid-non-fatal", "packets had to be sent again, which can slow the link"}},
    {"20012 22012", {"sxid-non-fatal", "a link's connection is broken, or one end shut down without notice"}},
    {"22013", {"sxid-harmless", "a link controller raised an interrupt that needs no action"}},
    {"20034", {"sxid-fatal", "an active link went down"}},
    {"11001 11009 12001 12002 12025 12026 12027 12032 15001 15006",
     {"sxid-fatal", "a port met invalid traffic or overflowed"}},
    {"11013 11018 11019 11020 12022 12024 12030 12031 15009 15010 15012 15013 19047 19048 19054 19056 19058 "
     "19060 19061 19063 19064 19066 19067 19069 19070 24004 24005 24006",
     {"sxid-fatal", "an uncorrectable ECC or parity error inside the switch"}},
    {"14017 24007", {"sxid-fatal", "a transaction timed out in the switch"}},
    {"12020 23001 23002 23003 23004 23005 23006 23007 23008 23009",
     {"sxid-fatal", "the switch's crossbar failed, which stops the whole fabric"}},
    {"22003 22011", {"sxid-fatal", "a link controller failed, which stops the whole fabric"}},
});

struct Release {
  std::string_view toolkit;
  std::string_view driver;  // The Linux driver that it came with.
};

constexpr auto kReleases = std::to_array<Release>({
    {"7.0", "346.46"},     {"7.5", "352.31"},     {"8.0", "367.48"},     {"9.0", "384.81"},
    {"9.1", "390.46"},     {"9.2", "396.26"},     {"10.0", "410.48"},    {"10.1", "418.39"},
    {"10.2", "440.33"},    {"11.0", "450.51.05"}, {"11.1", "455.23"},    {"11.2", "460.27.03"},
    {"11.3", "465.19.01"}, {"11.4", "470.42.01"}, {"11.5", "495.29.05"}, {"11.6", "510.39.01"},
    {"11.7", "515.43.04"}, {"11.8", "520.61.05"}, {"12.0", "525.60.13"}, {"12.1", "530.30.02"},
    {"12.2", "535.54.03"}, {"12.3", "545.23.06"}, {"12.4", "550.54.14"}, {"12.5", "555.42.02"},
    {"12.6", "560.28.03"}, {"12.8", "570.26"},    {"12.9", "575.51.03"}, {"13.0", "580.65.06"},
    {"13.1", "590.44.01"},
});

// From CUDA 11, any toolkit of a major version runs on these, except for its PTX and its newest calls.
constexpr auto kFloors = std::to_array<Release>({{"11", "450.80.02"}, {"12", "525.60.13"}, {"13", "580"}});

std::vector<int> numbers_of(std::string_view version) {
  std::vector<int> numbers;
  const char* const end = version.data() + version.size();
  for (const char* at = version.data(); at < end;)
    at = std::from_chars(at, end, numbers.emplace_back()).ptr + 1;
  return numbers;
}

std::string_view major_of(std::string_view version) { return version.substr(0, version.find('.')); }

std::optional<FaultCode> look_up(std::span<const Codes> table, int number) {
  const std::string text = std::to_string(number);
  const auto row = std::ranges::find_if(table, [&](const Codes& it) { return lists(it.numbers, text); });
  return row == table.end() ? std::nullopt : std::optional(row->code);
}

bool says_non_fatal(std::string_view fatality) {
  return fatality.starts_with('N') || fatality.starts_with('n');
}

std::string driver_text(std::string_view driver) {
  if (is_driver_beyond_table(driver))
    return fmt::format("Driver {} is newer than Hindsight's table, so its CUDA version is unknown.", driver);
  const auto newer = std::ranges::find_if(
      kReleases, [&](const Release& it) { return is_older(major_of(driver), major_of(it.driver)); });
  if (newer == kReleases.begin()) return fmt::format("Driver {} is from before CUDA 7.0.", driver);
  return fmt::format("Driver {} is made for CUDA up to {}.", driver,
                     kReleases.at(newer - kReleases.begin() - 1).toolkit);
}

std::string toolkit_text(std::string_view toolkit) {
  const auto* release = std::ranges::find(kReleases, toolkit, &Release::toolkit);
  if (release == kReleases.end())
    return fmt::format("CUDA {} is not in Hindsight's table, so the driver that it needs is unknown.",
                       toolkit);
  const auto* floor = std::ranges::find(kFloors, major_of(toolkit), &Release::toolkit);
  if (floor == kFloors.end() || !is_older(floor->driver, release->driver))
    return fmt::format("CUDA {} needs driver {}.", toolkit, release->driver);
  return fmt::format("CUDA {} needs driver {} to run at all, and {} for its PTX and newest calls.", toolkit,
                     floor->driver, release->driver);
}

}  // namespace

FaultCode xid_code(int number, std::string_view fatality) {
  FaultCode code = look_up(kXids, number).value_or(FaultCode{"xid-unknown"});
  if (code.rule == "xid-nvlink" && says_non_fatal(fatality)) code.rule = "xid-nvlink-non-fatal";
  return code;
}

FaultCode sxid_code(int number, std::string_view fatality) {
  FaultCode code =
      look_up(kSxids, number)
          .value_or(FaultCode{"sxid-non-fatal", "an unknown code, which is not in Hindsight's table"});
  if (fatality.empty()) return code;
  if (!says_non_fatal(fatality)) code.rule = "sxid-fatal";
  if (says_non_fatal(fatality) && code.rule == "sxid-fatal") code.rule = "sxid-non-fatal";
  return code;
}

bool is_older(std::string_view version, std::string_view than) {
  return numbers_of(version) < numbers_of(than);
}

std::string_view known_fix(int xid, std::string_view driver) {
  if (xid != 119 || major_of(driver) != "525" || !is_older(driver, "525.105.17")) return "";
  return "It predates 525.105.17, which fixed one known cause of Xid 119, so an upgrade may help.";
}

bool is_driver_beyond_table(std::string_view driver) {
  return is_older(major_of(kReleases.back().driver), major_of(driver));
}

std::string compatibility_text(std::string_view driver, std::string_view toolkit) {
  const std::string text = driver.empty() ? "" : driver_text(driver);
  return toolkit.empty() ? text : text + (text.empty() ? "" : " ") + toolkit_text(toolkit);
}

}  // namespace hindsight::logs
