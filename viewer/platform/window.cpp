#include "viewer/platform/window.h"

#include <GLFW/glfw3.h>
#include <imgui.h>
#include <imgui_impl_opengl3.h>
#include <stb_image_write.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cfloat>
#include <deque>
#include <map>
#include <utility>

#include "formats/error.h"
#include "formats/file.h"
#include "viewer/platform/compat.h"

namespace hindsight::viewer {
namespace {

using Type = InputEvent::Type;

// ImGui sizes popups and tables over a few frames.
constexpr int kFramesToSettle = 3;

GLFWwindow* window = nullptr;
std::atomic<bool> woken = true;
std::atomic<bool> started = false;
std::deque<InputEvent> events;
std::vector<std::string> dropped_files;
std::string last_glfw_error;

// Shortcuts follow the letter on the key, while WASD follows its place.
int key_for_layout(int key, int scancode, int action, int modifiers) {
  static std::map<int, int> reported;
  if (action != GLFW_PRESS && reported.contains(key)) return reported[key];
  const char* name = (modifiers & GLFW_MOD_CONTROL) != 0 ? glfwGetKeyName(key, scancode) : nullptr;
  const bool is_letter = name != nullptr && name[0] >= 'a' && name[0] <= 'z';
  if (key == GLFW_KEY_KP_ENTER) return GLFW_KEY_ENTER;
  return reported[key] = is_letter ? std::toupper(name[0]) : key;
}

void listen() {
  glfwSetCursorPosCallback(window, [](GLFWwindow*, double x, double y) {
    events.push_back({.type = Type::move, .amount = ImVec2(x, y)});
  });
  glfwSetCursorEnterCallback(window, [](GLFWwindow*, int entered) {
    double x = -FLT_MAX;
    double y = -FLT_MAX;
    if (entered != 0) glfwGetCursorPos(window, &x, &y);
    if (entered != 0 || !ImGui::IsAnyMouseDown())
      events.push_back({.type = Type::move, .amount = ImVec2(x, y)});
  });
  glfwSetMouseButtonCallback(window, [](GLFWwindow*, int button, int action, int) {
    if (button < ImGuiMouseButton_COUNT) events.push_back({Type::button, button, action == GLFW_PRESS});
  });
  glfwSetScrollCallback(window, [](GLFWwindow*, double x, double y) {
    events.push_back({.type = Type::wheel, .amount = ImVec2(x, y)});
  });
  glfwSetKeyCallback(window, [](GLFWwindow*, int key, int scancode, int action, int modifiers) {
    if (key == GLFW_KEY_UNKNOWN) return;
    events.push_back({Type::key, key_for_layout(key, scancode, action, modifiers), action != GLFW_RELEASE});
  });
  glfwSetCharCallback(window, [](GLFWwindow*, unsigned character) {
    events.push_back({Type::character, static_cast<int>(character)});
  });
  glfwSetWindowFocusCallback(window, [](GLFWwindow*, int focused) {
    events.push_back({Type::focus, 0, focused != 0});
  });
  glfwSetDropCallback(window, [](GLFWwindow*, int count, const char** paths) {
    dropped_files.assign(paths, paths + count);
    wake();
  });
  glfwSetWindowRefreshCallback(window, [](GLFWwindow*) { wake(); });
  glfwSetFramebufferSizeCallback(window, [](GLFWwindow*, int, int) { wake(); });
}

// A frame sees at most one press or release, so a slow frame loses no click, drag or keystroke.
void give_events_for_one_frame() {
  forget_pressed_keys();
  bool gave_other = false;
  while (!events.empty()) {
    const InputEvent event = events.front();
    const bool is_edge = event.type == Type::button || event.type == Type::key;
    const bool types = event.type == Type::key &&
                       (event.code == GLFW_KEY_LEFT_SHIFT || event.code == GLFW_KEY_RIGHT_SHIFT ||
                        (event.code < GLFW_KEY_ESCAPE &&
                         (!event.down || (events.size() > 1 && events[1].type == Type::character))));
    // While text is typed only its characters matter, and they need not wait for frames of their own.
    const bool passes = types && ImGui::GetIO().WantTextInput && !ImGui::GetIO().KeyCtrl;
    if (is_edge && !passes && gave_other) return;
    give_to_imgui(event);
    events.pop_front();
    gave_other = true;
    if (!is_edge || passes) continue;
    if (!events.empty() && events.front().type == Type::character) continue;
    return;
  }
}

void show_mouse_cursor() {
  static const std::map<int, GLFWcursor*> cursors{
      {ImGuiMouseCursor_TextInput, glfwCreateStandardCursor(GLFW_IBEAM_CURSOR)},
      {ImGuiMouseCursor_ResizeEW, glfwCreateStandardCursor(GLFW_HRESIZE_CURSOR)},
      {ImGuiMouseCursor_ResizeNS, glfwCreateStandardCursor(GLFW_VRESIZE_CURSOR)},
      {ImGuiMouseCursor_Hand, glfwCreateStandardCursor(GLFW_HAND_CURSOR)}};
  static int shown = ImGuiMouseCursor_Arrow;
  if (std::exchange(shown, ImGui::GetMouseCursor()) == ImGui::GetMouseCursor()) return;
  const auto cursor = cursors.find(shown);
  glfwSetCursor(window, cursor == cursors.end() ? nullptr : cursor->second);
}

void draw_into_memory(Size size) {
  GLuint frame = 0;
  GLuint colour = 0;
  glGenFramebuffers(1, &frame);
  glBindFramebuffer(GL_FRAMEBUFFER, frame);
  glGenRenderbuffers(1, &colour);
  glBindRenderbuffer(GL_RENDERBUFFER, colour);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, size.width, size.height);
  glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, colour);
  if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE)
    throw Error("--size", "this graphics driver cannot draw a picture so large. Choose a smaller one.");
}

}  // namespace

