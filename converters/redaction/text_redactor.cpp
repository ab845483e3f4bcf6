#include "converters/redaction/text_redactor.h"

#include <tuple>

#include "converters/redaction/paths.h"
#include "converters/redaction/scanner.h"
#include "formats/variable_dumps.h"

namespace hindsight::redaction {
namespace {

template <class Change>
std::string map_pieces(std::string_view text, char separator, Change change) {
  std::string mapped;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(separator, begin), text.size());
    mapped.append(change(text.substr(begin, end - begin))).append(text.substr(end, 1));
  }
  return mapped;
}

// The numbers of an address, as in "train.log.10.1.2.3", would pass for those of a rotated log.
std::string_view ending_without_address(std::string_view file_name) {
  Spans addresses;
  find_addresses(file_name, addresses);
  size_t from = 0;
  for (const Span& address : addresses) from = std::max(from, address.end - 1);
  return harmless_ending(file_name.substr(from));
}

}  // namespace

std::string TextRedactor::redact(Role role, std::string_view text) {
  if (text.empty()) return {};
  if (role == Role::host && is_host_to_replace(text)) return pseudonym(Sort::host, text);
  if (const std::optional<Sort> sort = sort_of(role); sort && std::ranges::any_of(text, is_letter))
    return is_own_name(*sort, text) ? pseudonym(*sort, text) : std::string(text);
  if (role == Role::path) return path(text);
  if (role == Role::argument)
    return map_pieces(text, ' ', [&](std::string_view word) { return argument(word); });
  if (role == Role::name && survey_.options().names) return name(text);
  const Role each = role_of_lines(role, text);
  std::string redacted = map_pieces(text, '\n', [&](std::string_view it) { return line(each, it); });
  // A mangled name holds the length of each of its words.
  if (role == Role::name && redacted != text && text.starts_with("_Z"))
    return line(role, survey_.options().demangled(text));
  return redacted;
}

std::string TextRedactor::line(Role role, std::string_view text) {
  std::string masked =
      role == Role::log_line ? masker_.mask(mask_variables(std::string(text))) : mask_secrets(text);
  if (role == Role::log_line && blob_finder_.is_blob(masked)) {
    ++tally.blobs;
    return std::string(kDroppedBlob);
  }
  tally.blobs += drop_inner_blobs(masked);
  return replace(masked, scan(masked), role);
}

std::string TextRedactor::replace(std::string_view text, Spans spans, Role role) {
  survey_.known_words().find(text, spans);
  std::erase_if(spans, [&](const Span& span) { return !applies(span.sort, role, survey_.options().names); });
  std::ranges::sort(spans, {}, [](const Span& span) { return std::tuple(span.begin, ~span.end, span.sort); });
  std::string replaced;
  size_t done = 0;
  for (Span span : spans) {
    if (span.end <= done) continue;
    if (span.begin > done) replaced += text.substr(done, span.begin - done);
    span.begin = std::max(span.begin, done);
    replaced += span.sort == Sort::path   ? path(span.in(text))
                : span.sort == Sort::name ? name(span.in(text))
                                          : pseudonym(span.sort, span.in(text));
    done = span.end;
  }
  return replaced.append(text.substr(done));
}

// A part's pseudonym depends on nothing else that the file holds, so two files agree on it.
std::string TextRedactor::path(std::string_view text) {
  std::string_view previous;
  return map_path(text, [&](std::string_view part, bool is_common) {
    const bool is_home = previous == "home" || previous == "Users";
    previous = part;
    if (is_common || (is_home && is_generic_name(part))) return line(Role::text, part);
    if (is_home) return pseudonym(Sort::user, part);
    const std::string_view ending = ending_without_address(part);
    return pseudonym(Sort::path, part.substr(0, part.size() - ending.size())).append(ending);
  });
}

// Any word of a command line could name a project, so only options, numbers and common programs stay.
std::string TextRedactor::argument(std::string_view text) {
  const bool is_option = text.starts_with("--") || (text.starts_with('-') && text.size() <= 3);
  if (const size_t equals = text.find('='); is_option && equals != std::string_view::npos)
    return line(Role::text, text.substr(0, equals)) + "=" + argument(text.substr(equals + 1));
  const bool is_plain = is_option && text.find('/') == std::string_view::npos;
  return is_plain || std::ranges::none_of(text, is_letter) ? line(Role::text, text) : path(text);
}

std::string TextRedactor::name(std::string_view text) {
  const std::string_view stem = survey_.options().stem_of(text);
  const std::string whole = survey_.options().demangled(stem);
  if (is_public_name(whole) || is_pseudonym(Sort::name, whole) || std::ranges::none_of(whole, is_letter))
    return line(Role::version, text);
  return pseudonym(Sort::name, whole) + line(Role::version, text.substr(stem.size()));
}

std::string TextRedactor::pseudonym(Sort sort, std::string_view text) {
  ++tally.replaced;
  const auto [entry, is_new] = made_.try_emplace({sort, std::string(text)});
  if (is_new)
    entry->second = sort == Sort::path ? pseudonyms_.word("file", text) : pseudonyms_.of(sort, text);
  return entry->second;
}

}  // namespace hindsight::redaction
