#include "analyzer/inventory.h"

#include <re2/re2.h>

#include <set>

#include "analyzer/environment.h"
#include "analyzer/origin_table.h"
#include "analyzer/units.h"
#include "formats/attachments.h"
#include "formats/kinds.h"

namespace hindsight {
namespace {

using Values = std::set<std::string>;

// Finds users' folders in event text, such as the call stacks of a PyTorch trace.
class HomeFolderSink final : public Sink {
 public:
  Values folders;

  Needs needs() const override { return Needs::everything(); }

  Commit consume(const Batch& batch) override {
    Values found;
    for (Id id = 1; id < batch.definitions.text.size(); ++id) {
      const std::string_view text = batch.definitions.text[id];
      if (text.find("home") == std::string_view::npos && text.find("Users") == std::string_view::npos)
        continue;
      re2::StringPiece rest(text.data(), text.size());
      for (std::string folder; RE2::FindAndConsume(&rest, pattern_, &folder);) found.insert(folder);
    }
    return [this, found = std::move(found)] { folders.insert(found.begin(), found.end()); };
  }

 private:
  RE2 pattern_{R"(([/\\](?:home|Users)[/\\]+[\w.@-]+))", RE2::Latin1};
};

void add_facts(const Values& home_folders, Inventory& inventory) {
  std::vector<std::pair<std::string, std::vector<std::string>>> found;
  const auto add = [&](const std::string& what, const std::string& value) {
    if (value.empty()) return;
    auto entry = std::ranges::find(found, what, &decltype(found)::value_type::first);
    if (entry == found.end()) entry = found.insert(entry, {what, {}});
    entry->second.push_back(value);
  };
  for (const Origin& origin : inventory.analysis.origins) {
    const hind::Facts& facts = origin.facts;
    add("host names", facts.run().host());
    add("user names", facts.run().user());
    add("command lines", command_text(facts.run()));
    add("working folders", facts.run().directory());
    for (const hind::Device& device : facts.device()) add("GPU UUIDs", device.uuid());
    for (const hind::Process& process : facts.process()) add("process names", process.name());
    int64_t counter_files = 0;
    for (const hind::Attachment& attachment : facts.attachment()) {
      if (is_raw_counters(attachment)) {
        ++counter_files;
      } else {
        add("attached files", attachment.name());
      }
    }
    if (counter_files > 0) add("attached files", counted(counter_files, "file") + " of raw counters");
    for (const hind::Setting& setting : facts.environment()) {
      if (setting.key().starts_with("env.")) add("environment variables", setting.key().substr(4));
      if (setting.key().starts_with("label.")) add("labels", setting.key().substr(6) + "=" + setting.value());
      if (setting.value().starts_with('/')) add("paths", setting.value());
    }
    if (origin.events[hind::LOG] > 0) add("free text", "log lines");
    if (origin.event_count() > 0) add("free text", "names of kernels, ranges and threads");
  }
  for (const std::string& folder : home_folders) add("home folders in events", folder);
  for (const auto& [what, values] : found) inventory.add_personal_data(what, values);
}

}  // namespace

void Inventory::add_personal_data(const std::string& what, const std::vector<std::string>& values) {
  auto entry = std::ranges::find(personal_data, what, &PersonalData::what);
  if (entry == personal_data.end()) entry = personal_data.insert(entry, {what});
  Values distinct(values.begin(), values.end());
  distinct.insert(entry->values.begin(), entry->values.end());
  entry->values.assign(distinct.begin(), distinct.end());
}

Inventory take_inventory(const Reader& read, Sink& other) {
  HomeFolderSink homes;
  Inventory inventory{analyse(read, {&homes, &other})};
  const std::vector<Origin>& origins = inventory.analysis.origins;
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    Inventory::Contents contents{kind_name(static_cast<Kind>(kind)), 0, 0};
    for (const Origin& origin : origins) {
      contents.events += origin.events[kind];
      contents.unfinished += origin.unfinished[kind];
    }
    if (contents.events > 0) inventory.contents.push_back(contents);
  }
  for (const Origin& origin : origins) {
    for (const hind::Gap& gap : origin.facts.gap()) {
      inventory.losses.push_back({inventory.analysis.where(origin) + gap_text(gap, origin), gap});
    }
  }
  add_facts(homes.folders, inventory);
  return inventory;
}

Document inventory_document(const Inventory& inventory) {
  using Contents = Inventory::Contents;
  using Loss = Inventory::Loss;
  using PersonalData = Inventory::PersonalData;
  static constexpr std::array kCauses{"unknown", "dropped", "damaged", "cut short"};
  const Analysis& analysis = inventory.analysis;
  const bool any_unfinished =
      std::ranges::any_of(inventory.contents, [](const Contents& it) { return it.unfinished > 0; });

  Table losses = table_of<Loss>(
      "losses", "Losses", inventory.losses,
      {{{"cause", "Cause"}, [](const Loss& loss) { return std::string(kCauses[loss.gap.cause()]); }},
       {{"events", "Events", Unit::count, Importance::data_only},
        [](const Loss& loss) { return loss.gap.has_events() ? Cell(loss.gap.events()) : Cell(); }},
       {{"text", "What"}, [](const Loss& loss) { return loss.text; }}});
  losses.prose = true;

  Record personal{"personal_data", "Personal data"};
  for (const PersonalData& data : inventory.personal_data)
    personal.entries.push_back({{data.what, data.what}, data.values});

  Record environment = environment_record(analysis.environment());
  for (auto& [heading, value] : environment.entries) heading.importance = Importance::essential;

  return {
      origin_table(analysis.origins),
      Record{"",
             "Integrity",
             {{{"intact", "Nothing lost"}, inventory.losses.empty()},
              {{"complete", "Complete", Unit::text, Importance::data_only}, analysis.complete()}}},
      losses,
      table_of<Contents>("contents", "Contents", inventory.contents,
                         {{{"kind", "Kind"}, [](const Contents& it) { return it.kind; }},
                          {{"events", "Events", Unit::count}, [](const Contents& it) { return it.events; }},
                          {{"unfinished", "Unfinished", Unit::count,
                            any_unfinished ? Importance::essential : Importance::data_only},
                           [](const Contents& it) { return it.unfinished; }}}),
      environment,
      personal};
}

}  // namespace hindsight
