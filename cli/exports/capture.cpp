#include "converters/exporters/capture.h"

#include "cli/exports/export.h"

namespace hindsight {
namespace {

Exported write_capture(const Export& job) {
  return write_through(*export_capture(job.destination.file(), job.inputs), job);
}

}  // namespace

const Exporter kCaptureExporter{.extension = "hind",
                                .description = "A capture: small, and quick to read",
                                .write = write_capture,
                                .logs = Logs::copy,
                                .look_over_with = "`hindsight info` and `hindsight logs`"};

}  // namespace hindsight
