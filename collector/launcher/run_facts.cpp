#include "collector/launcher/run_facts.h"

#include <pwd.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <random>

#include "collector/clock.h"
#include "collector/machine/host_description.h"
#include "collector/system_names.h"
#include "formats/facts.h"
#include "formats/job.h"
#include "formats/privacy.h"
#include "formats/process_environment.h"

namespace hindsight::launcher {
namespace {

std::string random_run_id() {
  std::random_device random;
  std::string id(32, '0');
  for (char& digit : id) digit = "0123456789abcdef"[random() % 16];
  return id;
}

std::string user_name() {
  const std::unique_ptr<FILE, int (*)(FILE*)> users(std::fopen("/etc/passwd", "re"), std::fclose);
  while (const passwd* user = users ? fgetpwent(users.get()) : nullptr) {
    if (user->pw_uid == getuid()) return user->pw_name;
  }
  return environment_value("USER", std::to_string(getuid()));
}

}  // namespace

void describe_run(const std::vector<std::string>& command, hind::Run& run) {
  run.set_id(random_run_id());
  if (const auto place = job_place(std::getenv)) {
    run.set_rank(place->rank);
    if (place->world_size) run.set_world_size(*place->world_size);
  }
  run.set_host(system_names().nodename);
  run.set_user(user_name());
  for (const std::string& argument : mask_command(command)) run.add_command(argument);
  std::error_code error;
  if (const auto directory = std::filesystem::current_path(error); !error)
    run.set_directory(directory.string());
  run.set_recorder("Hindsight " HINDSIGHT_VERSION);
}

void describe_machine(hind::Facts& facts) {
  machine::describe_host(facts);
  for (char** variable = environ; *variable != nullptr; ++variable) add_variable(facts, *variable);
}

void add_clock_samples(hind::Facts& facts, int64_t now) {
  for (const auto& [clock, id] :
       {std::pair(hind::MONOTONIC, CLOCK_MONOTONIC), {hind::BOOT, CLOCK_BOOTTIME}}) {
    hind::ClockSample& sample = *facts.add_clock_sample();
    sample.set_clock(clock);
    sample.set_origin_ns(now);
    sample.set_clock_ns(now_ns(id));
  }
}

}  // namespace hindsight::launcher
