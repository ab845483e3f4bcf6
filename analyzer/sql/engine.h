#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "analyzer/analysis.h"
#include "analyzer/document.h"
#include "formats/error.h"

namespace hindsight::sql {

class Cancelled : public Error {
 public:
  Cancelled() : Error("the query was cancelled.") {}
};

// Takes a query's result as it is made.
struct RowReceiver {
  std::function<void(const std::vector<std::string>& names)> columns;  // The names are distinct.
  std::function<void(const std::vector<Cell>& cells)> row;
};

// Answers read-only SQL about some inputs. It reads them when a query needs a column that it does not hold
// yet, and keeps what it has read. For one thread at a time; any thread may request a stop.
class Engine {
 public:
  explicit Engine(Reader read);
  ~Engine();

  // Runs one statement. Throws Error if it is wrong or would change anything, and Cancelled.
  void run(const std::string& query, const RowReceiver& receiver, const std::stop_token& stop = {});

  // The same as a table that owns its cells. Rows past `kept_rows` are only counted, and must not be asked
  // for.
  Table table(const std::string& query, size_t kept_rows = SIZE_MAX, const std::stop_token& stop = {});

  // Empty until the inputs have been read.
  const std::vector<Origin>& origins() const;

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace hindsight::sql
