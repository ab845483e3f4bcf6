#pragma once

#include "viewer/context.h"

namespace hindsight {
struct Finding;
}

namespace hindsight::viewer {

// Draws links to a finding's evidence. A click on its title follows the first.
void draw_evidence_links(Context& context, const Report& report, const Finding& finding, bool clicked);

}  // namespace hindsight::viewer
