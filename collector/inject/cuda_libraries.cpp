#include "collector/inject/cuda_libraries.h"

#include <link.h>
#include <pthread.h>

#include <climits>
#include <set>
#include <string>

#include "collector/cuda_library_names.h"

namespace hindsight::inject {
namespace {

struct Listing {
  uint64_t loads = 0;
  bool changed = false;
  std::set<std::string, std::less<>> known;
  std::vector<std::string> added;
};

std::mutex listing_mutex;

int visit(dl_phdr_info* library, size_t, void* data) {
  auto& listing = *static_cast<Listing*>(data);
  if (!listing.changed && library->dlpi_adds == listing.loads) return 1;
  listing.changed = true;
  listing.loads = library->dlpi_adds;
  const std::string_view path = library->dlpi_name == nullptr ? "" : library->dlpi_name;
  if (!cuda_library_name(path).empty() && listing.known.emplace(path).second)
    listing.added.emplace_back(path);
  return 0;
}

}  // namespace

void record_new_libraries(ProcessLog& process) {
  // A child forked while we hold the loader's lock could never load a library.
  static Listing& listing = []() -> Listing& {
    const auto unlock = [] { listing_mutex.unlock(); };
    pthread_atfork([] { listing_mutex.lock(); }, unlock, unlock);
    return *new Listing;
  }();
  std::unique_lock lock(listing_mutex, std::try_to_lock);
  if (!lock) return;
  listing.changed = false;
  dl_iterate_phdr(visit, &listing);
  std::vector<std::string> added;
  added.swap(listing.added);
  lock.unlock();
  for (const std::string& path : added) {
    std::array<char, PATH_MAX> real{};
    process.write(spool::RecordType::kLibrary, spool::NoBody{},
                  {path, realpath(path.c_str(), real.data()) != nullptr ? real.data() : ""});
  }
}

}  // namespace hindsight::inject
