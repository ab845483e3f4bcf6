#include "cli/exports/export.h"

#include <set>

#include "analyzer/units.h"
#include "formats/totals.h"

namespace hindsight {

Exported write_through(FileSink& sink, const Export& job) {
  OriginSink origins(OriginSink::Depth::facts_only);
  job.read(origins, {&sink});
  return sink.finish();
}

void leave_out(Exported& exported, std::string_view before, int64_t count, std::string_view noun,
               std::string_view after) {
  if (count > 0) exported.left_out.push_back(std::string(before).append(counted(count, noun)).append(after));
}

Attached attached_to(const std::vector<Origin>& origins) {
  Attached attached;
  for (const Origin& origin : origins) {
    std::set<std::string_view> names;
    for (const hind::Attachment& piece : origin.facts.attachment()) names.insert(piece.name());
    attached.totals += static_cast<int64_t>(names.erase(kTotalsAttachment));
    attached.files += std::ssize(names);
  }
  return attached;
}

}  // namespace hindsight
