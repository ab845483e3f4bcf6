#include "viewer/app.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/output/plain_text.h"
#include "formats/error.h"
#include "viewer/platform/compat.h"
#include "viewer/platform/probe.h"
#include "viewer/shortcuts.h"
#include "viewer/theme.h"
#include "viewer/widgets/errands.h"
#include "viewer/widgets/file_dialog.h"
#include "viewer/widgets/layout.h"
#include "viewer/widgets/text.h"
#include "viewer/workspace.h"

namespace hindsight::viewer {
namespace {

using Paths = std::vector<std::string>;

constexpr float kZoomStep = 0.125F;
constexpr Size kRoomySize{900, 560};
constexpr float kLeastFittingScale = 0.75F;

std::string opening_text(const Opening& opening) {
  std::string words;
  for (const std::string& path : opening.paths)
    words += (words.empty() ? "" : opening.is_diff ? " → " : ", ") + path;
  return cut_middle(printable(words), 80);
}

class App {
 public:
  explicit App(const Options& options)
      : options_(options),
        window_(options.size.value_or(remembered_size(1)), !options.screenshot.empty()),
        dark_(options.dark.value_or(settings().number("dark", 1) != 0)),
        zoom_(std::clamp(settings().number("zoom", 1), 0.5F, 3.F)) {
    if (!options.size && window_.content_scale() != 1)
      window_.resize(remembered_size(window_.content_scale()));
    if (options.opening.paths.empty()) return;
    open(options.opening);
    Context& context = workspace_->context();
    context.wanted_panel = options.panel;
    context.wanted_tab = options.tab;
    if (options.time_range.known()) context.timeline_request = {options.time_range};
  }

  void run() {
    while (window_.wait()) {
      apply_appearance();
      if (Paths dropped = window_.take_dropped_files(); !dropped.empty()) next_ = {std::move(dropped)};
      if (next_) open(*std::exchange(next_, {}));
      settle_fallback();
      window_.draw_frame([&] { draw(); });
      const bool idle = !any_job_running() && window_.settled();
      write_probes(idle);
      if (!idle || options_.screenshot.empty()) continue;
      if (!first_shown_error().empty()) throw Error(first_shown_error());
      if (workspace_ && !workspace_->context().wanted_tab.empty())
        throw Error("--view",
                    "'" + options_.panel + "' shows no tab '" + options_.tab + "' for these inputs.");
      return window_.save_png(options_.screenshot);
    }
    settings().numbers["width"] = window_.size().width / window_.content_scale();
    settings().numbers["height"] = window_.size().height / window_.content_scale();
    settings().save();
  }

 private:
  static Size remembered_size(float scale) {
    const auto side = [&](const char* key, float first) {
      return std::clamp(scale * settings().number(key, first), 400.F, 8192.F);
    };
    return {static_cast<int>(side("width", 1280)), static_cast<int>(side("height", 720))};
  }

  // A small window gets smaller letters, in whole pixels, so that its panels still fit.
  float fitting_scale() const {
    const float screen = window_.content_scale();
    const Size size = window_.size();
    const float room =
        std::min(1.F * size.width / kRoomySize.width, 1.F * size.height / kRoomySize.height) / screen;
    return screen * std::round(kFontPixels * std::clamp(room, kLeastFittingScale, 1.F)) / kFontPixels;
  }

  void apply_appearance() {
    const float scale = zoom_ * options_.scale.value_or(fitting_scale());
    if (theme().regular == nullptr || theme().dark != dark_ || theme().scale != scale)
      apply_theme(dark_, scale);
  }

  void show(std::unique_ptr<Workspace> workspace) {
    workspace_ = std::move(workspace);
    window_.set_title(workspace_->title() + " – Hindsight");
  }

  void remember_inputs() {
    if (!options_.screenshot.empty()) return;
    settings().add_recent(workspace_->opening());
    settings().save();
  }

  void open(const Opening& opening) {
    refusal_.clear();
    if (!fallback_) fallback_ = std::move(workspace_);
    show(std::make_unique<Workspace>(opening));
    if (!fallback_) remember_inputs();
  }

  // Damage can lie at the very end of a file, so what was open is kept until the new inputs have been read.
  void settle_fallback() {
    const AnyJob* reading = fallback_ ? workspace_->first_reading() : nullptr;
    if (reading == nullptr || !reading->started() || reading->running()) return;
    refusal_ = reading->error();
    refusal_.empty() ? remember_inputs() : show(std::move(fallback_));
    fallback_ = nullptr;
  }

  void draw_refusal() {
    if (refusal_.empty()) return;
    const bool dismissed = button("Dismiss");
    ImGui::SameLine();
    wrapped_text(refusal_, theme().error);
    probe_item("error", refusal_);
    if (dismissed) refusal_.clear();
  }

  void ask_for_inputs(const Paths& kept) {
    ask_to_open(kept.empty() ? "Open captures, traces or logs" : "Add captures, traces or logs", true,
                [this, kept](const Paths& paths) {
                  next_ = {kept};
                  next_->paths.insert(next_->paths.end(), paths.begin(), paths.end());
                });
  }

  void ask_for_sides() {
    ask_to_open("Compare: choose the run from before", false, [this](const Paths& before) {
      ask_to_open("Compare: choose the run from after", false, [this, before](const Paths& after) {
        next_ = {{before.front(), after.front()}, true};
      });
    });
  }

  void set_zoom(float zoom) { settings().numbers["zoom"] = zoom_ = std::clamp(zoom, 0.5F, 3.F); }

  struct Action {
    std::string_view menu;
    const char* label;
    const char* keys;
    std::optional<Key> key;  // With Ctrl, unless it is a function key.
    std::function<void()> run;
    bool enabled = true;
  };

