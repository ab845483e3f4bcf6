#include "converters/importers/chrome_trace/rows.h"

#include <charconv>

namespace hindsight::chrome_trace {

std::optional<double> number_of(std::string_view value) {
  value = unquoted(value);
  double number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  const bool is_number = error == std::errc() && end == value.end() && std::isfinite(number);
  return is_number ? std::optional(number) : std::nullopt;
}

int64_t id_number(std::string_view id) {
  if (const std::optional<int64_t> number = scaled_number(id, 0); number >= 0) return *number;
  const std::string_view text = unquoted(id);
  uint64_t number = 0;
  const bool is_hexadecimal =
      text.starts_with("0x") && std::from_chars(text.begin() + 2, text.end(), number, 16).ptr == text.end();
  return static_cast<int64_t>((is_hexadecimal ? number : hash_bytes(text)) & INT64_MAX);
}

int64_t place_number(std::string_view value) {
  if (const std::optional<int64_t> number = scaled_number(value, 0)) return *number;
  if (unquoted(value).empty() || value == "null" || value.front() == '{' || value.front() == '[')
    return kMissing;
  return kFirstMadeUpPlace + static_cast<int64_t>(hash_bytes(value) % kFirstMadeUpPlace);
}

void Totals::add(const Totals& other) {
  if (other.damage.first_offset) damage.add(other.damage.events, *other.damage.first_offset);
  for (const auto& [description, count] : other.left_out) left_out[description] += count;
  text_ids.insert(other.text_ids.begin(), other.text_ids.end());
  named.insert(other.named.begin(), other.named.end());
  complete_events += other.complete_events;
  if (other.start_ns) start_ns = std::min(*other.start_ns, start_ns.value_or(INT64_MAX));
  if (other.end_ns) end_ns = std::max(*other.end_ns, end_ns.value_or(INT64_MIN));
}

void Rows::add_details(Kind kind, const ChromeEvent& event) {
  if (!wants_details(kind)) return;
  if (!unquoted(event.cat).empty() && event.arg("category").empty()) add_detail({"category", event.cat});
  details_.insert(details_.end(), event.args.begin(), event.args.end());
}

void Rows::add(Row& row, std::string_view name) {
  const Kind kind = row.kind;
  Definitions& definitions = batch_.definitions;
  Event& event = row.event;
  if (needs_.has(kind, hind::NAME)) event.name = definitions.text.intern(name);
  if (needs_.has(kind, hind::TRACK)) event.track = definitions.tracks.intern(row.track);
  if (needs_.has(kind, hind::LAUNCH)) event.launch = definitions.launches.intern(row.launch);
  if (needs_.has(kind, hind::TRANSFER)) event.transfer = definitions.transfers.intern(row.transfer);
  if (wants_details(kind)) event.attributes = intern_details();
  details_.clear();
  labels_.clear();
  if (wants(kind)) batch_[kind].append(event);
}

// Sorted, because writers give arguments in the order of a hash table.
Id Rows::intern_details() {
  std::ranges::sort(details_, {}, &JsonMember::key);
  attributes_.clear();
  TextPool& text = batch_.definitions.text;
  for (const auto& [key, value] : details_) {
    const Id key_id = text.intern(parser.unescaped(key));
    attributes_.push_back({key_id, text.intern(parser.text_of(value))});
  }
  for (const auto& [key, label] : labels_) attributes_.push_back({text.intern(key), text.intern(label)});
  return batch_.definitions.attributes.intern(attributes_);
}

}  // namespace hindsight::chrome_trace
