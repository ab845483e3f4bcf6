#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

#include "formats/file.h"

namespace hindsight::launcher {

// Processes that stand between the program and its standard output and error. They pass everything on,
// record it in spools of their own, and live until the last writer has gone, whatever becomes of the
// launcher. Streams that lead to the same file share one relay, which keeps their order.
class OutputRelay {
 public:
  // A descriptor that the program gets in place of one of its streams.
  struct Redirection {
    int stream;
    File replacement;
  };

  // A stream for which no relay can be started is left as it is.
  OutputRelay();
  OutputRelay(const OutputRelay&) = delete;
  ~OutputRelay();

  // The streams end when the program and the caller have closed these.
  std::vector<Redirection> take_redirections() { return std::move(redirections_); }
  bool covers_all_streams() const { return covers_all_streams_; }

  // Asks the relays to pass on and record what has been written so far. They record nothing later.
  void ask_to_catch_up();
  bool caught_up(std::chrono::milliseconds wait);

  // Whether some output could not be passed on, as on a full disk. Known once they have caught up.
  bool lost_output() const { return lost_output_; }

 private:
  struct Pipe {
    File reading{-1, ""};
    File writing{-1, ""};
  };

  static Pipe make_pipe();
  bool start(const std::vector<int>& streams);

  Pipe request_ = make_pipe();  // Has a byte in it once the relays are to catch up.
  Pipe answer_ = make_pipe();   // Ends when they all have, after a byte from each that lost output.
  std::vector<Redirection> redirections_;
  std::vector<pid_t> pids_;
  bool lost_output_ = false;
  bool covers_all_streams_ = true;
};

}  // namespace hindsight::launcher
