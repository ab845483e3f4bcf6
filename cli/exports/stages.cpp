#include "cli/exports/stages.h"

#include <fmt/format.h>

#include <set>

#include "analyzer/names.h"
#include "analyzer/selection.h"
#include "cli/messages.h"
#include "formats/facts.h"
#include "formats/naming_variables.h"
#include "formats/pump.h"

namespace hindsight {
namespace {

// The sinks of one reading, as the output of a stage.
class Audience final : public Sink {
 public:
  Audience(OriginSink& origins, std::vector<Sink*> sinks) : origins_(origins), sinks_(std::move(sinks)) {
    sinks_.push_back(&origins);
  }

  Needs needs() const override { return needs_of(sinks_); }

  Commit consume(const Batch& batch) override {
    std::vector<Commit> commits;
    for (Sink* sink : sinks_) commits.push_back(sink->consume(batch));
    return [commits = std::move(commits)] {
      for (const Commit& commit : commits) {
        if (commit) commit();
      }
    };
  }

  void end_origin(uint32_t origin) override {
    for (Sink* sink : sinks_) sink->end_origin(origin);
  }

  // Gives the origins as they leave the stage.
  std::vector<Origin> read_through(std::vector<Sink*> stages, const Reader& read) {
    OriginSink before_stage(OriginSink::Depth::facts_only);
    const std::vector<Origin> sources = read(before_stage, std::move(stages));
    std::vector<Origin> origins = origins_.finish();
    for (size_t at = 0; at < origins.size(); ++at) origins[at].file = sources[at].file;
    return origins;
  }

 private:
  OriginSink& origins_;
  std::vector<Sink*> sinks_;
};

// The GPUs that did any work.
class DeviceSurvey final : public Sink {
 public:
  Needs needs() const override {
    Needs needs;
    for (const Kind kind : kWork) needs.add(kind, {hind::TRACK});
    return needs;
  }

  Commit consume(const Batch& batch) override {
    std::set<Id> tracks;
    for (const Kind kind : kWork)
      tracks.insert(batch[kind].track.stored.begin(), batch[kind].track.stored.end());
    return [this, &batch, tracks = std::move(tracks)] {
      for (const Id track : tracks) devices_.insert(batch.definitions.tracks[track].device);
    };
  }

  // Host events pass --device, so a wrong number would still give an output that looks like a selection.
  void warn_of_others(const std::vector<int64_t>& wanted) {
    devices_.erase(kMissing);
    for (const int64_t device : wanted) {
      if (devices_.empty() || devices_.contains(device)) continue;
      warn(fmt::format("--device: GPU {} did no work. These did: {}.", device, fmt::join(devices_, ", ")));
    }
  }

 private:
  static constexpr std::array kWork{hind::KERNEL, hind::COPY, hind::MEMSET, hind::GRAPH};

  std::set<int64_t> devices_;
};

// Surveys the whole of each origin beside a selection from it, which needs that only when the origin ends.
class RunningSurvey final : public Sink {
 public:
  explicit RunningSurvey(std::vector<Origin>& origins) : origins_(origins) {}

  Needs needs() const override { return OriginSink(OriginSink::Depth::survey_events).needs(); }

  Commit consume(const Batch& batch) override {
    return [this, &batch, part = survey(batch)] {
      origins_.resize(std::max<size_t>(origins_.size(), batch.origin + 1));
      origins_[batch.origin].add(batch.facts, part);
    };
  }

  void end_origin(uint32_t origin) override { settle_facts(origins_[origin].facts); }

 private:
  std::vector<Origin>& origins_;
};

struct Selection {
  std::vector<Origin> surveyed;
  bool was_read = false;
};

// Without their values, which a redacted file must not give away.
std::string words_for(const FilterOptions& options) {
  std::vector<std::string_view> words;
  if (!options.time_range.empty()) words.emplace_back("time");
  if (!options.name.empty()) words.emplace_back("name");
  if (!options.devices.empty()) words.emplace_back("device");
  if (!options.pids.empty()) words.emplace_back("process");
  return fmt::format("{}", fmt::join(words, " and "));
}

redaction::Pseudonyms pseudonyms_from(const std::string& key_file) {
  if (!key_file.empty()) return redaction::Pseudonyms(key_file);
  const auto [path, is_new] = redaction::own_key_file();
  if (is_new)
    tell("made the redaction key " + path +
         ". Keep it private: files redacted with it share their pseudonyms.");
  return redaction::Pseudonyms(path);
}

struct Redaction {
  redaction::Pseudonyms pseudonyms;
  redaction::Survey survey;
};

}  // namespace

Reader selecting(const Reader& read, const FilterOptions& options) {
  const auto state = std::make_shared<Selection>();
  if (!options.time_range.empty()) {
    OriginSink survey(OriginSink::Depth::survey_events);
    state->surveyed = read(survey, {});
  }
  return [read, options, state](OriginSink& origin_sink, std::vector<Sink*> sinks) {
    const bool is_first = !std::exchange(state->was_read, true);
    RunningSurvey survey(state->surveyed);
    DeviceSurvey devices;
    Audience audience(origin_sink, std::move(sinks));
    SelectingSink selection(filter_for(options, state->surveyed), state->surveyed, words_for(options),
                            audience);
    std::vector<Sink*> stages;
    if (is_first && options.time_range.empty()) stages.push_back(&survey);
    if (is_first && !options.devices.empty()) stages.push_back(&devices);
    stages.push_back(&selection);
    std::vector<Origin> origins = audience.read_through(std::move(stages), read);
    devices.warn_of_others(options.devices);
    return origins;
  };
}

Reader redacting(const Reader& read, bool names_too, const std::string& key_file, redaction::Tally& tally) {
  const std::shared_ptr<Redaction> state(
      new Redaction{pseudonyms_from(key_file), redaction::Survey({names_too, demangled, stem_of})});
  OriginSink unused(OriginSink::Depth::facts_only);
  {
    const NamingVariablesAllowed to_learn_the_names;
    read(unused, {&state->survey});
  }
  state->survey.finish();
  return [read, state, &tally](OriginSink& origin_sink, std::vector<Sink*> sinks) {
    Audience audience(origin_sink, std::move(sinks));
    redaction::RedactingSink stage(state->survey, state->pseudonyms, audience);
    std::vector<Origin> origins = audience.read_through({&stage}, read);
    for (size_t at = 0; at < origins.size(); ++at) origins[at].file = fmt::format("recording {}", at + 1);
    // A reading that needs little text replaces little, so the fullest one counts.
    if (stage.total().replaced >= tally.replaced) tally = stage.total();
    return origins;
  };
}

}  // namespace hindsight
