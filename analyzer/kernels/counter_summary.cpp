#include "analyzer/kernels/counter_summary.h"

#include <tsl/robin_map.h>

#include <utility>

#include "analyzer/distribution.h"
#include "analyzer/names.h"

namespace hindsight {
namespace {

// One batch's rows of one kernel, configuration and track.
struct Part {
  Id name = 0;
  Id launch = 0;
  Id track = 0;
  int64_t launches = 0;
  int64_t timed_launches = 0;
  int64_t total_ns = 0;
  Counters counters;
};

class Parts {
 public:
  std::vector<Part> list;

  explicit Parts(const Batch& batch) : last_with_name_(batch.definitions.text.size()) {}

  size_t index_of(Id name, Id launch, Id track) {
    Id& last = last_with_name_[name];
    if (last < list.size() && list[last].name == name && list[last].launch == launch &&
        list[last].track == track)
      return last;
    const auto [found, added] = index_.try_emplace({name, launch, track}, list.size());
    if (added) list.push_back({name, launch, track});
    return last = found->second;
  }

 private:
  struct Hash {
    size_t operator()(const std::array<Id, 3>& ids) const {
      constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
      return ((ids[0] * kOdd + ids[1]) * kOdd + ids[2]) * kOdd >> 32;
    }
  };

  std::vector<Id> last_with_name_;
  tsl::robin_map<std::array<Id, 3>, Id, Hash> index_;
};

// What one launch's ratios are weighted by. A ratio whose own denominator was not recorded goes by time.
class Weights {
 public:
  Weights() { values_.fill(kUnmeasured); }

  void note(const Metric& metric, double reading) {
    const auto* found = std::ranges::find(kSources, metric.quantity);
    if (found != kSources.end()) values_[found - kSources.begin()] = reading * metric.scale;
  }

  double operator[](Weight weight) const {
    if (weight == Weight::launch) return 1;
    const double own = values_[static_cast<size_t>(weight)];
    if (measured(own)) return own;
    return measured(values_[1]) ? values_[1] : values_[0];
  }

 private:
  // By Weight. Cycles stand in for time, in the place that Weight::launch does not need.
  static constexpr std::array kSources{Quantity::cycles,       Quantity::duration,   Quantity::instructions,
                                       Quantity::l1_sectors,   Quantity::l2_sectors, Quantity::load_sectors,
                                       Quantity::store_sectors};

  std::array<double, kSources.size()> values_;
};

void add_launches(const Batch& batch, const Filter& filter, Parts& parts) {
  const Events& table = batch[hind::KERNEL];
  for (size_t row = 0; row < table.rows; ++row) {
    if (!filter.accepts(batch.origin, table.start[row])) continue;
    Part& part = parts.list[parts.index_of(table.name[row], table.launch[row], table.track[row])];
    ++part.launches;
    if (table.duration[row] < 0) continue;
    ++part.timed_launches;
    part.total_ns = saturating_sum(part.total_ns, table.duration[row]);
  }
}

class CounterRows {
 public:
  CounterRows(const Batch& batch, bool understood_only)
      : batch_(batch),
        table_(batch[hind::KERNEL_COUNTER]),
        understood_only_(understood_only),
        metrics_(batch.definitions.text.size()) {}

  void add_to(Parts& parts, const Filter& filter) {
    find_stretches(parts, filter);
    std::ranges::stable_sort(stretches_, {}, &Stretch::part);
    std::vector<Counter> counters;
    std::vector<Id> places(metrics_.size());
    for (size_t at = 0; at < stretches_.size(); ++at) {
      const Stretch& stretch = stretches_[at];
      for (size_t row = stretch.begin; row < stretch.end; ++row) {
        const Metric* metric = metrics_[table_.name[row]];
        if (!measured(table_.reading[row]) || (understood_only_ && !metric->is_understood())) continue;
        Id& place = places[table_.name[row]];
        if (place >= counters.size() || counters[place].metric != metric) {
          place = counters.size();
          counters.push_back({metric});
        }
        counters[place].add(table_.reading[row], (*stretch.weights)[metric->weight]);
      }
      if (at + 1 < stretches_.size() && stretches_[at + 1].part == stretch.part) continue;
      parts.list[stretch.part].counters = Counters(counters);
      counters.clear();
    }
  }

 private:
  // Adjacent rows of one launch. Most sources give a launch as one stretch.
  struct Stretch {
    size_t begin;
    size_t end;
    size_t part;
    const Weights* weights;
  };

  auto launch_at(size_t row) const {
    return std::array<int64_t, 5>{table_.correlation[row], table_.graph_node[row], table_.track[row],
                                  table_.attributes[row], table_.launch[row]};
  }

  Id kernel_at(size_t row) const {
    for (const Attribute& attribute : batch_.definitions.attributes[table_.attributes[row]]) {
      if (batch_.definitions.text[attribute.key] == "kernel") return attribute.value;
    }
    return 0;
  }

