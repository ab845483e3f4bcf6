#include "collector/inject/cupti_area.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <system_error>

#include "collector/boot_id.h"

namespace hindsight::inject {
namespace {

using spool::GpuArea;

void* area = nullptr;
std::atomic<bool> forked = false;

void* map_memory(void* address, int flags) {
  return mmap(address, sizeof(GpuArea), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

void* map_file(ProcessLog& process) {
  const char* directory = std::getenv(spool::kDirectoryVariable);
  if (directory == nullptr) return nullptr;
  const std::string path = directory + ("/" + spool::gpu_area_name(process.spool.layout().identity));
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  void* address = descriptor < 0 ? nullptr : reserve_and_map(descriptor, sizeof(GpuArea));
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (address != nullptr) return address;
  if (descriptor >= 0) unlink(path.c_str());
  process.write(spool::RecordType::kCuptiProblem, spool::CuptiProblem::kLeftOut,
                {"what CUPTI holds during a stall or after a crash, because there is no room for its buffers "
                 "beside the spool: " +
                 std::generic_category().message(error)});
  return nullptr;
}

}  // namespace

GpuArea& create_gpu_area(ProcessLog& process, bool as_file) {
  if (as_file) area = map_file(process);
  if (area == nullptr) area = map_memory(nullptr, 0);
  if (area == MAP_FAILED) throw std::bad_alloc();
  // The child's copy of CUPTI still points into the buffers, and must not write to the parent's.
  pthread_atfork(nullptr, nullptr, [] {
    if (!forked.exchange(true)) map_memory(area, MAP_FIXED);
  });
  GpuArea& made = *static_cast<GpuArea*>(area);
  made.head.boot_id = boot_id();
  made.head.magic = GpuArea::kMagic;
  return made;
}

bool in_forked_child() { return forked.load(std::memory_order_relaxed); }

}  // namespace hindsight::inject