  std::vector<Action> actions() {
    const bool is_open = workspace_ != nullptr;
    return {
        {"File", "Open…", "Ctrl+O", letter('O'), [this] { ask_for_inputs({}); }},
        {"File", "Add logs or other files…", nullptr, std::nullopt,
         [this] { ask_for_inputs(workspace_->opening().paths); }, is_open && !workspace_->opening().is_diff},
        {"File", "Compare…", "Ctrl+D", letter('D'), [this] { ask_for_sides(); }},
        {"File", "Reload", "F5", Key::f5, [this] { next_ = workspace_->opening(); }, is_open},
        {"File", "Quit", "Ctrl+Q", letter('Q'), [this] { window_.close(); }},
        {"View", dark_ ? "Light theme" : "Dark theme", "Ctrl+T", letter('T'),
         [this] { settings().numbers["dark"] = (dark_ = !dark_) ? 1 : 0; }},
        {"View", "Larger", "Ctrl++", Key::equal, [this] { set_zoom(zoom_ + kZoomStep); }},
        {"View", "Smaller", "Ctrl+−", Key::minus, [this] { set_zoom(zoom_ - kZoomStep); }},
        {"View", "Usual size", "Ctrl+0", letter('0'), [this] { set_zoom(1); }},
        {"Help", "Shortcuts", "F1", Key::f1, [this] { wants_shortcuts_ = true; }}};
  }

  void draw_recent(const char* id) {
    for (const Opening& opening : settings().recent) {
      if (link(id, opening_text(opening))) next_ = opening;
    }
  }

  void draw_menus() {
    const std::vector<Action> all = actions();
    const bool in_dialog = ImGui::IsPopupOpen("files") || ImGui::IsPopupOpen("shortcuts");
    for (const Action& action : all) {
      if (action.enabled && !in_dialog && action.key && key_pressed(*action.key) &&
          (*action.key >= Key::f1 || ImGui::GetIO().KeyCtrl))
        action.run();
    }
    if (!ImGui::BeginMenuBar()) return;
    for (const char* menu : {"File", "Recent", "View", "Help"}) {
      const bool is_recent = menu == std::string_view("Recent");
      if (!ImGui::BeginMenu(menu, !is_recent || !settings().recent.empty())) continue;
      if (is_recent) draw_recent("recent");
      if (next_) ImGui::CloseCurrentPopup();
      for (const Action& action : all) {
        if (action.menu == menu && ImGui::MenuItem(action.label, action.keys, false, action.enabled))
          action.run();
      }
      ImGui::EndMenu();
    }
    if (workspace_) {
      const std::string title = fit_text(workspace_->title(), ImGui::GetContentRegionAvail().x - em());
      ImGui::SetCursorPosX(ImGui::GetWindowWidth() - text_width(title) - em(0.8F));
      text(title, theme().faint_text);
      probe_value("title", title);
    }
    ImGui::EndMenuBar();
  }

  void draw_empty_state() {
    const ImVec2 room = ImGui::GetContentRegionAvail();
    const float width = std::min(em(46), room.x);
    ImGui::SetCursorPos(
        {ImGui::GetCursorPosX() + (room.x - width) / 2, ImGui::GetCursorPosY() + 0.15F * room.y});
    pane("welcome", {width, 0}, [&] {
      heading("Drop files or a folder here");
      wrapped_text(
          "Hindsight captures and bundles, PyTorch and Chrome traces, Nsight Systems exports, Nsight Compute "
          "reports, nvprof databases, and GPU logs.",
          theme().faint_text);
      ImGui::Dummy({0, em(0.3F)});
      if (button("Open…")) ask_for_inputs({});
      ImGui::SameLine();
      if (button("Compare two runs…")) ask_for_sides();
      ImGui::SameLine();
      if (button("Shortcuts")) wants_shortcuts_ = true;
      heading("No capture yet?");
      text("hindsight record -o run.hind -- python train.py", theme().faint_text, theme().mono);
      if (!settings().recent.empty()) heading("Recent");
      draw_recent("recent");
    });
  }

  void draw() {
    ImGui::SetNextWindowPos({0, 0});
    ImGui::SetNextWindowSize(ImGui::GetIO().DisplaySize);
    ImGui::PushStyleVar(ImGuiStyleVar_WindowBorderSize, 0);
    ImGui::Begin("Hindsight", nullptr,
                 ImGuiWindowFlags_NoDecoration | ImGuiWindowFlags_NoScrollWithMouse |
                     ImGuiWindowFlags_MenuBar | ImGuiWindowFlags_NoMove |
                     ImGuiWindowFlags_NoBringToFrontOnFocus);
    ImGui::PopStyleVar();
    draw_menus();
    draw_refusal();
    workspace_ ? workspace_->draw() : draw_empty_state();
    if (std::exchange(wants_shortcuts_, false)) ImGui::OpenPopup("shortcuts");
    draw_shortcut_sheet();
    draw_file_dialog();
    probe_value("theme", theme().dark ? "dark" : "light");
    if (probing()) probe_value("font size", std::to_string(std::lround(em())));
    ImGui::End();
    draw_errands();
    if (next_) wake();
  }

  const Options& options_;
  Window window_;
  bool dark_;
  float zoom_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Workspace> fallback_;
  std::optional<Opening> next_;  // Opened between frames, when nothing refers to the panels.
  std::string refusal_;
  bool wants_shortcuts_ = false;
};

}  // namespace

void run_app(const Options& options) {
  // A screenshot is the same for everyone.
  if (options.screenshot.empty()) settings().load();
  // It is never destroyed: the program ends sooner without freeing all that it has read.
  static App& app = *new App(options);
  app.run();
}

}  // namespace hindsight::viewer
