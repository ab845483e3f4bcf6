#include "analyzer/diff/matching.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "analyzer/diff/alignment.h"
#include "analyzer/diff/kernel_names.h"

namespace hindsight::diff {
namespace {

constexpr size_t kLargestGroup = 8;
constexpr double kNegligible = 1e-9;
constexpr uint32_t kNoLink = UINT32_MAX;

// What sites must have in common to be linked in one round.
struct Round {
  Match name;  // Match::place asks for no likeness of names.
  bool geometry;
  bool place;
  bool pools = false;  // Whether several names on one side may share a link.
};

// Triton's renumbering can give a name to another kernel, so geometry comes before the exact spelling.
constexpr std::array kBeforeSequence{Round{Match::name, true, true},
                                     Round{Match::name, true, false},
                                     Round{Match::normalised_name, true, true},
                                     Round{Match::normalised_name, true, false},
                                     Round{Match::name, false, true},
                                     Round{Match::name, false, false},
                                     Round{Match::normalised_name, false, true},
                                     Round{Match::normalised_name, false, false},
                                     Round{Match::family, true, true},
                                     Round{Match::family, false, true}};
constexpr std::array kAfterSequence{Round{Match::normalised_name, false, false, true},
                                    Round{Match::family, false, false}, Round{Match::place, false, true}};

class Matcher {
 public:
  explicit Matcher(Both<const Profile*> profiles) : profiles_(profiles) {
    for (const int side : {0, 1}) {
      for (const Site& site : profiles[side]->sites)
        states_[side].push_back({texts_.intern(site.name), texts_.intern(site.place)});
    }
    // Formats that record different annotations name no place alike.
    Both<std::set<Id>> places;
    each_free([&](int side, uint32_t at) {
      if (is_kernel(site(side, at).part) && states_[side][at].place != 0)
        places[side].insert(states_[side][at].place);
    });
    places_agree_ = std::ranges::any_of(places[0], [&](Id place) { return places[1].contains(place); });
  }

  std::vector<Link> finish() {
    for (const Round& round : kBeforeSequence) link_alike(round);
    link_by_sequence();
    for (const Round& round : kAfterSequence) link_alike(round);
    each_free([&](int side, uint32_t at) {
      links_.emplace_back().shares[side].push_back({at, states_[side][at].free});
    });
    return std::move(links_);
  }

 private:
  struct State {
    Id name = 0;
    Id place = 0;
    double free = 1;  // The fraction that no link has.
    uint32_t link = kNoLink;
    double in_sequence = 0;
  };

  // What the sequence sees as one kernel: a site, or the sites of one whose geometry varies between steps.
  struct Unit {
    std::vector<uint32_t> sites;
    double occurrences = 0;
    double spare = 1;  // The fraction of its launches that the other side has no counterpart for.
    Id place = 0;
  };
  using Units = std::vector<uint32_t>;

  const Site& site(int side, uint32_t at) const { return profiles_[side]->sites[at]; }

  template <class Visit>
  void each_free(Visit visit) {
    for (const int side : {0, 1}) {
      for (uint32_t at = 0; at < states_[side].size(); ++at) {
        if (states_[side][at].free > kNegligible) visit(side, at);
      }
    }
  }

  Id spelling(Match match, Id name) {
    if (match == Match::name) return name;
    if (match == Match::place) return 0;
    const auto [entry, is_new] = spellings_.try_emplace(name);
    if (is_new) {
      const std::string normalised = normalised_name(texts_[name]);
      entry->second = {texts_.intern(normalised), texts_.intern(family_name(normalised))};
    }
    return entry->second[match == Match::family ? 1 : 0];
  }

  bool has_one_name(int side, const std::vector<Share>& shares) const {
    return states_[side][shares.front().site].name == states_[side][shares.back().site].name;
  }

  void link_alike(const Round& round) {
    std::map<std::tuple<Id, Id, Part, Geometry>, Both<std::vector<Share>>> groups;
    each_free([&](int side, uint32_t at) {
      const Site& it = site(side, at);
      const State& state = states_[side][at];
      if (round.name != Match::name && !is_kernel(it.part)) return;
      if (round.name == Match::place && (state.place == 0 || !places_agree_)) return;
      groups[{spelling(round.name, state.name), round.place && places_agree_ ? state.place : 0, it.part,
              round.geometry ? it.geometry : Geometry()}][side]
          .push_back({at, state.free});
    });
    for (auto& [key, shares] : groups) {
      if (shares[0].empty() || shares[1].empty()) continue;
      if (!round.pools && !(has_one_name(0, shares[0]) && has_one_name(1, shares[1]))) continue;
      for (const int side : {0, 1}) {
        for (const Share& share : shares[side]) {
          states_[side][share.site].free = 0;
          states_[side][share.site].link = links_.size();
        }
      }
      links_.push_back({std::move(shares), round.name, {1, 1}, round.geometry});
    }
  }

