// A libcuda.so.1 whose cuInit does what FAKE_CUINIT says: "hang", "crash", or a code to return.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

extern "C" int cuDriverGetVersion(int* version) {
  *version = 12040;
  return 0;
}

extern "C" int cuInit(unsigned) {
  const char* answer = std::getenv("FAKE_CUINIT");
  while (answer == std::string_view("hang")) pause();
  if (answer == std::string_view("crash")) std::abort();
  return std::atoi(answer);
}
