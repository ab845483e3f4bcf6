#pragma once

#include <cupti.h>

// What the fake CUPTI gives the fake driver when a client subscribes.
struct FakeTracer {
  // Takes a record in its newest layout, and keeps as much of it as the real CUPTI's version has.
  void (*emit)(const void* record, size_t bytes, bool complete);
  void (*drop)(size_t records);
  void (*fail)(const char* message);
  void (*reset_device)();
  void (*call_driver)(CUpti_CallbackId function);
};

// Null while nothing traces.
const FakeTracer*& fake_tracer();
