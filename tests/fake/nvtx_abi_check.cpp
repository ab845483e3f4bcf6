// Holds our description of NVTX's binary interface to NVIDIA's header.

#include <nvtx3/nvToolsExt.h>

#include "collector/nvtx_abi.h"

namespace hindsight::nvtx {

#define SAME(ours, theirs) static_assert(static_cast<size_t>(ours) == static_cast<size_t>(theirs))
#define CORE(name) SAME(k##name, NVTX_CBID_CORE_##name)
#define CORE2(name) SAME(kDomain##name, NVTX_CBID_CORE2_Domain##name)
#define FIELD(ours, theirs) SAME(offsetof(EventAttributes, ours), offsetof(nvtxEventAttributes_t, theirs))

SAME(kCallbacksTable, NVTX_ETID_CALLBACKS);
SAME(kCore, NVTX_CB_MODULE_CORE);
SAME(kCore2, NVTX_CB_MODULE_CORE2);
SAME(offsetof(Callbacks, function_table), offsetof(NvtxExportTableCallbacks, GetModuleFunctionTable));

CORE(MarkEx);
CORE(MarkA);
CORE(MarkW);
CORE(RangeStartEx);
CORE(RangeStartA);
CORE(RangeStartW);
CORE(RangeEnd);
CORE(RangePushEx);
CORE(RangePushA);
CORE(RangePushW);
CORE(RangePop);
CORE(NameCategoryA);
CORE(NameCategoryW);
CORE(NameOsThreadA);
CORE(NameOsThreadW);
CORE2(MarkEx);
CORE2(RangeStartEx);
CORE2(RangeEnd);
CORE2(RangePushEx);
CORE2(RangePop);
CORE2(NameCategoryA);
CORE2(NameCategoryW);
CORE2(RegisterStringA);
CORE2(RegisterStringW);
CORE2(CreateA);
CORE2(CreateW);

SAME(sizeof(EventAttributes), sizeof(nvtxEventAttributes_t));
FIELD(category, category);
FIELD(color_type, colorType);
FIELD(color, color);
FIELD(payload_type, payloadType);
FIELD(payload, payload);
FIELD(message_type, messageType);
FIELD(message, message);
SAME(kArgbColor, NVTX_COLOR_ARGB);
SAME(kAscii, NVTX_MESSAGE_TYPE_ASCII);
SAME(kWide, NVTX_MESSAGE_TYPE_UNICODE);
SAME(kRegistered, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(kUint64, NVTX_PAYLOAD_TYPE_UNSIGNED_INT64);
SAME(kInt64, NVTX_PAYLOAD_TYPE_INT64);
SAME(kDouble, NVTX_PAYLOAD_TYPE_DOUBLE);
SAME(kUint32, NVTX_PAYLOAD_TYPE_UNSIGNED_INT32);
SAME(kInt32, NVTX_PAYLOAD_TYPE_INT32);
SAME(kFloat, NVTX_PAYLOAD_TYPE_FLOAT);

}  // namespace hindsight::nvtx
