#include "analyzer/kernels/kernel_report.h"
#include "cli/commands/commands.h"
#include "cli/output/output.h"
#include "cli/reading.h"
#include "formats/error.h"

namespace hindsight {

Action declare_kernel(Command& command) {
  struct Options {
    std::string input;
    std::string name;
    std::optional<size_t> row;
    OutputOptions output;
  };
  const auto options = std::make_shared<Options>();
  command.text("INPUT", options->input, "", "A capture, trace or counter report, or a folder of them");
  command.optional_text("NAME", options->name,
                        "Explain the kernel whose name contains this text or regular expression");
  command.count("--row", options->row, "Of the launch configurations that match, explain this one");
  declare_output_options(command, options->output);
  command.examples(
      "  hindsight kernel trace.json.gz\n"
      "  hindsight kernel run.hind layer_norm\n"
      "  hindsight kernel report.ncu-rep gemm --row 2");
  return [options] {
    if (options->row && options->name.empty()) throw Error("--row needs a kernel's NAME; '.' matches all.");
    refuse_if_swapped(options->input, options->name, "kernel INPUT NAME");
    Inputs inputs = open_inputs({options->input});
    const KernelReport report =
        make_kernel_report(warning_reader_for(inputs), options->name, options->row.value_or(1));
    print(kernel_document(report), options->output);
    return 0;
  };
}

}  // namespace hindsight
