#include "converters/importers/logs/windows_events.h"

#include <algorithm>
#include <array>
#include <pugixml.hpp>

#include "converters/importers/logs/text.h"

namespace hindsight::logs {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kXmlEnd = "</Event>";

// How an event begins in `wevtutil /f:text`, Event Viewer's copy, and Format-List of the two cmdlets.
constexpr std::array kTextStarts{"Event["sv, "Log Name:"sv, "TimeCreated "sv, "Index "sv};

struct WindowsEvent {
  std::string time;
  std::string host;
  std::string provider;
  std::string id;
  std::string level;
  std::string message;

  void add_to_message(std::string_view text) {
    if (!trimmed(text).empty()) message.append(" ").append(trimmed(text));
  }

  // Takes the place of `original`, and has as many line endings, so that later lines keep their numbers.
  void write_over(std::string_view original, std::string& out) const {
    std::string line = time + " " + (host.empty() ? "" : host + " ") + provider + "[" + id +
                       "]:" + (level.empty() ? "" : " " + level) + message;
    std::ranges::replace_if(
        line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    out.append("\r").append(line).append("\r").append(count_newlines(original), '\n');
  }
};

bool read_xml(std::string_view xml, WindowsEvent& event) {
  static constexpr std::array kLevels{"", "CRITICAL", "ERROR", "WARNING", "INFO", "DEBUG"};
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8)) return false;
  const pugi::xml_node root = document.first_child();
  const pugi::xml_node system = root.child("System");
  const unsigned level = system.child("Level").text().as_uint();
  event = {system.child("TimeCreated").attribute("SystemTime").value(), system.child_value("Computer"),
           system.child("Provider").attribute("Name").value(), system.child_value("EventID"),
           level < kLevels.size() ? kLevels[level] : ""};
  event.add_to_message(root.child("RenderingInfo").child_value("Message"));
  for (const pugi::xml_node data : root.child("EventData").children("Data"))
    event.add_to_message(data.child_value());
  return !event.provider.empty();
}

size_t next_xml_event(std::string_view text) {
  for (size_t at = 0; (at = text.find("<Event", at)) != std::string_view::npos; ++at) {
    const std::string_view next = text.substr(at + "<Event"sv.size(), 1);
    if (next == " " || next == ">") return at;
  }
  return std::string_view::npos;
}

std::string flatten_xml(std::string_view text) {
  std::string out;
  for (size_t begin = 0; (begin = next_xml_event(text)) != std::string_view::npos;) {
    const size_t end = text.find(kXmlEnd, begin);
    if (end == std::string_view::npos) break;
    const std::string_view xml = text.substr(begin, end + kXmlEnd.size() - begin);
    out.append(text.substr(0, begin));
    if (WindowsEvent event; read_xml(xml, event)) {
      event.write_over(xml, out);
    } else {
      out.append(xml);
    }
    text.remove_prefix(begin + xml.size());
  }
  return out.append(text);
}

bool starts_text_event(std::string_view line) {
  return std::ranges::any_of(kTextStarts, [&](std::string_view start) { return line.starts_with(start); });
}

// "Name: value" lines. The message may go on over unindented or deeply indented lines.
bool read_rendered(std::string_view record, WindowsEvent& event) {
  struct Field {
    std::string_view name;
    std::string WindowsEvent::*value;
  };
  using Event = WindowsEvent;
  static constexpr auto kFields = std::to_array<Field>({{"Date", &Event::time},
                                                        {"TimeCreated", &Event::time},
                                                        {"TimeGenerated", &Event::time},
                                                        {"Computer", &Event::host},
                                                        {"MachineName", &Event::host},
                                                        {"Source", &Event::provider},
                                                        {"ProviderName", &Event::provider},
                                                        {"Event ID", &Event::id},
                                                        {"Id", &Event::id},
                                                        {"InstanceId", &Event::id},
                                                        {"EventID", &Event::id},
                                                        {"Level", &Event::level},
                                                        {"LevelDisplayName", &Event::level},
                                                        {"EntryType", &Event::level}});
  bool in_message = false;
  while (!record.empty()) {
    const std::string_view line = take_line(record);
    const size_t colon = std::min(line.find(':'), line.size());
    const std::string_view name = trimmed(line.substr(0, colon));
    const std::string_view value = trimmed(line.substr(std::min(colon + 1, line.size())));
    const auto* field = std::ranges::find(kFields, name, &Field::name);
    if (field != kFields.end() && (event.*field->value).empty()) {
      event.*field->value = value;
      in_message = false;
    } else if (name == "Description" || name == "Message") {
      in_message = true;
      event.add_to_message(value);
    } else if (in_message) {
      event.add_to_message(line);
    }
  }
  return !event.provider.empty() && !event.time.empty();
}

std::string flatten_text(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    std::string_view rest = text;
    take_line(rest);
    // Event Viewer's copy ends with the same event as XML.
    while (!rest.empty() && !starts_text_event(rest) && !rest.starts_with("Event Xml:")) take_line(rest);
    const std::string_view record = text.substr(0, text.size() - rest.size());
    if (WindowsEvent event; starts_text_event(record) && read_rendered(record, event)) {
      event.write_over(record, out);
    } else {
      out.append(record);
    }
    text = rest;
  }
  return out;
}

}  // namespace

std::string flatten_windows_events(std::string_view text) { return flatten_xml(flatten_text(text)); }

size_t start_of_last_event(std::string_view text) {
  if (const size_t end = text.rfind(kXmlEnd); end != std::string_view::npos) return end + kXmlEnd.size();
  for (size_t at = text.size(); at > 0 && (at = text.rfind('\n', at - 1)) != std::string_view::npos;) {
    if (starts_text_event(text.substr(at + 1))) return at + 1;
  }
  return std::string_view::npos;
}

}  // namespace hindsight::logs