  // Whether every step launches it as often as the typical one does.
  bool is_regular(int side, uint32_t at) const {
    const double in_sequence = states_[side][at].in_sequence;
    return in_sequence > 0 && site(side, at).amount.count / profiles_[side]->gpus > 0.9 * in_sequence;
  }

  // Makes the units of one side, and gives its sequence as units.
  Units make_units(int side, const std::vector<Both<double>>& link_counts) {
    std::vector<State>& states = states_[side];
    for (const uint32_t at : profiles_[side]->sequence) ++states[at].in_sequence;
    std::map<std::tuple<Part, Id, Id, uint32_t>, uint32_t> unit_of_key;
    std::vector<uint32_t> unit_of(states.size());
    for (uint32_t at = 0; at < states.size(); ++at) {
      const State& state = states[at];
      const bool alone = state.link != kNoLink || is_regular(side, at);
      const auto [entry, is_new] = unit_of_key.try_emplace(
          {site(side, at).part, state.name, state.place, alone ? at : kNoLink}, units_[side].size());
      if (is_new) units_[side].push_back({.place = places_agree_ ? state.place : 0});
      Unit& unit = units_[side][unit_of[at] = entry->second];
      unit.sites.push_back(at);
      unit.occurrences += state.in_sequence;
      if (state.link == kNoLink) continue;
      const double surplus = link_counts[state.link][side] - link_counts[state.link][1 - side];
      const bool lost_launches = is_regular(side, at) && surplus > 0.5;
      unit.spare = lost_launches ? std::min(surplus / site(side, at).amount.count, 1.0) : 0;
    }
    Units sequence;
    sequence.reserve(profiles_[side]->sequence.size());
    for (const uint32_t at : profiles_[side]->sequence) sequence.push_back(unit_of[at]);
    return sequence;
  }

  // Matched kernels get the same token on both sides whatever their geometry, and the others their own.
  std::vector<uint32_t> tokens_of(int side, const Units& sequence) const {
    std::vector<uint32_t> tokens;
    tokens.reserve(sequence.size());
    for (const uint32_t unit : sequence) {
      const uint32_t link = states_[side][units_[side][unit].sites.front()].link;
      tokens.push_back(link != kNoLink ? states_[0][links_[link].shares[0].front().site].name
                                       : texts_.size() + 2 * unit + side);
    }
    return tokens;
  }

  // Turns both loops to start at a kernel that each has once.
  static void turn_to_common_start(Both<Units>& sequences, Both<std::vector<uint32_t>>& tokens) {
    std::map<uint32_t, Both<size_t>> counts;
    for (const int side : {0, 1}) {
      for (const uint32_t token : tokens[side]) ++counts[token][side];
    }
    const auto once = std::ranges::find_if(tokens[0], [&](uint32_t it) {
      return counts[it] == Both<size_t>{1, 1};
    });
    if (once == tokens[0].end()) return;
    const uint32_t token = *once;
    for (const int side : {0, 1}) {
      const auto start = std::ranges::find(tokens[side], token) - tokens[side].begin();
      std::rotate(tokens[side].begin(), tokens[side].begin() + start, tokens[side].end());
      std::rotate(sequences[side].begin(), sequences[side].begin() + start, sequences[side].end());
    }
  }

  void count_piece(const Both<Units>& piece) {
    if (piece[0].empty() || piece[1].empty()) return;
    if (piece[0].size() == piece[1].size()) {
      for (size_t at = 0; at < piece[0].size(); ++at) ++pieces_[{Units{piece[0][at]}, Units{piece[1][at]}}];
    } else if (std::max(piece[0].size(), piece[1].size()) <= kLargestGroup) {
      ++pieces_[piece];
    }
  }

  // Cuts a hunk where its place changes, and pairs the stretches that are at the same place.
  void count_pieces(const Both<Units>& hunk) {
    Both<std::vector<uint32_t>> places;
    Both<std::vector<size_t>> starts;
    for (const int side : {0, 1}) {
      for (size_t at = 0; at < hunk[side].size(); ++at) {
        const Id place = units_[side][hunk[side][at]].place;
        if (at > 0 && places[side].back() == place) continue;
        places[side].push_back(place);
        starts[side].push_back(at);
      }
      starts[side].push_back(hunk[side].size());
    }
    Both<size_t> next{};
    const auto count_up_to = [&](Both<size_t> end) {
      Both<Units> piece;
      for (const int side : {0, 1})
        piece[side].assign(hunk[side].begin() + starts[side][next[side]],
                           hunk[side].begin() + starts[side][end[side]]);
      count_piece(piece);
      next = end;
    };
    std::vector<Hunk> others = differences({places[0], places[1]});
    others.push_back({{places[0].size(), places[1].size()}, {places[0].size(), places[1].size()}});
    for (const Hunk& other : others) {
      while (next[0] < other.begin[0]) count_up_to({next[0] + 1, next[1] + 1});
      count_up_to(other.end);
    }
  }

