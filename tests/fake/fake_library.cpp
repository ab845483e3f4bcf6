// A library that tests copy under the names of CUDA's. It is loaded and never called.

int fake_library_version() { return 0; }
