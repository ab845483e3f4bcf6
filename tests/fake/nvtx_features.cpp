// Uses each part of NVTX once, through NVIDIA's header.

#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>

int main() {
  nvtxDomainHandle_t io = nvtxDomainCreateA("io");
  nvtxDomainNameCategoryW(io, 3, L"disk");
  nvtxNameOsThreadW(gettid(), L"m\u00e4in");
  const nvtxEventAttributes_t blank{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};

  nvtxEventAttributes_t read = blank;
  read.category = 3;
  read.colorType = NVTX_COLOR_ARGB;
  read.color = 0xff00a0b0;
  read.payloadType = NVTX_PAYLOAD_TYPE_INT32;
  read.payload.iValue = -7;
  read.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  read.message.registered = nvtxDomainRegisterStringA(io, "read");

  // The two ranges cross, which only separate stacks allow.
  std::printf("%d ", nvtxRangePushW(L"wide \u20ac\U0001F600"));
  std::printf("%d ", nvtxDomainRangePushEx(io, &read));
  std::printf("%d ", nvtxRangePop());
  std::printf("%d ", nvtxRangePop());
  std::printf("%d", nvtxDomainRangePop(nvtxDomainCreateW(L"io")));

  nvtxEventAttributes_t other = blank;
  other.category = 3;
  other.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  other.payload.ullValue = UINT64_MAX - 1;
  other.messageType = NVTX_MESSAGE_TYPE_ASCII;
  other.message.ascii = "big";
  nvtxMarkEx(&other);

  other.payloadType = NVTX_PAYLOAD_TYPE_FLOAT;
  other.payload.fValue = 1.5F;
  other.messageType = NVTX_MESSAGE_TYPE_UNICODE;
  other.message.unicode = L"transfer";
  nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, &other));
  nvtxMarkA(nullptr);
}
