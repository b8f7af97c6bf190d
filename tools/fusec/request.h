// What the command line asked for, and the commands that carry it out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fusec::cli {

enum class ExitCode : uint8_t { Success, Mismatch, Usage, Device, Internal };

/// Each member is the option of that name; a command reads those that it declares.
struct Request {
  std::string file;
  std::string entry;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> shapes;
  std::vector<std::string> scalars;
  std::vector<std::string> ranges;
  uint64_t seed = 0;
  std::string device;
  std::vector<std::string> archs;
  std::string emit;
  std::string format = "text";
  bool measure = false;
  bool check = false;
  std::optional<double> rtol;
  std::optional<double> atol;
  bool json = false;
};

ExitCode compile(const Request &request);
ExitCode explain(const Request &request);
ExitCode run(const Request &request);
ExitCode bench(const Request &request);
ExitCode info(const Request &request);
ExitCode showCache(const Request &request);
ExitCode clearCache(const Request &request);

} // namespace fusec::cli
