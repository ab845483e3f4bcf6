#pragma once

namespace hindsight::viewer {

// Draws the popup "shortcuts", if it is open.
void draw_shortcut_sheet();

}  // namespace hindsight::viewer
