#include "converters/redaction/survey.h"

#include <re2/re2.h>

#include <utility>

#include "converters/redaction/blobs.h"
#include "converters/redaction/paths.h"
#include "converters/redaction/related_names.h"
#include "converters/redaction/roles.h"
#include "converters/redaction/scanner.h"
#include "converters/text_stream.h"
#include "formats/attachments.h"
#include "formats/privacy.h"
#include "formats/totals.h"

namespace hindsight::redaction {
namespace {

constexpr size_t kMostListed = 1000;

void list(std::set<std::string>& values, std::string_view value) {
  values.emplace(value);
  if (values.size() > kMostListed + 1) values.erase(std::prev(values.end()));
}

}  // namespace

class Survey::Finds {
 public:
  explicit Finds(const Options& options) : options_(options) {}

  void add(Role role, std::string_view text) {
    if (const std::optional<Sort> sort = sort_of(role); sort && is_own_name(*sort, text))
      note(*sort, text, true);
    if (role == Role::path && is_personal_path(text)) note(Sort::path, text, false);
    if (role == Role::name && options_.names) add_name(text);
    const Role each = role_of_lines(role, text);
    for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
      end = std::min(text.find('\n', begin), text.size());
      add_line(each, text.substr(begin, end - begin));
    }
  }

  void add_jobs(std::string_view line) {
    for (const Span& span : scan(line)) {
      if (span.sort == Sort::job) note(span.sort, span.in(line), span.recurs);
    }
  }

  std::map<Sort, std::set<std::string>> seen;
  std::set<std::pair<Sort, std::string>> recurring;
  size_t secrets = 0;
  size_t blobs = 0;

 private:
  void add_line(Role role, std::string_view line) {
    if (role == Role::log_line && blob_finder_.is_blob(line)) {
      ++blobs;
      return;
    }
    if (role != Role::version && mask_secrets(line) != line) ++secrets;
    for (const Span& span : scan(line)) {
      if (applies(span.sort, role, options_.names)) note(span.sort, span.in(line), span.recurs);
    }
  }

  // Logs call a kernel by its bare function.
  void add_name(std::string_view name) {
    static const RE2 kFunction(R"((\w+)[<(])", RE2::Latin1);
    const std::string whole = options_.demangled(options_.stem_of(name));
    if (is_public_name(whole)) return;
    std::string function;
    RE2::PartialMatch(whole, kFunction, &function);
    for (const std::string& word : {whole, function}) {
      if (word.size() > 3 && std::ranges::any_of(word, is_letter) && !is_generic_name(word))
        note(Sort::name, word, true);
    }
  }

  void note(Sort sort, std::string_view value, bool recurs) {
    if (sort != Sort::name) list(seen[sort], value);
    if (recurs) recurring.emplace(sort, value);
    if (!recurs && sort != Sort::email) return;
    for (auto& related : names_within(sort, value)) recurring.insert(std::move(related));
  }

  const Options& options_;
  BlobFinder blob_finder_;
};

Sink::Commit Survey::consume(const Batch& batch) {
  const auto finds = std::make_shared<Finds>(options_);
  const TextPool& text = batch.definitions.text;
  std::vector<std::bitset<kRoleCount>> done(text.size());
  const auto add = [&](Role role, Id id) {
    if (!done[id].test(static_cast<size_t>(role))) finds->add(role, text[id]);
    done[id].set(static_cast<size_t>(role));
  };
  for (size_t kind = 0; kind < kKindCount; ++kind) {
    for (const Id name : batch.tables[kind].name.stored) add(role_of_event(kind, text[name]), name);
  }
  AttributeRoles roles(text);
  for (Id id = 1; id < batch.definitions.attributes.size(); ++id) {
    for (const Attribute& attribute : batch.definitions.attributes[id]) {
      add(Role::version, attribute.key);
      add(roles[attribute.key], attribute.value);
    }
  }
  for (const Total& total : totals_in(batch.facts))
    finds->add(role_of_event(total.kind, total.name), total.name);
  // An option and its value tell more together.
  std::string command;
  for (const std::string& argument : batch.facts.run().command()) command.append(argument).append(" ");
  finds->add_jobs(command);
  hind::Facts facts = batch.facts;
  for_each_text(facts, [&](Role role, std::string& it) { finds->add(role, it); });
  return [this, &batch, finds] {
    merge(*finds);
    hind::Facts& pieces = pieces_[batch.origin];
    for (const hind::Attachment& piece : batch.facts.attachment()) {
      if (is_raw_counters(piece)) {
        ++counter_files_[batch.origin];
      } else if (piece.name() != kTotalsAttachment) {
        *pieces.add_attachment() = piece;
      }
    }
  };
}

void Survey::merge(const Finds& finds) {
  for (const auto& [sort, values] : finds.seen) {
    for (const std::string& value : values) list(seen_[sort], value);
  }
  for (const auto& [sort, word] : finds.recurring) {
    known_.add(word, sort);
    if (sort == Sort::host) known_.add_siblings_of(word);
  }
  secrets_ += finds.secrets;
  blobs_ += finds.blobs;
}

void Survey::finish() {
  Finds finds(options_);
  for (const auto& [origin, pieces] : std::exchange(pieces_, {})) {
    for (auto& [name, content] : files_[origin] = attached_files(pieces)) {
      content = to_utf8(content);
      finds.add(Role::path, name);
      if (can_inspect(content)) {
        finds.add(Role::log_line, content);
      } else {
        unreadable_.insert(name);
      }
    }
  }
  merge(finds);
}

std::vector<std::pair<std::string, std::vector<std::string>>> Survey::listing() const {
  static const std::vector<std::pair<Sort, const char*>> kCalled{
      {Sort::host, "host names"},       {Sort::user, "user names"},
      {Sort::job, "job and pod names"}, {Sort::email, "e-mail addresses"},
      {Sort::ip, "IP addresses"},       {Sort::mac, "MAC addresses"},
      {Sort::serial, "serial numbers"}, {Sort::uuid, "UUIDs"},
      {Sort::hex_id, "other ids"},      {Sort::path, "paths"}};
  std::vector<std::pair<std::string, std::vector<std::string>>> listing;
  for (const auto& [sort, called] : kCalled) {
    const auto values = seen_.find(sort);
    if (values == seen_.end()) continue;
    auto& shown =
        listing.emplace_back(called, std::vector(values->second.begin(), values->second.end())).second;
    if (shown.size() > kMostListed) shown.back() = "(and more)";
  }
  if (secrets_ > 0) listing.push_back({"secrets", {"some text looks like a password or a token"}});
  std::vector<std::string> opaque(unreadable_.begin(), unreadable_.end());
  if (!counter_files_.empty()) opaque.emplace_back("raw counters");
  if (blobs_ > 0) opaque.emplace_back("base64 or hexadecimal dumps in logs");
  if (!opaque.empty()) listing.emplace_back("not inspected", opaque);
  return listing;
}

}  // namespace hindsight::redaction