  void find_stretches(Parts& parts, const Filter& filter) {
    for (size_t begin = 0, end = 0; begin < table_.rows; begin = end) {
      const auto launch = launch_at(begin);
      Weights& weights = weights_[launch];
      for (; end < table_.rows && launch_at(end) == launch; ++end) {
        const Metric*& metric = metrics_[table_.name[end]];
        if (metric == nullptr) metric = &metric_named(batch_.definitions.text[table_.name[end]]);
        if (metric->quantity != Quantity::none) weights.note(*metric, table_.reading[end]);
      }
      if (!filter.accepts(batch_.origin, table_.start[begin])) continue;
      stretches_.push_back({begin, end,
                            parts.index_of(kernel_at(begin), table_.launch[begin], table_.track[begin]),
                            &weights});
    }
  }

  const Batch& batch_;
  const Events& table_;
  bool understood_only_;
  std::vector<const Metric*> metrics_;  // By the id of the name.
  std::map<std::array<int64_t, 5>, Weights> weights_;
  std::vector<Stretch> stretches_;
};

// What is held of a profile while reading. There can be one for each launch.
struct Sums {
  int64_t launches = 0;
  int64_t timed_launches = 0;
  int64_t total_ns = 0;
  Counters counters;
  bool trimmed = false;
};

void add_times(Sums& profile, const auto& other) {
  profile.launches += other.launches;
  profile.timed_launches += other.timed_launches;
  profile.total_ns = saturating_sum(profile.total_ns, other.total_ns);
}

// Leaves out what varies between launches of one configuration.
Launch configuration_of(Launch launch) {
  launch.local_total_bytes = kMissing;
  return launch;
}

// A process's view of a GPU.
using Place = std::array<int64_t, 3>;

// GPUs of one model are one here, so that the ranks of a job add up.
using Model = std::tuple<std::string, int64_t, int64_t, int64_t>;

Model model_of(const hind::Device& device) {
  return {device.name(), device.compute_major(), device.compute_minor(), device.sm_count()};
}

}  // namespace

struct ProfileSink::State {
  static constexpr Id kUnseen = UINT32_MAX;

  TextPool names;
  Pool<Launch> launches;
  std::vector<Id> whole_name_of;  // Demangled, which is another entry of `names` only if it differs.
  std::vector<bool> accepted;
  Pool<Place> places;
  Pool<std::array<Id, 3>> keys;  // Name, launch and place, each plus 1. Profile i has the id i + 1.
  std::vector<Sums> profiles;
  size_t values = 0;
  std::pair<uint32_t, Origin> latest;  // The GPUs of the last origin to describe any.
  std::map<Model, Id> first_place_with;

  // Where the model is known already, its first place stands for all, so that more ranks take no more memory.
  Id place_id(uint32_t origin, const Track& track) {
    const Place place{origin, track.pid, track.device};
    const hind::Device* device =
        origin == latest.first ? latest.second.device(track.pid, track.device) : nullptr;
    if (device == nullptr || device->name().empty() || !device->has_sm_count()) return places.intern(place);
    const auto [entry, is_new] = first_place_with.try_emplace(model_of(*device));
    return is_new ? entry->second = places.intern(place) : entry->second;
  }

  void note_devices(const Batch& batch) {
    if (batch.facts.device().empty()) return;
    if (latest.first != batch.origin) latest = {batch.origin, {}};
    latest.second.facts.mutable_device()->MergeFrom(batch.facts.device());
  }

  Id whole_name_id(std::string_view name, const Filter& filter) {
    const Id id = names.intern(name);
    if (id < whole_name_of.size() && whole_name_of[id] != kUnseen) return whole_name_of[id];
    const std::string whole = demangled(name);
    const Id whole_id = whole == name ? id : names.intern(whole);
    whole_name_of.resize(names.size(), kUnseen);
    accepted.resize(names.size());
    accepted[whole_id] = !filter.name || filter.name(whole);
    return whole_name_of[id] = whole_id;
  }

  void add(const Batch& batch, const Part& part, const ProfileOptions& options) {
    const Track track = batch.definitions.tracks[part.track];
    const Id name = whole_name_id(batch.definitions.text[part.name], options.filter);
    if (!accepted[name] || !options.filter.accepts(track)) return;
    const Id launch = launches.intern(configuration_of(batch.definitions.launches[part.launch]));
    const Id key = keys.intern({name + 1, launch + 1, place_id(batch.origin, track) + 1});
    if (key > profiles.size()) profiles.emplace_back();
    Sums& profile = profiles[key - 1];
    add_times(profile, part);
    if (part.counters.empty()) return;

    const size_t held = profile.counters.all().size();
    if (profile.trimmed || (held == 0 && values >= options.most_values)) {
      std::vector<Counter> kept;
      std::ranges::copy_if(part.counters.all(), std::back_inserter(kept),
                           [](const Counter& it) { return it.metric->is_understood(); });
      profile.trimmed |= kept.size() < part.counters.all().size();
      add_counters(profile, Counters(std::move(kept)));
    } else {
      add_counters(profile, part.counters);
    }
    values += profile.counters.all().size() - held;
  }

