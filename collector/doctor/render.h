#pragma once

#include "collector/doctor/doctor.h"

namespace hindsight::doctor {

std::string as_text(const Diagnosis& diagnosis, size_t width, bool colour);
std::string as_json(const Diagnosis& diagnosis);
std::string as_csv(const Diagnosis& diagnosis);
std::string as_markdown(const Diagnosis& diagnosis);

}  // namespace hindsight::doctor