void wake() {
  if (!woken.exchange(true) && started) glfwPostEmptyEvent();
}

Window::Window(Size size, bool hidden) : hidden_size_(hidden ? size : Size()) {
  glfwSetErrorCallback([](int, const char* text) { last_glfw_error = text; });
  if (glfwInit() == GLFW_TRUE) {
    // With OpenGL 3.2, a draw list may hold more vertices than 16-bit indices reach.
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 2);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    glfwWindowHint(GLFW_DEPTH_BITS, 0);
    glfwWindowHint(GLFW_STENCIL_BITS, 0);
    glfwWindowHint(GLFW_VISIBLE, hidden ? GLFW_FALSE : GLFW_TRUE);
    glfwWindowHintString(GLFW_X11_CLASS_NAME, "hindsight-view");
    glfwWindowHintString(GLFW_X11_INSTANCE_NAME,
                         "hindsight-view");  // GLFW 3.3 uses neither without the other.
    window =
        glfwCreateWindow(hidden ? 1 : size.width, hidden ? 1 : size.height, "Hindsight", nullptr, nullptr);
  }
  if (window == nullptr) {
    throw Error(
        "cannot open a window (" + last_glfw_error +
        "). Without a display, `hindsight report` gives the overview as text, and `xvfb-run hindsight "
        "view --screenshot out.png` a picture.");
  }
  started = true;
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  start_imgui([] { return glfwGetClipboardString(window); },
              [](const char* text) { glfwSetClipboardString(window, text); });
  if (hidden) {
    draw_into_memory(size);
  } else {
    glfwSetWindowSizeLimits(window, 640, 400, GLFW_DONT_CARE, GLFW_DONT_CARE);
    listen();
  }
}

Size Window::size() const {
  Size size = hidden_size_;
  if (size.width == 0) glfwGetWindowSize(window, &size.width, &size.height);
  return size;
}

void Window::resize(Size size) { glfwSetWindowSize(window, size.width, size.height); }

float Window::content_scale() const {
  float scale = 1;
  int pixels = 0;
  glfwGetWindowContentScale(window, &scale, nullptr);
  glfwGetFramebufferSize(window, &pixels, nullptr);
  // Where the window system already scales coordinates, as Wayland does, nothing is left to do.
  return hidden_size_.width != 0 || pixels > size().width ? 1 : scale;
}

void Window::set_title(const std::string& title) { glfwSetWindowTitle(window, title.c_str()); }

void Window::close() { glfwSetWindowShouldClose(window, GLFW_TRUE); }

std::vector<std::string> Window::take_dropped_files() { return std::exchange(dropped_files, {}); }

bool Window::settled() const { return frames_owed_ == 0 && !woken && events.empty(); }

bool Window::wait() {
  glfwPollEvents();
  while (settled() && glfwWindowShouldClose(window) == GLFW_FALSE) glfwWaitEvents();
  return glfwWindowShouldClose(window) == GLFW_FALSE;
}

void Window::draw_frame(const std::function<void()>& draw) {
  if (woken.exchange(false) || !events.empty()) frames_owed_ = kFramesToSettle;
  frames_owed_ = std::max(frames_owed_ - 1, 0);
  give_events_for_one_frame();

  const Size points = size();
  Size pixels = hidden_size_;
  if (pixels.width == 0) glfwGetFramebufferSize(window, &pixels.width, &pixels.height);
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = ImVec2(points.width, points.height);
  const float density = static_cast<float>(pixels.width) / std::max(points.width, 1);
  io.DisplayFramebufferScale = {density, density};
  const double now = glfwGetTime();
  io.DeltaTime = std::max(now - std::exchange(last_frame_time_, now), 1e-6);

  ImGui_ImplOpenGL3_NewFrame();
  ImGui::NewFrame();
  draw();
  if (ImGui::IsAnyMouseDown()) frames_owed_ = kFramesToSettle;  // Scroll bars and drags go on while held.
  ImGui::Render();
  const ImVec4 background = ImGui::GetStyleColorVec4(ImGuiCol_WindowBg);
  glViewport(0, 0, pixels.width, pixels.height);
  glClearColor(background.x, background.y, background.z, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
  if (hidden_size_.width != 0) return;
  show_mouse_cursor();
  glfwSwapBuffers(window);
}

void Window::save_png(const std::string& path) const {
  const auto [width, height] = hidden_size_;
  std::vector<unsigned char> pixels(size_t{3} * width * height);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glReadPixels(0, 0, width, height, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
  stbi_flip_vertically_on_write(1);
  if (stbi_write_png(path.c_str(), width, height, 3, pixels.data(), 3 * width) == 0)
    throw Error(path, "cannot be written: " + system_error_text() + ". Choose another place.");
}

}  // namespace hindsight::viewer
