#pragma once

#include "analyzer/analysis.h"
#include "analyzer/document.h"
#include "converters/inputs.h"

namespace hindsight {

// Warns of the first few, and counts the rest.
void warn_of(const std::vector<std::string>& problems);

// Throws Error if `input` is no file but `other` is one.
void refuse_if_swapped(const std::string& input, const std::string& other, const std::string& usage);

// Opens the paths, with "-" for standard input, and says which files in a folder are being passed over.
Inputs open_inputs(std::vector<std::string> paths, Logs logs = Logs::refuse);

// Reads with a progress bar. `inputs` must outlive the reader.
Reader reader_for(Inputs& inputs);

// What was lost or skipped, each naming its file.
std::vector<std::string> loss_messages(const std::vector<Origin>& origins);

// Adds those messages to a document in a format that travels without the warnings on standard error.
void add_losses(Document& document, const std::vector<Origin>& origins, const std::string& format);

// What an importer passes over, such as a table of an export. It matters to those who mean to keep only a
// copy.
enum class Omissions { ignore, tell };

// Reads with a progress bar, and warns of anything that was lost, once however often it reads.
Reader warning_reader_for(Inputs& inputs, Omissions omissions = Omissions::ignore);

}  // namespace hindsight
