target_sources(hindsight-collect PRIVATE
  bundle.cpp
  bundle_commands.cpp
  courier.cpp
  kept_text.cpp
  machine_state.cpp
  probes.cpp
  readers.cpp
  unpack.cpp)
