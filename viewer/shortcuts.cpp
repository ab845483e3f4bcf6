#include "viewer/shortcuts.h"

#include "viewer/panels/panel.h"
#include "viewer/platform/compat.h"
#include "viewer/platform/probe.h"
#include "viewer/theme.h"
#include "viewer/timeline/timeline_view.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"

namespace hindsight::viewer {
namespace {

using Shortcuts = std::vector<std::pair<const char*, const char*>>;

void draw_shortcuts(const char* title, const Shortcuts& shortcuts) {
  text(title, 0, theme().bold);
  float width = 0;
  for (const auto& [keys, meaning] : shortcuts) width = std::max(width, text_width(keys));
  for (const auto& [keys, meaning] : shortcuts) {
    text(keys, theme().accent);
    probe_item("shortcut", keys);
    ImGui::SameLine(width + em());
    wrapped_text(meaning);
  }
  ImGui::Dummy({0, em(0.5F)});
}

}  // namespace

void draw_shortcut_sheet() {
  const ImVec2 screen = ImGui::GetIO().DisplaySize;
  const ImVec2 size(std::min(em(74), 0.95F * screen.x), std::min(em(32), 0.9F * screen.y));
  ImGui::SetNextWindowPos({screen.x / 2, screen.y / 2}, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::SetNextWindowSize(size);
  if (!ImGui::BeginPopupModal("shortcuts", nullptr, ImGuiWindowFlags_NoDecoration)) return;
  text("Shortcuts", 0, theme().heading);
  pane("window", {0.44F * size.x, -ImGui::GetFrameHeightWithSpacing()}, [] {
    const std::string tab_keys = "Ctrl+1 to " + std::to_string(panel_entries().size() + 1);
    draw_shortcuts("Everywhere", {{"Ctrl+O", "Open files or a folder"},
                                  {"Ctrl+D", "Compare two runs"},
                                  {"F5", "Read the inputs again"},
                                  {tab_keys.c_str(), "Go to a tab"},
                                  {"Ctrl+T", "Light or dark"},
                                  {"Ctrl +, −, 0", "Larger, smaller, usual size"},
                                  {"F1", "This sheet"},
                                  {"Ctrl+Q", "Quit"}});
    draw_shortcuts("Tables", {{"Click a heading", "Sort"},
                              {"Ctrl+F", "Filter"},
                              {"↑ ↓, Page, Home, End", "Move the selection"},
                              {"Double click, Enter", "Show on the timeline"},
                              {"Ctrl+C", "Copy the row"},
                              {"Right click", "Copy or export"},
                              {"Ctrl+Enter", "Run the SQL query"}});
  });
  ImGui::SameLine();
  pane("timeline", {0, -ImGui::GetFrameHeightWithSpacing()},
       [] { draw_shortcuts("Timeline", timeline_shortcuts()); });
  if (button("Close") || key_pressed(Key::escape)) ImGui::CloseCurrentPopup();
  ImGui::EndPopup();
}

}  // namespace hindsight::viewer
