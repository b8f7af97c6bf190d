// What a command has to say, as text and as JSON.
#pragma once

#include "tools/fusec/request.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace fusec::cli {

using Json = nlohmann::ordered_json;

/// Prints the form that was asked for.
inline void report(const Request &request, const std::string &text, const Json &json) {
  // A path need not be UTF-8.
  std::cout << (request.json ? json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'
                             : text);
}

} // namespace fusec::cli