  // Moves a part of a unit's launches into `shares`, from the link that had them if need be.
  void take(int side, Unit& unit, double occurrences, std::vector<Share>& shares) {
    const double fraction = std::min(occurrences / unit.occurrences, unit.spare);
    unit.spare -= fraction;
    for (const uint32_t at : unit.sites) {
      State& state = states_[side][at];
      shares.push_back({at, fraction});
      if (state.link == kNoLink) {
        state.free -= fraction;
      } else {
        std::ranges::lower_bound(links_[state.link].shares[side], at, {}, &Share::site)->fraction -= fraction;
      }
    }
  }

  bool communicates(int side, const Units& units) const {
    return std::ranges::any_of(units, [&](uint32_t it) {
      return site(side, units_[side][it].sites.front()).part == Part::communication;
    });
  }

  void link_pieces() {
    for (const auto& [piece, count] : pieces_) {
      const auto is_spent = [&, &piece = piece](int side) {
        return std::ranges::any_of(piece[side],
                                   [&](uint32_t it) { return units_[side][it].spare < kNegligible; });
      };
      if (is_spent(0) || is_spent(1)) continue;
      Link link{.group = {piece[0].size(), piece[1].size()}};
      const Id place = units_[0][piece[0].front()].place;
      link.match = place != 0 && place == units_[1][piece[1].front()].place ? Match::place : Match::sequence;
      // Collectives run beside the other kernels, so where they stand among them is chance.
      if (link.match == Match::sequence && communicates(0, piece[0]) != communicates(1, piece[1])) continue;
      for (const int side : {0, 1}) {
        for (const uint32_t unit : piece[side]) take(side, units_[side][unit], count, link.shares[side]);
      }
      for (const Match match : {Match::family, Match::normalised_name, Match::name}) {
        const auto spelt = [&](int side) {
          return spelling(match, states_[side][link.shares[side][0].site].name);
        };
        if (link.group == Both<size_t>{1, 1} && spelt(0) == spelt(1)) link.match = match;
      }
      links_.push_back(std::move(link));
    }
  }

  void link_by_sequence() {
    std::vector<Both<double>> link_counts(links_.size());
    for (size_t at = 0; at < links_.size(); ++at) {
      for (const int side : {0, 1}) {
        for (const Share& share : links_[at].shares[side])
          link_counts[at][side] += site(side, share.site).amount.count;
      }
    }
    Both<Units> sequences{make_units(0, link_counts), make_units(1, link_counts)};
    Both<std::vector<uint32_t>> tokens{tokens_of(0, sequences[0]), tokens_of(1, sequences[1])};
    if (profiles_[0]->steps_inferred || profiles_[1]->steps_inferred) turn_to_common_start(sequences, tokens);
    for (const Hunk& hunk : differences({tokens[0], tokens[1]})) {
      Both<Units> spare;
      for (const int side : {0, 1}) {
        for (size_t at = hunk.begin[side]; at < hunk.end[side]; ++at) {
          if (units_[side][sequences[side][at]].spare > 0) spare[side].push_back(sequences[side][at]);
        }
      }
      if (!spare[0].empty() && !spare[1].empty()) count_pieces(spare);
    }
    link_pieces();
  }

  Both<const Profile*> profiles_;
  TextPool texts_;
  std::map<Id, std::array<Id, 2>> spellings_;
  Both<std::vector<State>> states_;
  bool places_agree_ = false;
  std::vector<Link> links_;
  Both<std::vector<Unit>> units_;
  std::map<Both<Units>, double> pieces_;  // How often the first launches stand where the second do.
};

bool comes_first(const Profile& left, const Profile& right) {
  const auto key = [](const Site& it) { return std::tie(it.name, it.place, it.geometry, it.amount.total); };
  return !std::ranges::lexicographical_compare(right.sites, left.sites, {}, key, key);
}

}  // namespace

// An alignment breaks ties in favour of one side, so the sides are put in an order of their own.
std::vector<Link> match_sites(const Profile& before, const Profile& after) {
  if (comes_first(before, after)) return Matcher({&before, &after}).finish();
  std::vector<Link> links = Matcher({&after, &before}).finish();
  for (Link& link : links) {
    std::swap(link.shares[0], link.shares[1]);
    std::swap(link.group[0], link.group[1]);
  }
  return links;
}

}  // namespace hindsight::diff