  // A copy takes no more room than it needs.
  static void add_counters(Sums& profile, const Counters& counters) {
    if (profile.counters.empty()) {
      profile.counters = counters;
    } else {
      profile.counters.add(counters);
    }
  }
};

ProfileSink::ProfileSink(ProfileOptions options)
    : options_(std::move(options)), state_(std::make_unique<State>()) {}

ProfileSink::~ProfileSink() = default;

Needs ProfileSink::needs() const {
  Needs needs;
  needs.add(hind::KERNEL_COUNTER, {hind::NAME, hind::READING, hind::TRACK, hind::LAUNCH, hind::ATTRIBUTES,
                                   hind::CORRELATION, hind::GRAPH_NODE});
  if (options_.launches) needs.add(hind::KERNEL, {hind::NAME, hind::DURATION, hind::TRACK, hind::LAUNCH});
  if (!options_.filter.windows.empty()) {
    needs.add(hind::KERNEL_COUNTER, {hind::START});
    if (options_.launches) needs.add(hind::KERNEL, {hind::START});
  }
  return needs;
}

Sink::Commit ProfileSink::consume(const Batch& batch) {
  const bool has_launches = options_.launches && batch[hind::KERNEL].rows > 0;
  const bool has_counters = batch[hind::KERNEL_COUNTER].rows > 0;
  if (!has_launches && !has_counters) return [this, &batch] { state_->note_devices(batch); };
  Parts parts(batch);
  if (has_launches) add_launches(batch, options_.filter, parts);
  if (has_counters) CounterRows(batch, options_.most_values == 0).add_to(parts, options_.filter);
  return [this, &batch, list = std::move(parts.list)] {
    state_->note_devices(batch);
    for (const Part& part : list) state_->add(batch, part, options_);
  };
}

std::vector<KernelProfile> ProfileSink::finish(const std::vector<Origin>& origins, double least_total_ns) {
  const std::unique_ptr<State> state = std::exchange(state_, std::make_unique<State>());

  std::map<Model, Id> model_ids;
  std::vector<std::shared_ptr<const hind::Device>> models;
  std::vector<Id> model_at(state->places.size());
  for (Id id = 0; id < model_at.size(); ++id) {
    const auto [origin, pid, ordinal] = state->places[id];
    const hind::Device* found =
        std::cmp_less(origin, origins.size()) ? origins[origin].device(pid, ordinal) : nullptr;
    const hind::Device& device = found != nullptr ? *found : hind::Device::default_instance();
    const auto [entry, added] = model_ids.try_emplace(model_of(device), models.size());
    if (added) models.push_back(std::make_shared<hind::Device>(device));
    model_at[id] = entry->second;
  }

  // Places that turn out to have one model are joined in the first of their profiles.
  std::vector<Sums>& sums = state->profiles;
  const bool any_to_join = models.size() < model_at.size();
  Pool<std::array<Id, 3>> joined_keys;
  std::vector<Id> kept;
  for (Id at = 0; at < sums.size(); ++at) {
    const auto [name, launch, place] = state->keys[at + 1];
    const Id key = any_to_join ? joined_keys.intern({name, launch, model_at[place - 1]}) : at + 1;
    if (key > kept.size()) {
      kept.push_back(at);
      continue;
    }
    Sums& first = sums[kept[key - 1]];
    add_times(first, sums[at]);
    first.counters.add(sums[at].counters);
    first.trimmed |= sums[at].trimmed;
  }
  std::erase_if(kept, [&](Id at) { return 1.0 * sums[at].total_ns < least_total_ns; });
  std::ranges::stable_sort(kept, std::greater(), [&](Id at) { return sums[at].total_ns; });

  std::vector<KernelProfile> profiles;
  profiles.reserve(kept.size());
  for (const Id at : kept) {
    const auto [name, launch, place] = state->keys[at + 1];
    Sums& it = sums[at];
    profiles.push_back({std::string(state->names[name - 1]), state->launches[launch - 1],
                        models[model_at[place - 1]], it.launches, it.timed_launches, it.total_ns,
                        std::move(it.counters), it.trimmed});
  }
  return profiles;
}

std::map<std::string, Counters> counters_by_kernel(const std::vector<KernelProfile>& profiles) {
  std::map<std::string, Counters> counters;
  for (const KernelProfile& profile : profiles) {
    if (!profile.counters.empty()) counters[profile.name].add(profile.counters);
  }
  return counters;
}

}  // namespace hindsight
