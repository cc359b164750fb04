/* For tests: a placement, from options and variables written as a user would. */
#ifndef CLI_LAUNCH_TESTING_H
#define CLI_LAUNCH_TESTING_H

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <vector>

#include "cli/launch/placement.h"

using Strings = std::vector<std::string>;

inline Strings Split(const std::string &text, char separator = ' ') {
  Strings parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

/* Ends with NULL, and points into `strings`. */
inline std::vector<const char *> Pointers(const Strings &strings) {
  std::vector<const char *> pointers;
  for (const std::string &text : strings) {
    pointers.push_back(text.c_str());
  }
  pointers.push_back(nullptr);
  return pointers;
}

inline bool Contains(const std::string &text, const std::string &part) {
  return text.find(part) != std::string::npos;
}

struct Placed {
  /* This node is called "here", unless the variables say otherwise. */
  explicit Placed(const std::string &options, Strings given = {}) : variables(std::move(given)) {
    variables.emplace_back("SHAKEDOWN_NODE_NAME=here");
    env = Pointers(variables);
    const Strings words = Split("check " + options);
    const char *const no_variables[] = {nullptr};
    shk_settings_t settings;
    status = shk_settings_parse(static_cast<int>(words.size()), Pointers(words).data(),
                                no_variables, &settings, &error);
    if (status == SHK_OK) {
      status = shk_placement_resolve(&settings.where, settings.transport, env.data(), &placement,
                                     &error);
    }
    shk_settings_free(&settings);
  }
  Placed(const Placed &) = delete;
  ~Placed() { shk_placement_free(&placement); }

  Strings variables;
  std::vector<const char *> env;
  shk_placement_t placement = {};
  shk_status_t status;
  shk_error_t error = {};
};

#endif
